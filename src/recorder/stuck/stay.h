/* Follows how long one thread has stayed in its innermost call.
 *
 * A thread that has not been on a CPU has stayed. One that has may have made the same call again,
 * so it gets watchpoints on the words that the interpreter writes as it runs. Without those, it
 * must not be in a wait that ends as it wakes, its frames must hold the same at each poll, and a
 * close watch has the last word. */
#pragma once

#include "recorder/stuck/close_watch.h"
#include "source/target.h"

/* What the stays of all threads share. */
struct pv_stay_context {
    int64_t limit; /* after which a thread is stuck */
    bool has_watchpoints;
    size_t process_count; /* that share the time for close watches */
    int interrupt_fd;     /* ends a close watch */
    struct pv_runtime_stack stack;
    bool has_told_doubt;
};

enum pv_stay_evidence {
    PV_STAY_NO_CALL,
    PV_STAY_NOT_RUN,
    PV_STAY_WATCHPOINTS,
    PV_STAY_DIGEST,
};

/* All zeros is of no thread yet. */
struct pv_stay {
    enum pv_stay_evidence evidence;
    int64_t since;
    struct pv_run_counters counters; /* then */
    struct pv_runtime_call call;
    int events[PV_CALL_WORDS]; /* with PV_STAY_WATCHPOINTS */
    /* With PV_STAY_DIGEST. */
    uint64_t digest;
    int64_t next_close_watch;
    bool is_inferred; /* it was confirmed by a close watch, which is no proof */
};

/* Polls the thread. Returns whether the stay goes on that it was in before. A runtime that has shut
 * down is dropped from the target. */
bool pv_stay_update(struct pv_stay *stay, struct pv_stay_context *context, struct pv_target *target,
                    struct pv_thread *thread);

/* For a stay that has just been updated, and has reached the limit. Without watchpoints this can
 * take seconds. If it is false, the stay may have begun anew. */
bool pv_stay_confirm(struct pv_stay *stay, struct pv_stay_context *context,
                     struct pv_target *target, struct pv_thread *thread);

/* Reads the stack of a thread that stays into the context's. False if it has moved after all. */
bool pv_stay_read_stack(struct pv_stay_context *context, struct pv_target *target,
                        struct pv_thread *thread);

void pv_stay_release(struct pv_stay *stay);

static inline bool pv_stay_has_lasted(const struct pv_stay *stay, int64_t span, int64_t now)
{
    return stay->evidence != PV_STAY_NO_CALL && now - stay->since >= span;
}
