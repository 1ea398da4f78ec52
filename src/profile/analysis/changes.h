/* For `diff`: ranks functions by how much their own and total amounts changed, and checks those
 * changes against --fail-above. */
#pragma once

#include "profile/analysis/comparison.h"

enum pv_change_scope {
    PV_SCOPE_OWN,
    PV_SCOPE_TOTAL, /* with its callees */
    PV_SCOPE_COUNT,
};

struct pv_function_change {
    const char *text; /* owned by the comparison; safe for a terminal */
    enum pv_change_scope scope;
    bool is_new, is_gone; /* it is in no sample of one side */
    struct pv_change change;
};

struct pv_changes {
    enum pv_measure measure;
    PV_ARRAY(struct pv_function_change) ranked; /* the largest difference first; none of 0 */
    struct pv_change whole; /* of all sampled time, whatever the measure; zeros if unknown */
    double widest_noise;
};

/* Whether a change makes a limit on rises fail. */
enum pv_limit_result {
    PV_LIMIT_WITHIN,
    PV_LIMIT_UNSURE, /* it is above the limit, but not by more than its noise */
    PV_LIMIT_ABOVE,
};

void pv_changes_init(struct pv_changes *changes, struct pv_comparison *comparison,
                     enum pv_measure measure);
void pv_changes_release(struct pv_changes *changes);

/* For sorting: the largest difference first. */
int pv_changes_order(const struct pv_function_change *a, const struct pv_function_change *b);

/* `limit` is in percent, by the changes' measure. */
enum pv_limit_result pv_changes_check_function(const struct pv_function_change *function,
                                               double limit);
enum pv_limit_result pv_changes_check_whole(const struct pv_changes *changes, double limit);

/* The worst of all those. */
enum pv_limit_result pv_changes_check(const struct pv_changes *changes, double limit);
