/* Reads a pprof message's labels and comments. Some tell of the thread, the process or the run; the
 * other labels are the sample's own. */
#pragma once

#include "format/pprof/frames.h"
#include "profile/model/dedup.h"

/* Set `index`, `frames` and `dedup.profile`, and leave the rest zero. */
struct pv_pprof_labels {
    struct pv_pprof_index *index;
    struct pv_pprof_frames *frames;
    bool is_pitvipers; /* by its comments */
    bool has_too_many; /* labels on some sample, which has lost the rest */
    struct pv_dedup dedup;
    struct pv_map parents; /* by pid: the process */
    /* Samples share a few sets of labels, so each set is read once. */
    struct pv_intern sets;
    PV_ARRAY(struct pv_total) meanings; /* by set */
};

/* Comes before any sample. */
PV_MUST_CHECK struct pv_error *pv_pprof_labels_read_comments(struct pv_pprof_labels *labels);

/* Sets the thread, state, category, labels and link, and clears the rest. `fields` are a sample's,
 * from its first label or link to its last. The frames' path must be empty. */
PV_MUST_CHECK struct pv_error *pv_pprof_labels_read(struct pv_pprof_labels *labels,
                                                    struct pv_cursor fields,
                                                    struct pv_total *total);

/* Whether a label with this key would not be read back as a sample's own. */
bool pv_pprof_labels_is_reserved(const char *key);

void pv_pprof_labels_release(struct pv_pprof_labels *labels);
