/* What the sources remember about one thread of a target, from one tick to the next. */
#pragma once

#include "runtime/frames.h"
#include "source/perf/switch_event.h"
#include "source/perf/timer_event.h"
#include "target/registers.h"

/* The part of a thread's stack that source/remote/scanner.h copies. */
struct pv_stack_range {
    pv_address end; /* 0 until it has been sought */
    size_t size;
    size_t needed;   /* the most that a scan has read */
    bool has_failed; /* the last attempt did not find the stack */
};

/* What source/remote/thread_snapshot.h keeps for each thread. */
struct pv_snapshot_state {
    bool is_current, is_unwound; /* of its last capture, until it runs again */
    bool is_attached;
    /* In a tick with workers: whether it has been seen to move on since it was polled, and its
     * count of arrivals on a CPU then. */
    bool has_moved;
    uint64_t arrivals;
    uint64_t site;
    int64_t outside_since, skipped_until;
    uint64_t work_samples;
    struct pv_stack_range stack_range;
};

/* What source/remote/on_cpu.h keeps for each thread. */
struct pv_cpu_account {
    uint64_t runtime;         /* as last seen; 0 before that */
    int64_t ran_at;           /* the last tick that found it to have run */
    int64_t unsampled;        /* its CPU time, less a period for each sample of it on a CPU */
    PV_ARRAY(int64_t) missed; /* the ticks at which it was on a CPU, but could not be read */
};

/* What source/remote/pause_guard.h keeps for each thread. */
struct pv_mode_window {
    uint64_t user_time, kernel_time; /* when it began */
    int64_t start;
    bool was_in_kernel; /* mostly, in the window before, */
    int64_t last_start; /* which began then */
};

/* What source/owners/ notes of a thread's last capture. */
struct pv_wait_hint {
    uint64_t site;     /* stands for its stack */
    pv_address pc;     /* of the call in which it was blocked, or 0 */
    pv_address gil;    /* that it waited for, or 0 */
    bool may_be_owned; /* what it waits for, as far as is known */
    bool is_due;       /* its capture `awaits_owner` */
};

/* What source/bpf/waits.h and ongoing.h keep for each thread. */
struct pv_wait_account {
    uint64_t counted;       /* the number of the first tick that no wait has stood for */
    int64_t since, read_at; /* of its ongoing wait; 0 if it has none that was read */
    bool is_ready;          /* that wait is for a CPU */
    uint32_t key;           /* in the kernel's map; 0 until it has been scheduled */
    bool is_original;       /* it was there when its process came to be watched */
    bool is_listed;         /* as awake */
    bool has_had_frames;
};

/* It is the pv_thread's `attachment`. pv_target_track() makes it. */
struct pv_tracked_thread {
    struct pv_target *target;
    uint64_t id; /* no other thread or target has had it */

    /* Its state in each of the target's runtimes that has `frames`, at the same index. */
    struct pv_runtime_thread *in_runtimes[PV_RUNTIME_LIMIT];
    struct pv_runtime_thread *current; /* that of its last capture; NULL if there is none */

    bool is_captured; /* the last capture holds for as long as the thread does not run */
    bool was_outside, was_attached; /* at that capture */

    /* For the remote source. Each event is NULL until it is needed, and if it is refused. */
    struct pv_cpu_account account;
    unsigned backoff, backoff_left; /* in samples, after a late preemption was awaited in vain */
    struct pv_switch_event *switches;
    struct pv_timer_event *timer;
    bool are_switches_refused, is_timer_refused;
    struct pv_snapshot_state snapshot_state;

    /* For its native frames. */
    struct pv_mode_window window;
    struct pv_registers registers; /* as last seen */
    struct pv_syscall_state call;  /* in which it was captured; `pc` is 0 if there is none */
    bool outgrew_copy;             /* its stack went on past the end that was expected */

    /* For source/owners/. The second is NULL until it is needed. */
    struct pv_wait_hint wait_hint;
    struct pv_thread_waits *waits;

    /* For the eBPF source. */
    int64_t last_time;       /* of its last capture */
    int64_t unsampled_ticks; /* the ticks that found it active, less its captures while it was */
    struct pv_wait_account wait_account;
};

/* At its last poll. */
static inline bool pv_thread_is_runnable(const struct pv_thread *thread)
{
    return thread->activity == PV_ACTIVITY_RUNNING || thread->activity == PV_ACTIVITY_READY;
}
