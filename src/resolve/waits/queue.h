/* Holds the samples of a wall profile, in order, until what other threads did meanwhile is known.
 *
 * Then a thread that held the GIL while another waited for it gets PV_SAMPLE_BLOCKS_OTHERS, and a
 * wait gets its link to the thread that ended it. Where none ended a wait for the GIL, as when that
 * timed out, the link is to the thread that was seen to hold the GIL during it. */
#pragma once

#include "resolve/stack/backlog.h"
#include "resolve/waits/gil_holders.h"
#include "resolve/waits/wakers.h"

struct pv_queued_sample {
    struct pv_waiting_sample waiting;
    int64_t due;             /* by when all that bears on it will have been delivered */
    struct pv_gil_span span; /* the time that it stands for, and the GIL that it holds or wants */
    uint64_t wait_id;        /* if a thread may have ended its wait; else 0 */
};

/* Only the first two members need be set. */
struct pv_wait_queue {
    struct pv_sample_backlog *backlog;
    bool is_used; /* or else samples pass straight through */
    struct pv_gil_holders holders;
    struct pv_wakers wakers;
    PV_ARRAY(struct pv_queued_sample) samples;
};

/* As pv_sample_backlog_add(), to which all samples go on. */
void pv_wait_queue_add(struct pv_wait_queue *queue, const struct pv_queued_sample *queued);

/* Passes on those that are due by `time`, up to which all captures have been delivered. */
void pv_wait_queue_settle(struct pv_wait_queue *queue, int64_t time);

void pv_wait_queue_release(struct pv_wait_queue *queue);
