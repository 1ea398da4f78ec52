#include "profile/view/clock_words.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/clock.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
};

static struct tm local_parts(int64_t time)
{
    struct tm parts = {0};
    localtime_r(&(time_t){time}, &parts);
    return parts;
}

static void add_time(const struct tm *parts, bool has_date, bool has_zone, struct pv_text *text)
{
    if (has_date)
        pv_text_printf(text, "%04d-%02d-%02d ", parts->tm_year + 1900, parts->tm_mon + 1,
                       parts->tm_mday);
    pv_text_printf(text, "%02d:%02d:%02d", parts->tm_hour, parts->tm_min, parts->tm_sec);
    long offset = labs(parts->tm_gmtoff);
    if (has_zone && offset)
        pv_text_printf(text, " %c%02ld:%02ld", parts->tm_gmtoff < 0 ? '-' : '+', offset / HOUR,
                       offset % HOUR / MINUTE);
    else if (has_zone)
        pv_text_add(text, " UTC");
}

void pv_clock_words_moment(int64_t time, struct pv_text *text)
{
    struct tm parts = local_parts(time);
    add_time(&parts, true, true, text);
}

void pv_clock_words_range(int64_t from, int64_t to, struct pv_text *text)
{
    if (from == INT64_MIN || to == INT64_MAX) {
        pv_text_add(text, from == INT64_MIN ? "the time before " : "the time since ");
        pv_clock_words_moment(from == INT64_MIN ? to : from, text);
        return;
    }
    struct tm first = local_parts(from), last = local_parts(to);
    add_time(&first, true, first.tm_gmtoff != last.tm_gmtoff, text);
    pv_text_add(text, " to ");
    add_time(&last, first.tm_year != last.tm_year || first.tm_yday != last.tm_yday, true, text);
}

static void add_length(int64_t length, struct pv_text *text)
{
    double seconds = (double)length / PV_SECOND;
    if (seconds >= 2 * HOUR)
        pv_text_printf(text, "%.1f h", seconds / HOUR);
    else if (seconds >= 2 * MINUTE)
        pv_text_printf(text, "%.0f min", seconds / MINUTE);
    else
        pv_text_printf(text, "%.3g s", seconds);
}

void pv_clock_words_coverage(const struct pv_coverage *coverage, struct pv_text *text)
{
    struct pv_coverage_sums sums = pv_coverage_sums(coverage);
    size_t count = coverage->intervals.count;
    pv_clock_words_range(sums.whole.from / PV_SECOND, sums.whole.to / PV_SECOND, text);
    pv_text_printf(text, ", %zu interval%s", count, count == 1 ? "" : "s");
    if (sums.gaps) {
        pv_text_printf(text, ", %zu gap%s of ", sums.gaps, sums.gaps == 1 ? "" : "s");
        add_length(sums.whole.to - sums.whole.from - sums.sampled, text);
        pv_text_add(text, sums.gaps == 1 ? "" : " in all");
    }
    if (coverage->unread)
        pv_text_printf(text, ", %" PRIu64 " unreadable interval%s left out", coverage->unread,
                       coverage->unread == 1 ? "" : "s");
}
