/* Adds profiles together. They are laid end to end in time, in the order of their coming, and
 * processes and threads that are alike in everything become one. */
#pragma once

#include "base/error.h"
#include "profile/model/dedup.h"

/* Set `whole` to a newly initialised profile, and leave the rest zero. */
struct pv_sum {
    struct pv_profile *whole;
    bool has_part;
    enum pv_mode mode; /* of the parts that have one */
    uint32_t rate;     /* the same */
    struct pv_dedup dedup;
    struct pv_map sources; /* by file: 1 + the index in the whole */
};

/* Copies the part's samples, and only what they refer to. The part is of no use afterwards. Fails
 * if its rate or mode differs from an earlier one's, as their counts then mean different things. */
PV_MUST_CHECK struct pv_error *pv_sum_add(struct pv_sum *sum, struct pv_profile *part);

/* Instead, for a part that is the only one: makes it the whole without copying. */
void pv_sum_take(struct pv_sum *sum, struct pv_profile *part);

/* Drops the text of a file on which the parts disagree. */
void pv_sum_finish(struct pv_sum *sum);

void pv_sum_release(struct pv_sum *sum);
