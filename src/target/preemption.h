/* Keeps a running thread still by taking its CPU for a moment.
 *
 * Unlike a ptrace stop, that makes no signal pending, so no system call can return early. Each CPU
 * gets a thread of pitviper's when it is first needed. That thread wakes there and spins while the
 * caller reads from another CPU. The scheduler need not let it in, and may let the other thread
 * back at any time, so the caller is to check with pv_thread_stayed_preempted(). */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* It wakes the thread that takes a CPU. A perf event can send it too. */
#define PV_PREEMPTION_SIGNAL SIGIO

/* All zeros is ready for use. */
struct pv_preemptor {
    PV_ARRAY(struct pv_cpu_holder *) holders; /* by CPU; NULL until one is needed */
};

/* One taking of a CPU. All zeros is none. */
struct pv_preemption {
    struct pv_cpu_holder *holder;
    pid_t tid;        /* to which PV_PREEMPTION_SIGNAL is to be sent */
    int64_t began;    /* when that was */
    int64_t deadline; /* after which the CPU was not taken on time */
};

/* Whether the CPU has lately been taken on time whenever that was tried. */
bool pv_preemptor_is_prompt(const struct pv_preemptor *preemptor, int cpu);

void pv_preemptor_release(struct pv_preemptor *preemptor);

/* Has the next signal take the CPU. False if pitviper may not run there, or start a thread. */
bool pv_preemption_prepare(struct pv_preemption *preemption, struct pv_preemptor *preemptor,
                           int cpu);

/* Sends the signal, and returns at once. */
void pv_preemption_begin(struct pv_preemption *preemption);

/* Spins until the CPU is taken. False if that is `grace` later than is usual after the signal. */
bool pv_preemption_await(struct pv_preemption *preemption, int64_t grace);

/* When the CPU was last taken, which is before `began` until it has been for this request. */
int64_t pv_preemption_time(const struct pv_preemption *preemption);

/* Gives the CPU back, or withdraws the request. Safe to repeat. */
void pv_preemption_release(struct pv_preemption *preemption);
