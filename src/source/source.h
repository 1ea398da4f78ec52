/* A source makes captures. This is what all of them offer to the sampler.
 *
 * The sampler moves in steps. In each, it calls every source's `begin`, then every source's `visit`
 * for each target that its scope lists, and then every `end`. A new kind of event is a folder or a
 * file here, and a line in sampler/engine.c. */
#pragma once

#include "source/capture.h"

/* Which threads are worth the cost of a capture. The sink may still be given others. */
enum pv_interest {
    PV_INTEREST_ACTIVE,   /* on a CPU */
    PV_INTEREST_RUNNABLE, /* or waiting for one */
    PV_INTEREST_ATTACHED,
    PV_INTEREST_ALL,
};

/* When a thread may be paused with ptrace, which can cut a system call short. */
enum pv_pausing {
    PV_PAUSING_NEVER,
    PV_PAUSING_AS_NEEDED, /* for registers or locals that cannot be had otherwise */
    PV_PAUSING_ALWAYS,    /* also for the stack of a thread that runs Python */
};

/* A process that a source has seen on a CPU. */
struct pv_seen_process {
    pid_t pid;
    int64_t time;
    const char *name;       /* the kernel's, or NULL */
    pv_address stack_start; /* tells its programs apart; 0 if it is not known */
    bool
        is_known; /* the kernel has found it still to run the program of the target with that pid */
};

/* For the host's scope, which lists no processes beforehand: sources sample every one, and ask
 * whose sample they have. */
struct pv_discovery {
    /* NULL if the sample is not wanted. `*loss` is what to mark it with if it has no interpreter's
     * frames. With PV_LOSS_PROGRAM_GONE the target is a stand-in, valid until the next call. Any
     * other target may be freed meanwhile. */
    struct pv_target *(*admit)(void *context, const struct pv_seen_process *seen,
                               enum pv_loss *loss);
    void *context;
};

struct pv_source_options {
    struct pv_capture_sink sink;
    const struct pv_map *targets;  /* by pid */
    struct pv_discovery discovery; /* all zeros unless the scope is the host's */
    bool subprocesses;             /* else: all descendants become targets, */
    bool follows_launchers;        /* or the children of targets that are not Python do */

    enum pv_interest interest;
    uint32_t rate;
    bool is_dump; /* there is one tick, so an exact stack is worth a wait */
    bool is_live; /* a wait is to be delivered in parts as it goes on, rather than as one */
    bool follows_memory;
    enum pv_pausing pausing;
    bool native, kernel;
    bool finds_owners; /* of what blocked threads wait for */
    size_t value_size; /* of locals, which only the remote source reads; 0 for none */
};

struct pv_step {
    bool is_tick; /* or else it only keeps the targets up to date, between ticks */
    int64_t time; /* that its captures are to have */
    int64_t due;  /* the moment, just past, at which it was to come */
};

/* Each source puts this at the start of its own structure, and keeps it up to date. */
struct pv_source {
    const struct pv_source_kind *kind;
    bool is_self_timed; /* it samples between steps, which only collect and keep no schedule */
    bool has_kernel_frames;

    /* It wants a step by `deadline`, and as soon as `wake_fd` is readable. */
    int64_t deadline; /* or INT64_MAX */
    int wake_fd;      /* or -1 */
    bool wants_sigchld;
};

/* Only `free` is required. */
struct pv_source_kind {
    const char *name; /* of the engine, if the source comes first in one */

    /* For the first process that was named, before any step. */
    struct pv_error *(*attach)(struct pv_source *source, struct pv_target *root);

    /* Starts its timers. The first tick is for `origin`. */
    void (*start)(struct pv_source *source, int64_t origin);

    void (*begin)(struct pv_source *source, const struct pv_step *step);
    void (*visit)(struct pv_source *source, struct pv_target *target, const struct pv_step *step);
    void (*end)(struct pv_source *source, const struct pv_step *step);

    /* For a target that is about to be freed. It may still deliver captures of it. */
    void (*forget)(struct pv_source *source, struct pv_target *target);

    /* After each wait for which it `wants_sigchld`. */
    void (*take_sigchld)(struct pv_source *source);

    /* Leaves the targets in a state in which pitviper can be suspended. */
    void (*before_suspend)(struct pv_source *source);

    /* After the last step: delivers what was sampled before `end`, and lets go of the targets. */
    void (*finish)(struct pv_source *source, int64_t end);

    void (*free)(struct pv_source *source);
};

static inline struct pv_source pv_source_of_kind(const struct pv_source_kind *kind)
{
    return (struct pv_source){kind, .deadline = INT64_MAX, .wake_fd = -1};
}
