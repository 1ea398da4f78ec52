/* Reads what a pprof message's labels and comments say of threads, processes and the run. */
#pragma once

#include "format/pprof/index.h"
#include "profile/model/dedup.h"

/* Set `index` and `dedup.profile`, and leave the rest zero. */
struct pv_pprof_labels {
    struct pv_pprof_index *index;
    struct pv_dedup dedup;
    struct pv_map parents; /* by pid: the process */
    /* Samples share a few sets of labels, so each set is read once. */
    struct pv_intern sets;
    PV_ARRAY(struct pv_total) meanings; /* by set */
};

/* Comes before any sample. */
PV_MUST_CHECK struct pv_error *pv_pprof_labels_read_comments(struct pv_pprof_labels *labels);

/* Sets the thread, state and category, and clears the rest. `fields` are a sample's, from its first
 * label to its last. */
PV_MUST_CHECK struct pv_error *pv_pprof_labels_read(struct pv_pprof_labels *labels,
                                                    struct pv_cursor fields,
                                                    struct pv_total *total);

void pv_pprof_labels_release(struct pv_pprof_labels *labels);
