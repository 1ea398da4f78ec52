/* What an engine makes: one thread at one moment, with its frames not yet named. */
#pragma once

#include "base/hash.h"
#include "native/unwind/unwind.h"
#include "source/target.h"

/* It is valid only during the call that delivers it. */
struct pv_capture {
    struct pv_target *target;
    struct pv_thread *thread;
    struct pv_tracked_thread *tracked;
    int64_t time;    /* of its tick, on the monotonic clock */
    bool is_active;  /* runnable */
    bool was_on_cpu; /* at its tick; only the remote engine tells */
    /* NULL if the thread has not run since its last capture, which then stands. Without frames,
     * it is a thread that is outside the runtime. */
    const struct pv_runtime_stack *stack;
    enum pv_loss loss;               /* why the stack is missing, or cut short */
    const struct pv_unwound *native; /* of the same moment; NULL if there are none */
    bool lacks_native;               /* they were asked for, but the thread was not to be paused */
    bool is_approximate;             /* it was read as it moved, or later than it was due */
    /* Where it was; NULL if the engine did not see. Its `sp` may be missing. */
    const struct pv_syscall_state *syscall;
    bool is_blocked;   /* as the stack was read, which may be after `is_active` was */
    bool is_in_kernel; /* even if in no system call; false if the engine did not see */
    bool is_exiting;   /* it has given up its memory, so it has no frames but the kernel's */
    /* If it is not 0, the thread is of this child, which has no target yet and is still a copy of
     * this one. The thread then lasts only as long as the capture. */
    pid_t copy_pid;
    const struct pv_runtime_locals *locals; /* of the stack; NULL unless they were asked for */
    /* The kernel's functions, leaf first. A name is NULL if it is not known. */
    const char *const *kernel;
    size_t kernel_depth;

    /* For charging workers to their caller. */
    const struct pv_unwound
        *unwound;         /* native frames, whether or not they are to be shown; or NULL */
    bool is_context;      /* it is no sample, and has a stack */
    bool skips_unwinding; /* a context capture that is to have a `syscall`, but no `unwound` */
    bool has_moved; /* a context capture: it may have gone into or out of a call since this tick
                       began */
};

/* Whether a capture that has a stack is of a thread outside the runtime. */
static inline bool pv_capture_is_outside(const struct pv_capture *capture)
{
    return capture->stack->frames.count == 0 && capture->loss == PV_LOSS_NONE &&
           !capture->is_exiting;
}

/* Whether it is a worker's sample, given that its thread is outside the runtime. The first thread
 * is so only while the runtime starts and ends, or as its host. */
static inline bool pv_capture_may_be_work(const struct pv_capture *capture)
{
    return capture->is_active && !capture->is_context && capture->target->runtime &&
           capture->thread->tid != capture->target->process->pid;
}

/* Stands for the instruction that its innermost frame is at, in its process. 0 without frames. */
static inline uint64_t pv_capture_site(const struct pv_capture *capture)
{
    if (capture->stack->frames.count == 0)
        return 0;
    const struct pv_runtime_frame *leaf = capture->stack->frames.items;
    return pv_hash_pair(leaf->identity, pv_map_pair((uint32_t)capture->target->process->pid,
                                                    (uint32_t)leaf->position));
}

/* A thread snapshot: the latest captures of these threads of one process hold for one moment. */
struct pv_thread_snapshot {
    struct pv_thread *const *workers; /* whose last samples were of that moment */
    size_t worker_count;
    struct pv_thread *const *peers; /* the threads that may have Python frames */
    size_t peer_count;
    bool is_complete; /* there are no others */
};

struct pv_capture_sink {
    void (*deliver)(void *context, const struct pv_capture *capture);
    void (*lose)(void *context, enum pv_loss loss, uint64_t count); /* samples without a capture */
    void *context;
    /* If NULL, it gets no context captures either. */
    void (*take_snapshot)(void *context, const struct pv_thread_snapshot *threads);
};
