#include "push/pyroscope_types.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "profile/model/values.h"

enum kind {
    CPU,
    WALL,
    MEMORY,
    OTHER,
};

/* The types that Pyroscope's own clients send, and so its pages know. */
static const struct pv_pyroscope_type known_types[] = {
    [CPU] = {"process_cpu", "cpu", "nanoseconds", 0},
    [WALL] = {"wall", "wall", "nanoseconds", 0},
    [MEMORY] = {PV_PYROSCOPE_MEMORY, "space", "bytes", 0},
};

static const struct {
    const char *pattern; /* of a value's name */
    enum kind kind;
} clues[] = {
    {"*cpu*", CPU},      {"*wall*", WALL},  {"alloc_*", MEMORY},
    {"inuse_*", MEMORY}, {"space", MEMORY}, {"objects", MEMORY},
};

/* It refuses a hyphen, and splits at a colon. */
static pv_string_id respell(struct pv_profile *profile, pv_string_id id)
{
    PV_AUTO_FREE char *name = pv_strdup(pv_profile_string(profile, id));
    for (char *byte = name; *byte; byte++)
        *byte = isalnum((unsigned char)*byte) ? *byte : '_';
    return pv_profile_add_string(profile, name);
}

void pv_pyroscope_types_adapt(struct pv_profile *profile)
{
    PV_EACH (column, &profile->values) {
        column->name = respell(profile, column->name);
        column->unit = respell(profile, column->unit);
    }
}

static enum kind kind_of(const struct pv_profile *profile)
{
    if (profile->run.mode != PV_MODE_UNKNOWN)
        return profile->run.mode == PV_MODE_CPU ? CPU : WALL;
    for (size_t i = 0; i < PV_COUNT(clues); i++)
        PV_EACH (column, &profile->values)
            if (!fnmatch(clues[i].pattern, pv_profile_string(profile, column->name), FNM_CASEFOLD))
                return clues[i].kind;
    return OTHER;
}

struct pv_pyroscope_type pv_pyroscope_types_choose(const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    enum kind kind = kind_of(profile);
    struct pv_value_type shown = pv_values_type(profile, profile->shown_value);
    const char *name = *shown.name ? shown.name : "unknown";
    struct pv_pyroscope_type type =
        kind == OTHER ? (struct pv_pyroscope_type){name, name, shown.unit, 0} : known_types[kind];
    /* Without a rate, the amounts are all that is known: each unit stands for itself. */
    type.period = (uint64_t)pv_run_period(run) ?: 1;
    if (run->rate) {
        bool has_clock = run->mode == PV_MODE_UNKNOWN && (kind == CPU || kind == WALL);
        type.period_type = has_clock ? type.period_type : pv_mode_names[run->mode];
        type.period_unit = "nanoseconds";
    }
    return type;
}
