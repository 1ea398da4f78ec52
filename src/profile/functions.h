/* The samples of each function, over all its lines, callers, threads and processes. */
#pragma once

#include "profile/tree.h"

struct pv_function {
    const char *text; /* its label with its first line, safe for a terminal */
    uint64_t own;     /* samples in which it is the leaf */
    uint64_t total;   /* samples that hold it, however many times */
};

struct pv_functions {
    PV_ARRAY(struct pv_function) ranked; /* most own samples first */
    struct pv_labels labels;             /* owns the texts */
};

struct pv_label_counts {
    uint64_t own, total;
    uint32_t counted_until; /* nodes before this one are inside a call that is in `total` */
};

/* The same figures by label id, whatever the labels' view is. The caller frees them. */
struct pv_label_counts *pv_functions_count(const struct pv_tree *tree,
                                           const struct pv_labels *labels);

void pv_functions_init(struct pv_functions *functions, const struct pv_profile *profile,
                       const struct pv_view *view);
void pv_functions_release(struct pv_functions *functions);
