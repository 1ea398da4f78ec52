/* The pipeline put together: an engine that reads a tree of processes into a profile. */
#pragma once

#include "sampler/descriptors.h"
#include "sampler/source_code/source_files.h"
#include "sampler/tree_scope.h"
#include "source/engine.h"

struct pv_sampler_options {
    const char *engine;
    enum pv_mode mode;
    uint32_t rate;
    bool is_dump;
    bool subprocesses;
    bool is_launched;               /* the first process is pitviper's child */
    const struct pv_map *strangers; /* then: pitviper's other descendants, by pid */
    bool outlasts_root;             /* see struct pv_tree_scope */
    bool nonblocking, blocking;
    bool native, kernel;
    unsigned locals; /* how often they were asked for: each time allows longer values */
    bool sources;    /* read the text of sampled files into the profile */
    bool no_attribution;
    struct pv_resolver_options resolver;
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_sampler {
    struct pv_sampler_options options;
    struct pv_resolver resolver;
    struct pv_tree_scope tree;
    struct pv_source_files sources;
    struct pv_engine *engine;
    struct rlimit descriptor_limit; /* that pitviper was given */
    bool has_target;                /* there has been something to sample */
};

/* Also raises pitviper's own limit on descriptors. */
void pv_sampler_init(struct pv_sampler *sampler, const struct pv_sampler_options *options,
                     struct pv_profile *profile);

/* Sets the profile's mode and engine. It takes a while, so it is best done before a launch. */
PV_MUST_CHECK struct pv_error *pv_sampler_start_engine(struct pv_sampler *sampler);

/* Starts the engine, unless that was done. Each further call adds a process. */
PV_MUST_CHECK struct pv_error *pv_sampler_open(struct pv_sampler *sampler, pid_t pid);

/* For the remote engine, without pauses or subprocesses. */
PV_MUST_CHECK struct pv_error *pv_sampler_open_core(struct pv_sampler *sampler,
                                                    const struct pv_core *core);

/* Looks for a runtime without taking samples. Returns `has_target`. */
bool pv_sampler_search(struct pv_sampler *sampler);

/* Takes the samples of the tick for `time`, which was `due` at a moment that has just passed. */
void pv_sampler_tick(struct pv_sampler *sampler, int64_t time, int64_t due);

/* Between ticks, for an engine that has `tend`. */
void pv_sampler_tend(struct pv_sampler *sampler, int64_t now);

/* After the last tick: completes the profile with what was sampled before `end`. */
void pv_sampler_finish(struct pv_sampler *sampler, int64_t end);

/* Whether the first process has ended, and with `outlasts_root` all that run Python. */
bool pv_sampler_has_ended(const struct pv_sampler *sampler);

/* Whether waiting for a runtime is in vain: the one that the process has cannot be read. */
bool pv_sampler_is_hopeless(const struct pv_sampler *sampler);

/* Why no runtime has been seen. */
PV_FAILURE struct pv_error *pv_sampler_no_runtime(struct pv_sampler *sampler);

void pv_sampler_release(struct pv_sampler *sampler);
