/* Finds what a thread waits for, by its system call and with the help of its runtime. */
#pragma once

#include "source/owners/pass.h"

/* Stands for a stack. */
uint64_t pv_waiter_site(const struct pv_runtime_stack *stack);

enum pv_waiter_reading {
    PV_WAITER_FOUND,   /* its state has the wait */
    PV_WAITER_NOTHING, /* it waits for nothing that is known here */
    PV_WAITER_MISSED,  /* it is not asleep where it was captured, or could not be read */
};

/* If it `is_patient`, a thread that is awake there is given time to fall asleep again, as one is
 * that waits for a GIL, or was paused. */
enum pv_waiter_reading pv_waiter_read(struct pv_pass *pass, const struct pv_waiter *waiter,
                                      bool is_patient);

/* Takes the word of the thread's capture, if that has found it waiting for a GIL. */
bool pv_waiter_recall_gil(struct pv_pass *pass, const struct pv_waiter *waiter);

/* Whether only its owner's thread can end the wait. A stopped thread still shows its call, when the
 * kernel would long have let it go on. */
static inline bool pv_waiter_is_stuck(const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    return waiter->owner.thread && !wait->request.has_timeout &&
           (wait->key || waiter->thread->stat.state == 'S');
}

static inline bool pv_wait_may_have_owner(const struct pv_thread_wait *wait)
{
    return wait->class != PV_WAIT_IN_RUNTIME || wait->in_runtime.evidence != PV_EVIDENCE_NONE;
}

/* Whether a thread's holdings may show the thing. */
static inline bool pv_wait_is_for_holding(const struct pv_thread_wait *wait)
{
    return wait->class == PV_WAIT_IN_RUNTIME && wait->in_runtime.evidence != PV_EVIDENCE_NONE &&
           wait->in_runtime.evidence != PV_EVIDENCE_ITSELF;
}
