/* An engine is a choice of sources, as --engine names it. */
#pragma once

#include "runtime/self_sampler.h"
#include "source/source.h"

/* The names that it takes, the default first. */
extern const char *const pv_engine_names[];
extern const size_t pv_engine_name_count;

struct pv_engine_options {
    const char *name;
    struct pv_source_options sources;
    bool reads_tasks;
    /* Of a launched program that reports its own stacks, and the user's command for it; or NULL. */
    struct pv_runtime_launch *launch;
    const char *command;
};

/* All zeros is none. */
struct pv_engine {
    PV_ARRAY(struct pv_source *) sources; /* in the order in which a step calls them */
    const struct pv_source *main;         /* which has the engine's name, and sets its pace */
};

/* With "auto", says why if it has to do without eBPF. */
PV_MUST_CHECK struct pv_error *pv_engine_open(struct pv_engine *engine,
                                              const struct pv_engine_options *options);
void pv_engine_release(struct pv_engine *engine);
