/* The pipeline put together, for every command that reads processes: a scope fills a process table,
 * an engine's sources capture its targets, and a resolver turns the captures into a profile.
 *
 * It moves in steps. loop.h takes them on time, and `dump` takes just one. */
#pragma once

#include "sampler/descriptors.h"
#include "sampler/engine.h"
#include "sampler/host_scope.h"
#include "sampler/source_code/source_files.h"
#include "sampler/tree_scope.h"

struct pv_sampler_options {
    const char *engine;
    enum pv_mode mode;
    uint32_t rate;
    bool is_dump, is_live; /* as in struct pv_source_options */
    bool is_of_core;       /* so no read can hang */
    bool nonblocking, blocking;
    bool native, kernel;
    pv_languages skipped; /* their programs have only native frames */
    unsigned locals;      /* how often they were asked for: each time allows longer values */
    bool sources;         /* read the text of sampled files into the profile */
    bool no_attribution;
    bool follows_memory;
    struct pv_wanted_labels labels;
    struct pv_resolver_options resolver;

    /* With a selection, the scope is the host's. Otherwise it is a tree, and the rest apply. */
    struct pv_host_options host;
    bool subprocesses;
    bool is_launched;                    /* the root is pitviper's child */
    const struct pv_map *other_children; /* as in struct pv_tree_options, */
    bool outlasts_root;                  /* as is this */
    struct pv_runtime_launch *launch;    /* as in struct pv_engine_options */
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_sampler {
    struct pv_sampler_options options;
    struct pv_process_table table;
    struct pv_scope *scope; /* one of these two */
    struct pv_tree_scope tree;
    struct pv_host_scope host;
    struct pv_engine engine;
    struct pv_resolver resolver;
    struct pv_source_files source_files;
    struct rlimit descriptor_limit; /* that pitviper was given */
    pid_t last_hung;
};

/* Sets the profile's mode and rate. Also raises pitviper's own limit on descriptors. */
void pv_sampler_init(struct pv_sampler *sampler, const struct pv_sampler_options *options,
                     struct pv_profile *profile);

/* Sets the profile's engine. It takes a while, so it is best done before a launch. */
PV_MUST_CHECK struct pv_error *pv_sampler_open_engine(struct pv_sampler *sampler);

/* Adds a process to a tree. The first call opens the engine, unless that was done. */
PV_MUST_CHECK struct pv_error *pv_sampler_open(struct pv_sampler *sampler, pid_t pid);

/* For the remote engine, without pauses or subprocesses. */
PV_MUST_CHECK struct pv_error *pv_sampler_open_core(struct pv_sampler *sampler,
                                                    const struct pv_core *core);

/* Starts the sources' timers, and returns the time of the first tick, which is now. */
int64_t pv_sampler_start(struct pv_sampler *sampler);

void pv_sampler_step(struct pv_sampler *sampler, struct pv_step step);

/* Completes the profile so far without waiting for names, and goes on with `profile`, whose sample
 * times count from `now`. */
void pv_sampler_cut(struct pv_sampler *sampler, struct pv_profile *profile, int64_t now);

/* After the last step: completes the profile with what was sampled before `end`. */
void pv_sampler_finish(struct pv_sampler *sampler, int64_t end);

/* Starts, takes one tick, and finishes. */
void pv_sampler_take_one_tick(struct pv_sampler *sampler);

void pv_sampler_release(struct pv_sampler *sampler);

/* Calls one of the optional functions of a pv_source_kind, on each source that has it. */
#define PV_EACH_SOURCE_DO(sampler, function, ...)                                                  \
    PV_EACH (source_, &(sampler)->engine.sources)                                                  \
        if ((*source_)->kind->function)                                                            \
    (*source_)->kind->function(*source_, ##__VA_ARGS__)
