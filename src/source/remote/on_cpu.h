/* Decides which threads were on a CPU when a tick was due.
 *
 * For other CPUs a poll shows that. On pitviper's own, it is the thread that ran between that
 * moment and pitviper's waking. The scheduler may let it finish a short burst first, and it is then
 * found asleep. Such a tick is kept, and gets the stack of the next at which the thread is running.
 * Where the kernel does not tell, a thread's total of CPU time limits its samples. */
#pragma once

#include "base/map.h"
#include "host/task_clock.h"
#include "source/capture.h"

struct pv_on_cpu {
    int64_t period;
    int64_t due;
    struct pv_map counted_cpus; /* in this tick */
    struct pv_task_clock task_clock;
    bool has_task_clock; /* these two are known in this tick */
    int task_clock_cpu;
    uint64_t task_clock_due;
    uint64_t missed; /* ticks of all threads that have not got a stack */
};

enum pv_on_cpu_result {
    PV_ON_CPU_NO,
    PV_ON_CPU_YES,
    PV_ON_CPU_MISSED, /* it was, and has fallen asleep since: its stack is not that of the tick */
};

void pv_on_cpu_init(struct pv_on_cpu *on_cpu, uint32_t rate);

void pv_on_cpu_begin_tick(struct pv_on_cpu *on_cpu, int64_t due);

/* Once a tick for each thread, just after its poll. */
enum pv_on_cpu_result pv_on_cpu_check(struct pv_on_cpu *on_cpu, const struct pv_capture *capture);

/* Whether polls have seen the thread run in the last seconds. */
bool pv_on_cpu_ran_lately(const struct pv_on_cpu *on_cpu, const struct pv_thread *thread);

/* Takes one of the thread's missed ticks, which is to get its present stack. False if it has none.
 */
bool pv_on_cpu_take_missed(struct pv_on_cpu *on_cpu, struct pv_tracked_thread *tracked,
                           int64_t *time);

void pv_on_cpu_release(struct pv_on_cpu *on_cpu);
