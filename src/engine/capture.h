/* What an engine makes: one thread at one moment, with its frames not yet named. */
#pragma once

#include "engine/subject.h"
#include "native/unwind.h"

/* It is valid only during the call that delivers it. */
struct pv_capture {
    struct pv_subject *subject;
    struct pv_thread *thread;
    struct pv_tracked_thread *tracked;
    int64_t time; /* of its tick, on the monotonic clock */
    bool is_active;
    /* NULL if the thread has not run since its last capture, which then stands. Without frames,
     * it is a thread that is outside the runtime. */
    const struct pv_runtime_stack *stack;
    enum pv_loss loss;               /* why the stack is missing, or cut short */
    const struct pv_unwound *native; /* of the same moment; NULL if there are none */
    bool lacks_native;               /* they were asked for, but the thread was not to be paused */
    /* Where it was; NULL if the engine did not see. Its `sp` may be missing. */
    const struct pv_blocked_call *spot;
    bool is_blocked;   /* as the stack was read, which may be after `is_active` was */
    bool is_in_kernel; /* even if in no system call; false if the engine did not see */
    const struct pv_runtime_locals *locals; /* of the stack; NULL unless they were asked for */
    /* The kernel's functions, leaf first. A name is NULL if it is not known. */
    const char *const *kernel;
    size_t kernel_depth;
};

struct pv_capture_sink {
    void (*deliver)(void *context, const struct pv_capture *capture);
    void (*lose)(void *context, enum pv_loss loss, uint64_t count); /* samples without a capture */
    void *context;
};
