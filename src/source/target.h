/* A target is one process that is being profiled, with its threads and runtimes.
 *
 * It follows its process through exec, and finds runtimes that start late. */
#pragma once

#include "runtime/jit.h"
#include "runtime/labels.h"
#include "source/detection.h"
#include "source/thread.h"

/* When a target's samples have native frames. */
enum pv_native_use {
    PV_NATIVE_NEVER,
    PV_NATIVE_FOR_COMPILERS,    /* if it runs a JVM or the like, which has no other frames */
    PV_NATIVE_FOR_INTERPRETERS, /* they were asked for, but other programs were not */
    PV_NATIVE_ALWAYS,
};

/* Only the host's scope has targets that are not readable. They keep it from examining a process
 * again at each sample. */
enum pv_target_access {
    PV_TARGET_READABLE,
    PV_TARGET_UNREADABLE,
    PV_TARGET_KERNEL_THREAD,
    PV_TARGET_UNWANTED,
};

/* Lets whoever keeps state by id drop it. Each is called just before the freeing. */
struct pv_target_listener {
    void (*end_target)(void *context, struct pv_target *target);
    void (*end_thread)(void *context, const struct pv_tracked_thread *tracked);
    void *context;
};

/* What targets share. All zeros will do. It must outlive them. */
struct pv_target_context {
    struct pv_target_listener listener;
    pv_languages skipped; /* their programs have only native frames */
    bool watches_collector;
    struct pv_wanted_labels labels;
    bool is_host_wide; /* there are many, so each may cost only a little */

    struct pv_modules *modules;  /* made on first use */
    struct pv_jit_budget budget; /* if they are host-wide */
    struct pv_map advised;       /* on what the user has been, such as kinds of runtime */
    uint64_t last_id;
};

void pv_target_context_release(struct pv_target_context *context);

struct pv_target {
    struct pv_target_context *context;
    uint64_t id; /* no other target or thread has had it */
    struct pv_process *process;
    struct pv_threads threads;
    bool has_ended;
    unsigned image;        /* counts the execs that were seen */
    int64_t image_seen_at; /* or when its last interpreter shut down */

    struct pv_runtimes runtimes;
    struct pv_error *no_runtime; /* why it has no interpreter, once one has been looked for */
    unsigned lost_runtimes;      /* counts those that were dropped */
    struct pv_detection detection;

    enum pv_native_use native_use;
    bool shows_native;              /* as that has worked out so far */
    struct pv_address_space *space; /* NULL until pv_target_code() is called */
    struct pv_jit *jit;             /* NULL unless it shows native frames */
    bool was_advised;

    /* Set by source/signal/, which alone then reads it. The kernel's command would be the
     * bootstrap's. */
    bool is_self_sampled;
    const char *command, *title;

    /* For source/tasks.h. */
    int64_t tasks_due, tasks_cost;

    /* For its scope. */
    enum pv_target_access access;
    int exit_fd; /* a pidfd, or -1 */
    int64_t sampled_at, reviewed_at;
    bool was_searched; /* for children, below each of its threads */
    bool was_reported; /* that it cannot be read */
};

/* Fails as pv_process_open() does. */
PV_MUST_CHECK struct pv_error *pv_target_open(struct pv_target_context *context, pid_t pid,
                                              enum pv_native_use use, struct pv_target **target);

/* The same for a process that is open, which it takes. */
struct pv_target *pv_target_new(struct pv_target_context *context, struct pv_process *process,
                                enum pv_native_use use);
void pv_target_free(struct pv_target *target);
PV_DEFINE_AUTO_PTR(pv_target)

/* Notices an exec, and looks for runtimes if that is due. Returns pv_target_has_frames(), or false
 * while the process cannot be read. It has then also polled the threads and reviewed. */
bool pv_target_prepare(struct pv_target *target, int64_t now);

/* Only looks for runtimes, if that is due. Returns whether it was. */
bool pv_target_detect(struct pv_target *target, int64_t now);

/* After its threads were polled: sets `has_ended`, and notes whether it has run. */
void pv_target_review(struct pv_target *target);

/* For a runtime that has shut down. Later ones move up by one index. */
void pv_target_drop_runtime(struct pv_target *target, const struct pv_runtime *runtime);

/* Makes the thread's attachment on first use. */
struct pv_tracked_thread *pv_target_track(struct pv_target *target, struct pv_thread *thread);

/* Frees the attachment, if any, of a thread that is not in the target's list. */
void pv_target_untrack(struct pv_thread *thread);

/* Its address space. Sets the `module` of each interpreter, if it can. */
struct pv_address_space *pv_target_code(struct pv_target *target);

/* Logs what its compiler lacks for whole and named stacks, once for each kind of runtime. */
void pv_target_advise(struct pv_target *target);

/* Its first runtime that has frames of its own, or NULL. */
static inline struct pv_runtime *pv_target_interpreter(const struct pv_target *target)
{
    return pv_runtimes_interpreter(&target->runtimes);
}

/* Whether there is anything to capture. */
static inline bool pv_target_has_frames(const struct pv_target *target)
{
    return target->shows_native || pv_target_interpreter(target);
}

/* Whether it has an interpreter, or has loaded a runtime that is not running. */
static inline bool pv_target_loads_interpreter(const struct pv_target *target)
{
    return pv_target_interpreter(target) || (target->no_runtime && target->no_runtime->is_early);
}

/* Whether it is known to have none, as a shell or `uv run` has not. */
static inline bool pv_target_is_launcher(const struct pv_target *target)
{
    return target->no_runtime && target->no_runtime->status == PV_ABSENT &&
           !pv_target_loads_interpreter(target);
}

/* Of its main runtime, such as "Python v3.12.1"; or "". */
static inline const char *pv_target_title(const struct pv_target *target)
{
    const struct pv_runtime *runtime =
        pv_target_interpreter(target) ?: pv_runtimes_compiler(&target->runtimes);
    return target->title ?: runtime ? runtime->title : "";
}
