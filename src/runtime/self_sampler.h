/* The part of a runtime that is not read from outside, but reports its own stacks: each thread
 * answers a signal with one. It has to be launched by pitviper, with code that sets this up. */
#pragma once

#include "runtime/frames.h"

/* One launch of such a program. Each kind puts this at the start of a structure of its own. */
struct pv_runtime_launch {
    const struct pv_runtime_kind *kind;
    char *const *arguments; /* to run in place of the user's */
    int gate;               /* becomes readable once the program waits to begin, or has ended */
};

struct pv_runtime_report {
    const struct pv_thread *thread; /* NULL if it does not tell, as that of a greenlet does not */
    bool is_truncated;
    size_t first_frame, frame_count; /* leaf first */
};

/* All zeros is empty. */
struct pv_runtime_reports {
    PV_ARRAY(struct pv_runtime_report) list; /* in order for each thread */
    struct pv_runtime_stack frames;          /* of them all */
};

struct pv_runtime_self_sampler {
    const char *name;   /* of the engine, as a profile records it */
    const char *module; /* the runtime's own, which does the work */
    int signal;

    /* Leaves `*launch` NULL unless the command starts this runtime. The next child to be started
     * must run its `arguments`. */
    struct pv_error *(*prepare)(char *const *command, bool follows_forks,
                                struct pv_runtime_launch **launch);
    /* Once that child exists. */
    void (*note_start)(struct pv_runtime_launch *launch);
    /* Once the gate is readable: whether the program waits, rather than having ended. */
    bool (*has_arrived)(const struct pv_runtime_launch *launch);
    void (*open_gate)(struct pv_runtime_launch *launch);
    /* After all its runtimes. */
    void (*free_launch)(struct pv_runtime_launch *launch);

    /* The runtime of the launched process or of a fork; NULL until it has started to sample. */
    struct pv_runtime *(*connect)(struct pv_runtime_launch *launch, struct pv_threads *threads);

    /* Replaces `reports` with those since the last call, even if the process has ended. Returns
     * whether any of its threads can answer. */
    bool (*read)(struct pv_runtime *runtime, struct pv_runtime_reports *reports);

    /* The runtime's own number for the thread, or 0 if it must not be sent the signal. */
    uint64_t (*thread_id)(struct pv_runtime *runtime, const struct pv_thread *thread);
};
