#include "profile/model/values.h"

#include <math.h>
#include <string.h>

/* Even a full profile takes these few strings. */
static pv_string_id add_name(struct pv_profile *profile, const char *name)
{
    return pv_intern_add(&profile->strings, name, strnlen(name, PV_LONGEST_VALUE_NAME));
}

pv_value_id pv_values_define(struct pv_profile *profile, const char *name, const char *unit)
{
    struct pv_value_column column = {.name = add_name(profile, name)};
    column.unit = add_name(profile, unit);
    PV_EACH (known, &profile->values)
        if (known->name == column.name && known->unit == column.unit)
            return PV_FIRST_STORED_VALUE + (pv_value_id)(known - profile->values.items);
    if (profile->values.count == PV_MOST_VALUES)
        return PV_VALUE_SAMPLES;
    PV_PUSH(&profile->values, column);
    return pv_values_end(profile) - 1;
}

void pv_values_add(struct pv_profile *profile, uint32_t total, struct pv_value value)
{
    if (value.type < PV_FIRST_STORED_VALUE || value.amount == 0)
        return;
    struct pv_value_column *column = &profile->values.items[value.type - PV_FIRST_STORED_VALUE];
    for (; column->by_total.count <= total; profile->size += sizeof(uint64_t))
        PV_PUSH(&column->by_total, 0);
    uint64_t amount = PV_MIN(value.amount, INT64_MAX - column->sum);
    column->by_total.items[total] += amount;
    column->sum += amount;
}

static bool find_stored(const struct pv_profile *profile, const char *name, pv_value_id *id)
{
    PV_EACH (column, &profile->values) {
        if (strcmp(pv_profile_string(profile, column->name), name) == 0) {
            *id = PV_FIRST_STORED_VALUE + (pv_value_id)(column - profile->values.items);
            return true;
        }
    }
    return false;
}

static const char *name_of_time(const struct pv_profile *profile)
{
    enum pv_mode mode = profile->run.mode;
    const char *name = mode == PV_MODE_UNKNOWN ? "time" : pv_mode_names[mode];
    uint64_t period = (uint64_t)pv_run_period(&profile->run);
    pv_value_id stored;
    bool is_known = period && profile->run.samples <= INT64_MAX / period;
    return is_known && !find_stored(profile, name, &stored) ? name : NULL;
}

struct pv_value_type pv_values_type(const struct pv_profile *profile, pv_value_id id)
{
    if (id == PV_VALUE_SAMPLES)
        return (struct pv_value_type){"samples", "count"};
    if (id == PV_VALUE_TIME)
        return (struct pv_value_type){name_of_time(profile), "nanoseconds"};
    const struct pv_value_column *column = &profile->values.items[id - PV_FIRST_STORED_VALUE];
    return (struct pv_value_type){pv_profile_string(profile, column->name),
                                  pv_profile_string(profile, column->unit)};
}

bool pv_values_find(const struct pv_profile *profile, const char *name, pv_value_id *id)
{
    for (pv_value_id derived = 0; derived < PV_FIRST_STORED_VALUE; derived++) {
        const char *known = pv_values_type(profile, derived).name;
        if (known && strcmp(known, name) == 0) {
            *id = derived;
            return true;
        }
    }
    return find_stored(profile, name, id);
}

struct pv_error *pv_values_show(struct pv_profile *profile, const char *name)
{
    if (pv_values_find(profile, name, &profile->shown_value))
        return NULL;
    PV_AUTO(pv_text) list = {0};
    for (pv_value_id id = 0; id < pv_values_end(profile); id++) {
        struct pv_value_type type = pv_values_type(profile, id);
        if (type.name)
            pv_text_printf(&list, "%s%s (%s)", id ? ", " : "", type.name, type.unit);
    }
    return pv_error_remedy(pv_error_new(PV_ABSENT, "no value is named '%s'", name),
                           "give --value one of: %s", pv_text_string(&list));
}

uint64_t pv_values_sum(const struct pv_profile *profile, pv_value_id id)
{
    if (id >= PV_FIRST_STORED_VALUE)
        return profile->values.items[id - PV_FIRST_STORED_VALUE].sum;
    return pv_values_of_total(profile, &(struct pv_total){.count = profile->run.samples}, id);
}

uint64_t pv_values_of_sample(const struct pv_profile *profile, const struct pv_sample *sample,
                             pv_value_id id)
{
    if (id < PV_FIRST_STORED_VALUE)
        return pv_values_of_total(profile, &(struct pv_total){.count = sample->weight}, id);
    uint64_t amount = 0;
    for (uint32_t i = 0; i < sample->value_count; i++)
        amount += sample->values[i].type == id ? sample->values[i].amount : 0;
    return amount;
}

uint64_t pv_values_nanoseconds_in(const char *unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (uint64_t i = 0, size = 1; i < PV_COUNT(units); i++, size *= 1000)
        if (strcmp(unit, units[i]) == 0)
            return size;
    return 0;
}

/* `names` ends with NULL, and each is `step` times the one before. */
static void format_scaled(double amount, const char *const *names, double step, int digits,
                          struct pv_text *text)
{
    size_t power = 0;
    for (; fabs(amount) >= step && names[power + 1]; power++)
        amount /= step;
    pv_text_printf(text, "%.*f %s", power ? digits : 0, amount, names[power]);
}

/* web/flamegraph/amounts.js spells amounts by the same rules. */
void pv_values_format(const char *unit, double amount, struct pv_text *text)
{
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    static const char *const times[] = {"ns", "us", "ms", "s", NULL};
    uint64_t nanoseconds = pv_values_nanoseconds_in(unit);
    if (nanoseconds)
        format_scaled(amount * (double)nanoseconds, times, 1000, 2, text);
    else if (strcmp(unit, "bytes") == 0)
        format_scaled(amount, sizes, 1024, 1, text);
    else
        pv_text_printf(text, "%.0f", amount);
}

void pv_values_describe(const struct pv_profile *profile, pv_value_id id, struct pv_text *text)
{
    struct pv_value_type type = pv_values_type(profile, id);
    pv_text_printf(text, "%s: ", type.name);
    pv_values_format(type.unit, (double)pv_values_sum(profile, id), text);
    bool is_spelled = pv_values_nanoseconds_in(type.unit) || strcmp(type.unit, "bytes") == 0;
    if (!is_spelled && *type.unit && strcmp(type.unit, "count") != 0)
        pv_text_printf(text, " %s", type.unit);
}
