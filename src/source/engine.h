/* An engine decides when and how to capture threads. This is what all of them offer. */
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

struct pv_engine_options {
    const char *name; /* "auto", or an engine's own */
    enum pv_interest interest;
    uint32_t rate;
    bool is_dump; /* there is one tick, so an exact stack is worth a wait */
    enum pv_pausing pausing;
    bool native, kernel, subprocesses;
    bool follows_launchers; /* the children of targets that are not Python become targets */
    size_t value_size;      /* of locals, which only the remote engine reads; 0 for none */
    bool is_prompt;         /* a capture is to be delivered within about a period */
    struct pv_capture_sink sink;
};

struct pv_engine {
    const struct pv_engine_kind *kind;
    /* It samples between ticks, which only collect. They need then keep no schedule: one is due
     * within `patience`, or as soon as `wake_fd` is readable. */
    bool is_self_timed;
    int wake_fd;
    int64_t patience;
};

struct pv_engine_kind {
    const char *name;
    struct pv_error *(*start)(const struct pv_engine_options *options, struct pv_engine **engine);

    /* Optional. Comes before the calls of `tick` for one time, with the moment it was due. */
    void (*begin_tick)(struct pv_engine *engine, int64_t due);

    /* Captures the target's threads for the tick at `time`, and keeps the target up to date. */
    void (*tick)(struct pv_engine *engine, struct pv_target *target, int64_t time);

    /* Optional, for an engine that is not self-timed: keeps the target up to date between ticks,
     * so that a brief program is not missed. It is due as a self-timed engine's tick is. */
    void (*tend)(struct pv_engine *engine, struct pv_target *target, int64_t now);

    /* Whether the engine has work that cannot wait for the next tick. If so, `attend` is to be
     * called whenever SIGCHLD arrives. */
    bool (*needs_attention)(const struct pv_engine *engine);
    void (*attend)(struct pv_engine *engine);

    /* Leaves the target in a state in which pitviper can be suspended. */
    void (*step_back)(struct pv_engine *engine);

    /* After the last tick: delivers what was sampled before `end`, and lets go of the target. */
    void (*finish)(struct pv_engine *engine, int64_t end);

    void (*stop)(struct pv_engine *engine);
};

/* The names that pv_engine_start() takes, the default first. */
extern const char *const pv_engine_names[];
extern const size_t pv_engine_name_count;

/* With "auto", says why if it has to pass over an engine. */
PV_MUST_CHECK struct pv_error *pv_engine_start(const struct pv_engine_options *options,
                                               struct pv_engine **engine);
