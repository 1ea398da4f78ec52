/* Has interpreters read from outside in proportion to the CPU time that they have used.
 *
 * The remote source sees a thread that waits for a CPU as it sees one that has it. So it is not
 * asked at each tick. Each period that a thread has used is kept as pending weight, and the next
 * capture that finds the thread active gets all of it. Weight that stays pending for long becomes a
 * sample without frames. */
#pragma once

#include "source/source.h"

struct pv_pending_weight {
    struct pv_target *target;
    pid_t tid;
    uint32_t weight;
    int64_t since;
    bool is_fresh; /* it has grown since the last attempt */
};

/* Once it is initialised, it must not be moved. */
struct pv_pending_weights {
    struct pv_capture_sink sink;
    struct pv_source *remote;
    PV_ARRAY(struct pv_pending_weight) list;
    struct pv_map visited; /* targets, in this round */
};

void pv_pending_weights_init(struct pv_pending_weights *pending, struct pv_capture_sink sink);

/* A `tid` of 0 stands for threads that have ended, whose sample comes at once, without frames. */
void pv_pending_weights_add(struct pv_pending_weights *pending, struct pv_target *target, pid_t tid,
                            uint32_t weight);

/* Reads each target whose weight has grown or, with `all`, that has any. */
void pv_pending_weights_read(struct pv_pending_weights *pending, int64_t now, bool all);

/* Sends, without frames, the weight of a target that is about to be freed or, with NULL, of all. */
void pv_pending_weights_give_up(struct pv_pending_weights *pending, const struct pv_target *target);

/* Sends a sample of an active thread that is not tracked, without an interpreter's frames. The
 * capture needs its `target`, `time`, `weight` and `loss`, and may have native and kernel frames.
 */
void pv_pending_weights_send_unread(const struct pv_pending_weights *pending,
                                    struct pv_capture capture);

void pv_pending_weights_release(struct pv_pending_weights *pending);
