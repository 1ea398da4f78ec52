/* Applies --process, --thread, --label, --mode, --focus, --ignore and the like to a profile. A
 * sample is kept or dropped by its own thread and stack, and with all its values, labels and link.
 */
#pragma once

#include "profile/model/profile.h"
#include "profile/transform/by_label.h"

/* All zeros keeps everything. A sample must pass every member that is set. */
struct pv_filter {
    int64_t from, to;                  /* nanoseconds since the start; `to` is 0 for the end */
    struct pv_pattern_texts processes; /* by pid, command or tag */
    struct pv_pattern_texts threads;   /* by tid, Python's id or name */
    struct pv_pattern_texts focus;     /* some frame's name, file or library must match */
    struct pv_pattern_texts ignore;    /* none may match */
    struct pv_label_options labels;    /* the roots come after the patterns have seen the stacks */
    bool has_mode;
    enum pv_mode mode;
    bool hides_native;      /* and kernel frames; after the patterns have seen them */
    bool drops_attribution; /* native workers stand alone; before the patterns see them */
    bool drops_sources;
    bool is_quiet;       /* so the caller calls pv_filter_note(), once for many profiles */
    bool is_for_view;    /* see pv_filter_prepare_view(); before the patterns see the stacks */
    const char *my_code; /* replaces the run's, unless it is NULL */
    /* If it is not 0, episodes are sought while reading, and stalls are this long or longer. */
    int64_t stall_threshold;
    const char *value; /* the name of the one to show, or NULL; it drops no sample */
};

/* The times from `from` up to, but without, `to`. */
struct pv_span {
    int64_t from, to;
};

static inline bool pv_filter_has_span(const struct pv_filter *filter)
{
    return filter->from || filter->to;
}

bool pv_filter_is_set(const struct pv_filter *filter);

/* The least that a profile must keep for pv_filter_apply(). */
enum pv_detail pv_filter_detail(const struct pv_filter *filter);

/* Makes a profile whose samples all lie within `span` start and end with it. */
void pv_filter_clip(struct pv_profile *profile, struct pv_span span);

/* Rewrites the totals' stacks as people are to see them: see native_join.h and forks.h. Formats
 * that programs read keep them as they were sampled. */
void pv_filter_prepare_view(struct pv_profile *profile);

/* Logs what the filter asks of the profile in vain: a label, or samples of a mode. */
void pv_filter_note(const struct pv_filter *filter, const struct pv_profile *profile);

/* Applies all but the times, which totals no longer have: those are applied while reading. Losses
 * stay those of the whole run. Fails if the mode needs samples that were never taken. */
PV_MUST_CHECK struct pv_error *pv_filter_apply(const struct pv_filter *filter,
                                               struct pv_profile *profile);
