/* Chooses samples by their labels for --label, and puts labels at their roots for --by-label. */
#pragma once

#include "profile/model/profile.h"
#include "profile/transform/pattern.h"

/* All zeros does nothing. The texts are not owned. */
struct pv_label_options {
    /* Each is "KEY=PATTERN". A sample must match one of those of each key. */
    struct pv_pattern_texts choices;
    struct pv_pattern_texts roots; /* keys, the outermost first */
};

struct pv_label_key;

/* All zeros can be released. It keeps up with a profile that grows. */
struct pv_by_label {
    struct pv_profile *profile;
    const struct pv_label_options *options;
    PV_ARRAY(struct pv_label_key) keys;
    PV_ARRAY(bool) matches; /* by set of labels */
    struct pv_map roots;    /* by set of labels */
    struct pv_map stacks;   /* by root and stack */
    PV_ARRAY(pv_stack_id) pending;
};

void pv_by_label_init(struct pv_by_label *by_label, struct pv_profile *profile,
                      const struct pv_label_options *options);
void pv_by_label_release(struct pv_by_label *by_label);

/* Logs each key of the options that no sample has, with those that there are. */
void pv_by_label_note_missing(const struct pv_profile *profile,
                              const struct pv_label_options *options);

bool pv_by_label_matches(struct pv_by_label *by_label, pv_label_set_id labels);

/* The marker "[KEY: VALUE]", or "[no KEY]". */
pv_frame_id pv_by_label_marker(struct pv_profile *profile, const char *key, pv_label_set_id labels);

/* The stack under the markers of `roots`. It is cut short if the profile is full. */
pv_stack_id pv_by_label_root(struct pv_by_label *by_label, pv_label_set_id labels,
                             pv_stack_id stack);

static inline bool pv_label_options_are_set(const struct pv_label_options *options)
{
    return options->choices.count || options->roots.count;
}
