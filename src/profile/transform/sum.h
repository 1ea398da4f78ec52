/* Merges profiles. They are laid end to end in time, in the order in which they are added. Equal
 * processes and threads become one, and values are matched by name and unit. */
#pragma once

#include "base/error.h"
#include "profile/model/dedup.h"
#include "profile/model/values.h"

/* Set `whole` to a newly initialised profile, choose `joins_processes`, and leave the rest zero. */
struct pv_sum {
    struct pv_profile *whole;
    /* Processes of one application and container become one, without a pid or a parent. */
    bool joins_processes;
    int64_t next_start; /* of the next part, on the whole's time; the caller may move it */
    size_t part_count;
    size_t parts_with_value[PV_FIRST_STORED_VALUE + PV_MOST_VALUES]; /* by type in the whole */
    enum pv_mode mode; /* of the parts that have one */
    uint32_t rate;     /* the same */
    struct pv_dedup dedup;
    struct pv_map sources; /* by file: 1 + the index in the whole */
};

/* Copies the part's samples, and only what they refer to. The part is of no use afterwards. Fails
 * if its rate or mode differs from an earlier one's, as their counts then mean different things, or
 * if together they have too many types of value. */
PV_MUST_CHECK struct pv_error *pv_sum_add(struct pv_sum *sum, struct pv_profile *part);

/* Instead, for a part that is the only one: makes it the whole without copying. */
void pv_sum_take(struct pv_sum *sum, struct pv_profile *part);

/* Drops the text of a file on which the parts disagree, and notes values that some lack. */
void pv_sum_finish(struct pv_sum *sum);

void pv_sum_release(struct pv_sum *sum);
