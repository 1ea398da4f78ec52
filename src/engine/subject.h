/* A process that is being profiled: its threads, and its runtime whenever it has one.
 *
 * A subject follows its process through exec, and finds a runtime that starts late. */
#pragma once

#include "engine/switch_event.h"
#include "engine/timer_event.h"
#include "native/address_space.h"
#include "runtime/runtime.h"
#include "target/registers.h"

/* The part of a thread's stack that engine/remote/scanner.h copies. */
struct pv_stack_range {
    pv_address end; /* 0 until it has been sought */
    size_t size;
    size_t needed;   /* the most that a scan has read */
    bool has_failed; /* the last attempt did not find the stack */
};

/* What engine/remote/muster.h keeps for each thread. */
struct pv_mustered {
    bool is_current, has_look; /* of its last capture, until it runs again */
    bool is_attached;
    /* In a tick with workers: whether it has been seen to move on since it was polled, and its
     * count of arrivals on a CPU then. */
    bool has_moved;
    uint64_t arrivals;
    uint64_t place;
    int64_t outside_since, excused_until;
    uint64_t work_samples;
    struct pv_stack_range stack_range;
};

/* What engine/remote/on_cpu.h keeps for each thread. */
struct pv_cpu_account {
    uint64_t runtime;         /* as last seen; 0 before that */
    int64_t ran_at;           /* the last tick that found it to have run */
    int64_t unsampled;        /* its CPU time, less a period for each sample of it on a CPU */
    PV_ARRAY(int64_t) missed; /* the ticks at which it was on a CPU, but could not be read */
};

/* What engine/remote/pause_guard.h keeps for each thread. */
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
    struct pv_mustered mustered;

    void *notes; /* the resolver's */
    void (*free_notes)(void *notes);
};

struct pv_subject {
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
    struct pv_modules *own_modules;     /* NULL until pv_subject_code() has to make them, */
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
PV_MUST_CHECK struct pv_error *pv_subject_open(pid_t pid, struct pv_modules *modules,
                                               struct pv_subject **subject);

/* The same for a process that is open, which it takes. */
struct pv_subject *pv_subject_new(struct pv_process *process, struct pv_modules *modules);

void pv_subject_free(struct pv_subject *subject);

/* Notices an exec, and looks for a runtime if there is none. Returns whether there is anything to
 * capture: a runtime, or native frames. If not, it has also polled the threads and reviewed. */
bool pv_subject_prepare(struct pv_subject *subject, int64_t now);

/* Looks for a runtime at once, and polls nothing. */
void pv_subject_search(struct pv_subject *subject);

/* Drops the resolver's notes, so that its next captures are entered as if they were the first. */
void pv_subject_drop_notes(struct pv_subject *subject);

/* After its threads were polled: sets `has_ended`, and notes whether it has run. */
void pv_subject_review(struct pv_subject *subject);

/* For a runtime that has shut down. */
void pv_subject_drop_runtime(struct pv_subject *subject);

/* Makes the thread's attachment on first use. */
struct pv_tracked_thread *pv_subject_track(struct pv_subject *subject, struct pv_thread *thread);

/* Its `space` or, if native frames are not wanted, one that is made on first use. Either way
 * `runtime_module` is then set. */
struct pv_address_space *pv_subject_code(struct pv_subject *subject);

/* Whether it has a runtime, or has loaded one that is not running. */
static inline bool pv_subject_has_python(const struct pv_subject *subject)
{
    return subject->runtime || (subject->no_runtime && subject->no_runtime->is_early);
}

/* Whether it is known to have none, as a shell or `uv run` has not. */
static inline bool pv_subject_is_launcher(const struct pv_subject *subject)
{
    return subject->no_runtime && subject->no_runtime->status == PV_ABSENT &&
           !pv_subject_has_python(subject);
}

/* Of its runtime or its host, such as "Python v3.12.1"; or "". */
static inline const char *pv_subject_title(const struct pv_subject *subject)
{
    return subject->runtime ? subject->runtime->title : subject->host.title;
}
