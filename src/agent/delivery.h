/* Hands finished profiles to their consumers on a thread of its own, so that a slow disk costs no
 * samples. Every call here belongs to the sampling thread. */
#pragma once

#include <pthread.h>

#include "agent/counters.h"
#include "base/error.h"
#include "profile/model/profile.h"

struct pv_consumer {
    /* Is called on the delivering thread, with each profile in turn. Its error is logged. */
    struct pv_error *(*take)(void *context, const struct pv_profile *profile);
    void *context;
    bool is_failing; /* it did not take the last one */
};

/* `consumers` and `counters` are to be set before the start. */
struct pv_delivery {
    PV_ARRAY(struct pv_consumer) consumers;
    struct pv_agent_counters *counters;

    pthread_t thread;
    bool is_running;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    PV_ARRAY(struct pv_profile *) queue;
    bool should_stop;
};

/* The thread inherits the caller's blocked signals. */
PV_MUST_CHECK struct pv_error *pv_delivery_start(struct pv_delivery *delivery);

/* Takes over an allocated profile. If too many wait, the oldest is dropped and counted. */
void pv_delivery_add(struct pv_delivery *delivery, struct pv_profile *profile);

/* Delivers what waits, and ends the thread. False if a consumer did not take the last profile. */
bool pv_delivery_finish(struct pv_delivery *delivery);

void pv_delivery_release(struct pv_delivery *delivery);
