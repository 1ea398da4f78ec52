/* The ways in which a sample, or part of one, is lost. Each is counted, and none is logged. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum pv_loss {
    PV_LOSS_NONE = -1,
    PV_LOSS_MISSED_TICK,
    PV_LOSS_UNREADABLE,
    PV_LOSS_UNSTABLE,
    PV_LOSS_TRUNCATED,
    PV_LOSS_UNKNOWN_CODE,
    PV_LOSS_THREAD_EXITED,
    PV_LOSS_UNWIND_FAILED,
    PV_LOSS_NOT_UNWOUND,
    PV_LOSS_RING_FULL,
    PV_LOSS_NOT_RESIDENT,
    PV_LOSS_THROTTLED,
    PV_LOSS_CUT_SHORT,
    PV_LOSS_RUNTIME_UNREAD,
    PV_LOSS_PROGRAM_GONE,
    PV_LOSS_GROWTH, /* counts KiB */
    PV_LOSS_TASKS_UNLISTED,
    PV_LOSS_PROFILE_FULL,
    PV_LOSS_APPROXIMATE,
    PV_LOSS_NO_DESCRIPTOR, /* counts processes */
    PV_LOSS_FOUND_LATE,
    PV_LOSS_LABELS,
    PV_LOSS_HUNG,
    PV_LOSS_HANGS, /* counts reads that were given up */
    PV_LOSS_MEMORY_EVENTS,
    PV_LOSS_COUNT,
};

/* Whether a stack with this loss still has good frames. */
static inline bool pv_loss_keeps_frames(enum pv_loss loss)
{
    return loss == PV_LOSS_NONE || loss == PV_LOSS_TRUNCATED;
}

struct pv_loss_cause {
    const char *key;     /* its name in --stats; released, so it never changes */
    const char *frame;   /* what stands for it in a stack, or NULL if nothing does */
    const char *meaning; /* where one and several differ, it has "[one|several]" */
};

extern const struct pv_loss_cause pv_loss_causes[PV_LOSS_COUNT];

/* Appends what completes "COUNT ...". */
void pv_loss_explain(enum pv_loss loss, uint64_t count, struct pv_text *text);
