/* Has the remote engine read interpreters in proportion to the CPU time that they have used.
 *
 * That engine sees a thread that waits for a CPU as it sees one that has it. So it is not asked at
 * each tick: a thread is owed one sample for each period that it has used, and gets them when it is
 * next found active. What stays unpaid for long becomes samples without frames. */
#pragma once

#include "sampler/host_scope.h"
#include "source/engine.h"

struct pv_pending_weight {
    struct pv_target *target;
    pid_t tid;
    uint64_t count;
    int64_t since;
    bool is_fresh; /* it has grown since the last attempt */
};

/* All zeros can be released. Once it is started, it must not be moved. */
struct pv_pending_weights {
    struct pv_capture_sink sink;
    struct pv_engine *engine;
    PV_ARRAY(struct pv_pending_weight) list;
    struct pv_map visited; /* targets, in this round */
};

PV_MUST_CHECK struct pv_error *pv_pending_weights_start(struct pv_pending_weights *debts,
                                                        struct pv_capture_sink sink);

/* A `tid` of 0 stands for threads that have ended, whose samples come at once, without frames. */
void pv_pending_weights_add(struct pv_pending_weights *debts, struct pv_target *target, pid_t tid,
                            uint64_t count);

/* Reads each target whose debt has grown or, with `all`, that is owed anything. */
void pv_pending_weights_pay(struct pv_pending_weights *debts, int64_t now, bool all);

/* Settles all that is owed to a target that is about to be freed or, with NULL, to all. */
void pv_pending_weights_write_off(struct pv_pending_weights *debts, const struct pv_target *target);

/* Delivers `count` samples of an active thread that is not tracked, without a runtime's frames.
 * The capture's `target` and `time` must be set; its loss, native and kernel frames are kept. */
void pv_pending_weights_deliver_untracked(const struct pv_pending_weights *debts,
                                          struct pv_capture capture, uint64_t count);

void pv_pending_weights_release(struct pv_pending_weights *debts);
