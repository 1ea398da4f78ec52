/* A process that is being profiled: its threads, and its runtime whenever it has one.
 *
 * A target follows its process through exec, and finds a runtime that starts late. */
#pragma once

#include "native/address_space.h"
#include "runtime/runtime.h"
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

/* What is kept for each thread, as its pv_thread.attachment. */
struct pv_tracked_thread {
    const struct pv_language *language;
    struct pv_runtime_thread *in_runtime;
    bool is_captured; /* the last capture holds for as long as the thread does not run */
    bool was_outside, was_attached; /* at that capture */
    struct pv_cpu_account account;
    unsigned backoff, backoff_left; /* in samples, after a late preemption was awaited in vain */
    /* Each is NULL until it is needed, and if it is refused. */
    struct pv_switch_event *switches;
    struct pv_timer_event *timer;
    bool are_switches_refused, is_timer_refused;
    /* With native frames. */
    struct pv_mode_window window;
    struct pv_registers registers; /* as last seen */
    struct pv_syscall_state call;  /* in which it was captured; `pc` is 0 if there is none */
    bool outgrew_copy;             /* its stack went on past the end that was expected */
    /* With an engine that has timers of its own. */
    int64_t last_time; /* of its last capture */
    int64_t owed;      /* the ticks that found it active, less its captures while it was */
    struct pv_snapshot_state snapshot_state;

    void *notes; /* the resolver's */
    void (*free_notes)(void *notes);
};

struct pv_target {
    struct pv_process *process;
    struct pv_threads threads;
    struct pv_runtime *runtime;     /* NULL while it has none */
    struct pv_error *no_runtime;    /* and why, once it has been looked for */
    struct pv_modules *modules;     /* NULL unless native frames are wanted, */
    struct pv_address_space *space; /* as is this */
    struct pv_jit *jit;             /* and this */
    struct pv_jit_host host; /* a JVM or the like, if it has a space and was found to be one */
    struct pv_modules
        *host_modules; /* if they are given, such a process gets a space in any case */
    struct pv_modules *runtime_modules; /* likewise, for one that turns out to have a runtime */
    uint64_t runtime_module;            /* the id of the module that holds the runtime, or 0 */
    struct pv_modules *own_modules;     /* NULL until pv_target_code() has to make them, */
    struct pv_address_space *own_space; /* as is this */
    bool watches_collector;             /* passed on to each runtime that is found */
    bool skips_runtimes;                /* only a host is looked for */
    bool was_advised;                   /* the resolver's, for its host */
    bool has_ended;
    unsigned image; /* counts the execs that were seen */
    int64_t image_seen_at, next_search;
    int64_t searched_at; /* when the last search that got an answer began */
    bool ran_since_search;
    void *notes;       /* the resolver's; one block, freed here */
    void *task_notes;  /* likewise */
    void *description; /* the agent's; likewise */
    int64_t described_at;
};

/* Fails as pv_process_open() does. `modules` is given for native frames, and must outlive it. */
PV_MUST_CHECK struct pv_error *pv_target_open(pid_t pid, struct pv_modules *modules,
                                              struct pv_target **target);

/* The same for a process that is open, which it takes. */
struct pv_target *pv_target_new(struct pv_process *process, struct pv_modules *modules);

void pv_target_free(struct pv_target *target);

/* Notices an exec, and looks for a runtime if there is none. Returns whether there is anything to
 * capture: a runtime, or native frames. If not, it has also polled the threads and reviewed. */
bool pv_target_prepare(struct pv_target *target, int64_t now);

/* Looks for a runtime at once, and polls nothing. */
void pv_target_search(struct pv_target *target);

/* Drops the resolver's notes, so that its next captures are entered as if they were the first. */
void pv_target_drop_notes(struct pv_target *target);

/* After its threads were polled: sets `has_ended`, and notes whether it has run. */
void pv_target_review(struct pv_target *target);

/* For a runtime that has shut down. */
void pv_target_drop_runtime(struct pv_target *target);

/* Makes the thread's attachment on first use. */
struct pv_tracked_thread *pv_target_track(struct pv_target *target, struct pv_thread *thread);

/* Its `space` or, if native frames are not wanted, one that is made on first use. Either way
 * `runtime_module` is then set. */
struct pv_address_space *pv_target_code(struct pv_target *target);

/* Whether it has a runtime, or has loaded one that is not running. */
static inline bool pv_target_has_python(const struct pv_target *target)
{
    return target->runtime || (target->no_runtime && target->no_runtime->is_early);
}

/* Whether it is known to have none, as a shell or `uv run` has not. */
static inline bool pv_target_is_launcher(const struct pv_target *target)
{
    return target->no_runtime && target->no_runtime->status == PV_ABSENT &&
           !pv_target_has_python(target);
}

/* Of its runtime or its host, such as "Python v3.12.1"; or "". */
static inline const char *pv_target_title(const struct pv_target *target)
{
    return target->runtime ? target->runtime->title : target->host.title;
}
