/* Holds a running thread still by preempting it on its CPU for a moment.
 *
 * Unlike a ptrace stop, this makes no signal pending in the target, so none of its system calls can
 * return early. pitviper starts one pinned thread, a holder, for each CPU when that is first
 * needed. The holder wakes and spins while the caller reads the target from another CPU. The
 * scheduler may not let the holder in, and may resume the target at any time, so the caller must
 * check afterwards with pv_thread_stayed_preempted(). */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* The signal that wakes a holder. A perf event can send it too. */
#define PV_PREEMPTION_SIGNAL SIGIO

/* Owns the holders. All zeros is ready for use. */
struct pv_preemptor {
    PV_ARRAY(struct pv_cpu_holder *) holders; /* by CPU; NULL until one is needed */
};

/* One request to preempt a CPU. All zeros is none. */
struct pv_preemption {
    struct pv_cpu_holder *holder;
    pid_t tid;        /* of the holder, for PV_PREEMPTION_SIGNAL */
    int64_t began;    /* when the signal was sent */
    int64_t deadline; /* a holder that wakes after this is late */
};

/* Whether this CPU's holder has woken on time in all of its last few attempts. */
bool pv_preemptor_is_prompt(const struct pv_preemptor *preemptor, int cpu);

void pv_preemptor_release(struct pv_preemptor *preemptor);

/* Arms the CPU's holder, so that the next signal makes it spin. False if pitviper may not run on
 * that CPU, or cannot start a thread. */
bool pv_preemption_prepare(struct pv_preemption *preemption, struct pv_preemptor *preemptor,
                           int cpu);

/* Sends the signal, and returns at once. */
void pv_preemption_begin(struct pv_preemption *preemption);

/* Spins until the holder is running. False if it is more than `grace` past the deadline. */
bool pv_preemption_await(struct pv_preemption *preemption, int64_t grace);

/* When the holder last woke. This is before `began` until it has woken for this request. */
int64_t pv_preemption_time(const struct pv_preemption *preemption);

/* Gives the CPU back, or withdraws the request. Safe to repeat. */
void pv_preemption_release(struct pv_preemption *preemption);
