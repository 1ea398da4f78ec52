/* A capture is what a source has read at one moment: mostly one thread, with its frames not yet
 * named. It holds all that depends on the moment, so the resolver need fetch nothing but names. */
#pragma once

#include "base/hash.h"
#include "base/quota.h"
#include "runtime/labeller.h"
#include "source/awaited.h"
#include "source/target.h"
#include "source/waker.h"

enum pv_capture_kind {
    PV_CAPTURE_SAMPLE, /* of a thread */
    /* The same, but it makes no sample. It shows where a thread is while native workers run, so
     * that their samples can be charged to it. It always has a `stack`. */
    PV_CAPTURE_CONTEXT,
    PV_CAPTURE_THREADS,  /* a `snapshot`, after the captures that it refers to */
    PV_CAPTURE_TASKS,    /* the `tasks` of one runtime */
    PV_CAPTURE_AWAITED,  /* what a thread has `awaited`, after its sample */
    PV_CAPTURE_RESIDENT, /* the process's `resident` size */
    PV_CAPTURE_TAKER, /* of a thread that takes memory: it makes no sample, but asks for a number */
    PV_CAPTURE_MEMORY, /* a report on the process's `memory` */
    /* Of a thread in a `wait` that has not ended. It makes no sample, but stands in for one. */
    PV_CAPTURE_ONGOING,
    PV_CAPTURE_WAKER, /* of a thread as it ends the waits with the `woken` ids; it makes no sample
                       */
    PV_CAPTURE_QUOTA, /* a cgroup's CPU `quota` has run out */
};

/* What the scheduler has told of the wait that a capture stands for. Such a capture comes when the
 * wait is over. If it has no stack, that of the thread's last capture with a `wait` stands. */
struct pv_scheduled_wait {
    int64_t from, to; /* exact times */
    int64_t began;    /* before `from` if it goes on with a wait that had timed out */
    uint64_t id;      /* which those two share */
    uint32_t count;   /* of waits that it stands for, as a short one is sampled only by chance */
    enum pv_waker waker;
    const char *waker_name; /* of a process or a kernel thread; may be empty */
};

/* Says that the latest captures of these threads of one process hold for one moment. */
struct pv_thread_snapshot {
    struct pv_thread *const *workers; /* whose last samples were of that moment */
    size_t worker_count;
    struct pv_thread *const *peers; /* the threads that may have Python frames */
    size_t peer_count;
    bool is_complete; /* there are no others */
};

/* It is valid only during the call that delivers it. */
struct pv_capture {
    enum pv_capture_kind kind;
    struct pv_target *target;
    int64_t time;                         /* of its tick, on the monotonic clock */
    uint32_t weight;                      /* the ticks that it stands for */
    int64_t moment;                       /* at which a timer took it; 0 if that is its tick */
    const struct pv_scheduled_wait *wait; /* NULL unless the scheduler has told of it */

    struct pv_thread *thread;
    struct pv_tracked_thread *tracked;
    /* If it is not 0, the thread is of this child, which has no target yet and is still a copy of
     * this one. The thread then lasts only as long as the capture. */
    pid_t copy_pid;
    bool is_active;    /* runnable */
    bool is_ready;     /* and known to be waiting for a CPU */
    bool was_on_cpu;   /* at its tick; only the remote source tells */
    bool is_blocked;   /* as the stack was read, which may be after `is_active` was */
    bool is_in_kernel; /* even if in no system call; false if the source did not see */
    bool is_exiting;   /* it has given up its memory, so it has no frames but the kernel's */

    /* NULL if the thread has not run since its last capture, which then stands. Without frames,
     * it is a thread that is outside every interpreter. */
    const struct pv_runtime_stack *stack;
    enum pv_loss loss;                      /* why the stack is missing, or cut short */
    bool is_approximate;                    /* it was read as it moved, or later than it was due */
    const struct pv_runtime_locals *locals; /* of the stack; NULL unless they were asked for */
    const struct pv_thread_labels *labels;  /* likewise */

    const struct pv_syscall_state *syscall; /* and the pc; NULL if not seen. `sp` may be missing */
    const struct pv_unwound *unwound;       /* native frames of the same moment, or NULL */
    const struct pv_unwound *native;        /* the same, if they are to be shown */
    const uint64_t *kernel;                 /* addresses, leaf first; NULL if it has none */
    size_t kernel_depth;                    /* 0 if the kernel would not tell */
    const char *const *kernel_names;        /* in place of the addresses, or NULL */
    bool lacks_native; /* native or kernel frames were asked for, but could not be had */

    /* Of a context capture. */
    bool skips_unwinding; /* the pc and the system call will do */
    bool has_moved;       /* it may have gone into or out of a call since this tick began */

    /* pv_capture_send() fills these in, as far as the sink needs them. */
    pv_address awaited_gil, held_gil;
    size_t collector_frame; /* 1 + how many frames at the leaf end run inside a collection; or 0 */
    struct pv_module *leaf_module;       /* of a worker that was not unwound: where its pc is, */
    uint64_t leaf_address;               /* and the address within that */
    const char *blocked_in, *blocked_on; /* the system call by name, and its file or socket */
    bool awaits_owner; /* a PV_CAPTURE_AWAITED of its thread follows in this step */

    /* Of the other kinds. */
    const uint64_t *woken;
    size_t woken_count;
    const struct pv_quota_use *quota;
    const struct pv_thread_snapshot *snapshot;
    struct pv_runtime *tasks_runtime;
    const struct pv_awaited *awaited;
    const struct pv_runtime_tasks *tasks;   /* NULL if all of the last tick's still stand */
    uint64_t resident;                      /* bytes */
    struct pv_taker_request *taker_request; /* see source/memory/report.h */
    const struct pv_memory_report *memory;
};

/* What costs more to read, and so is left out unless it is asked for. */
struct pv_capture_needs {
    bool thread_snapshots; /* and context captures */
    bool held_gil, blocked_calls, running_tasks, labels;
    bool owners; /* only for a source that source/owners/ follows */
};

struct pv_capture_sink {
    void (*deliver)(void *context, const struct pv_capture *capture);
    void (*lose)(void *context, enum pv_loss loss, uint64_t count); /* samples without a capture */
    void *context;
    struct pv_capture_needs needs;
};

/* A sample of one tick, with nothing read yet. */
struct pv_capture pv_capture_begin(struct pv_target *target, struct pv_thread *thread,
                                   int64_t time);

/* For a capture of a thread, as soon as its stacks have been read: reads the rest, and delivers it.
 */
void pv_capture_send(const struct pv_capture_sink *sink, struct pv_capture *capture);

/* The interpreter whose frames it has, or would have. NULL if its target has none. */
static inline struct pv_runtime *pv_capture_runtime(const struct pv_capture *capture)
{
    return capture->tracked->current ? capture->tracked->current->runtime : NULL;
}

static inline bool pv_capture_is_context(const struct pv_capture *capture)
{
    return capture->kind == PV_CAPTURE_CONTEXT;
}

/* Whether a capture that has a stack is of a thread outside every interpreter. */
static inline bool pv_capture_is_outside(const struct pv_capture *capture)
{
    return capture->stack->frames.count == 0 && capture->loss == PV_LOSS_NONE &&
           !capture->is_exiting;
}

/* Whether it is a worker's sample, given that its thread is outside every interpreter. The first
 * thread is so only while one starts and ends, or as its host. */
static inline bool pv_capture_may_be_work(const struct pv_capture *capture)
{
    return capture->is_active && capture->kind == PV_CAPTURE_SAMPLE && !capture->wait &&
           pv_capture_runtime(capture) && capture->thread->tid != capture->target->process->pid;
}

/* Its call site: stands for the instruction that its innermost frame is at, in its process. 0
 * without frames. */
static inline uint64_t pv_capture_site(const struct pv_capture *capture)
{
    if (capture->stack->frames.count == 0)
        return 0;
    const struct pv_runtime_frame *leaf = capture->stack->frames.items;
    return pv_hash_pair(leaf->identity, pv_map_pair((uint32_t)capture->target->process->pid,
                                                    (uint32_t)leaf->position));
}
