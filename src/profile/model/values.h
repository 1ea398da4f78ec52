/* The types of value that a profile's samples have, as pprof's sample types, and their sums.
 *
 * Views show one of them, the profile's `shown_value`: the count of samples, unless --value or the
 * file chooses another. Formats that have room for all the values write them all. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "profile/model/profile.h"

enum {
    PV_MOST_VALUES = 32,         /* stored types; some profilers write nearly 20 */
    PV_LONGEST_VALUE_NAME = 128, /* bytes of a name or a unit; the rest is cut */
};

/* Of --memory. Files hold the names, so they never change. The first two count bytes: those that a
 * stack took and kept, and those that it gave back. The third is the first's, and adds up too. */
#define PV_MEMORY_GROWTH "memory_growth"
#define PV_MEMORY_SCRATCH "memory_scratch"
#define PV_MEMORY_VARIANCE "memory_variance"
#define PV_MEMORY_VARIANCE_UNIT "square_kibibytes"

/* The texts may come from a file, so whoever shows them escapes them. */
struct pv_value_type {
    const char *name; /* NULL for PV_VALUE_TIME in a profile that cannot tell it */
    const char *unit; /* as pprof spells them: "bytes", "nanoseconds", "count", ... */
};

/* The type with this name and unit, which is added if it is new. PV_VALUE_SAMPLES if there is no
 * room for it. */
pv_value_id pv_values_define(struct pv_profile *profile, const char *name, const char *unit);

/* Adds to the total at that index. A type's sum stops at INT64_MAX, so no sum of its amounts
 * overflows.  */
void pv_values_add(struct pv_profile *profile, uint32_t total, struct pv_value value);

/* Ids run from 0 up to this. */
static inline pv_value_id pv_values_end(const struct pv_profile *profile)
{
    return PV_FIRST_STORED_VALUE + (pv_value_id)profile->values.count;
}

/* PV_VALUE_TIME is named for the mode, such as "cpu", unless a stored type has that name. */
struct pv_value_type pv_values_type(const struct pv_profile *profile, pv_value_id id);

/* False if no type has that name. */
bool pv_values_find(const struct pv_profile *profile, const char *name, pv_value_id *id);

/* Sets `shown_value`. Fails with the names that the profile has. */
PV_MUST_CHECK struct pv_error *pv_values_show(struct pv_profile *profile, const char *name);

/* Of all totals. */
uint64_t pv_values_sum(const struct pv_profile *profile, pv_value_id id);

uint64_t pv_values_of_sample(const struct pv_profile *profile, const struct pv_sample *sample,
                             pv_value_id id);

/* `total` points into the profile's totals. */
static inline uint64_t pv_values_of_total(const struct pv_profile *profile,
                                          const struct pv_total *total, pv_value_id id)
{
    if (id < PV_FIRST_STORED_VALUE)
        return total->count * (id == PV_VALUE_TIME ? (uint64_t)pv_run_period(&profile->run) : 1);
    const struct pv_value_column *column = &profile->values.items[id - PV_FIRST_STORED_VALUE];
    size_t index = (size_t)(total - profile->totals.items);
    return index < column->by_total.count ? column->by_total.items[index] : 0;
}

static inline uint64_t pv_values_shown(const struct pv_profile *profile,
                                       const struct pv_total *total)
{
    return pv_values_of_total(profile, total, profile->shown_value);
}

/* How many nanoseconds the unit is; 0 if it is no unit of time. */
uint64_t pv_values_nanoseconds_in(const char *unit);

/* Appends "7.0 MiB" or "1.25 s", or for any other unit the whole number alone. */
void pv_values_format(const char *unit, double amount, struct pv_text *text);

/* Appends the type's name and sum, such as "memory_growth: 7.0 MiB". It is not escaped. */
void pv_values_describe(const struct pv_profile *profile, pv_value_id id, struct pv_text *text);
