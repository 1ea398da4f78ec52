/* Puts the samples of native worker threads, such as BLAS's and OpenMP's, under the stack of the
 * Python call that caused their work. attribution.h chooses that call.
 *
 * A worker's sample is held for a moment on its way to the backlog, as the libraries that its
 * caller's call site enters may only be seen afterwards. */
#pragma once

#include "resolve/attribution/attribution.h"
#include "resolve/waits/queue.h"

/* What is kept with each thread. All zeros is the start. */
struct pv_thread_charging {
    struct pv_position position;
    struct pv_worker worker;
    uint64_t last_held; /* 1 + the number of its last sample that was held, or 0 */
    bool awaits_snapshot;
};

struct pv_pending_sample {
    struct pv_queued_sample queued;
    struct pv_worker_sample work;
};

/* Only the first three members need be set. */
struct pv_charging {
    struct pv_sample_backlog *backlog;
    struct pv_wait_queue *queue; /* the way there */
    struct pv_states_by_id *states;
    struct pv_attribution attribution;
    PV_ARRAY(struct pv_pending_sample) held;
    size_t first;   /* those before it have gone on */
    uint64_t moved; /* the number of the sample in `held.items[0]` */
    PV_ARRAY(pv_frame_id) frames;
};

/* Takes each capture that has a stack, before its sample if it makes one. */
void pv_charging_see(struct pv_charging *charging, struct pv_thread_charging *thread,
                     const struct pv_capture *capture, struct pv_pending_stack resolved);

/* Takes the capture's sample as pv_wait_queue_add() does. False if it is none of its business. */
bool pv_charging_hold(struct pv_charging *charging, struct pv_thread_charging *thread,
                      const struct pv_capture *capture, const struct pv_queued_sample *queued);

void pv_charging_take_snapshot(struct pv_charging *charging,
                               const struct pv_thread_snapshot *threads);

/* Passes on the samples that have waited long enough by `now`, which counts as their times do. */
void pv_charging_settle(struct pv_charging *charging, int64_t now);

/* Passes on all. Addresses whose names take longer than `patience` stay unnamed. */
void pv_charging_flush(struct pv_charging *charging, int64_t patience);

/* After a flush: enters in `next` what is still to be known there, which is each worker's pool, and
 * the stacks of the calls that may be going on. */
void pv_charging_carry_over(struct pv_charging *charging, struct pv_profile *next);

void pv_charging_release(struct pv_charging *charging);
