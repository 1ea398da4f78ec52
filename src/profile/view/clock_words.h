/* Words times of the clock, in the local time zone and as --since and --until take them. */
#pragma once

#include "base/text.h"
#include "profile/model/coverage.h"

/* Times are seconds since the epoch. Appends "2030-01-31 23:59:59 +01:00", or "... UTC". */
void pv_clock_words_moment(int64_t time, struct pv_text *text);

/* Appends "A to B", without a date or zone twice. INT64_MIN and INT64_MAX leave an end open. */
void pv_clock_words_range(int64_t from, int64_t to, struct pv_text *text);

/* Appends the range of a coverage that is not empty, its intervals, and what is missing. */
void pv_clock_words_coverage(const struct pv_coverage *coverage, struct pv_text *text);
