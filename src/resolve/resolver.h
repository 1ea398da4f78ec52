/* Turns captures into the samples of a profile, whichever engine made them. */
#pragma once

#include "resolve/attribution/charging.h"
#include "resolve/growth.h"
#include "resolve/stack/backlog.h"
#include "resolve/stack/frame_names.h"
#include "resolve/stack/generated.h"
#include "resolve/tasks/tasks.h"
#include "resolve/waits/gil_holders.h"
#include "source/capture.h"

struct pv_resolver_options {
    enum pv_task_use tasks;
    bool hides_native_threads;
    bool hides_waits;        /* no [gil wait], and no blocked calls */
    bool skips_idle_holders; /* in gil mode, the holder must be running too */
    bool drops_lost_stacks;  /* they are counted, but get no sample */
    bool unqualifies_names;
    bool charges_workers;
    bool marks_collections;
    bool follows_memory;
    bool keeps_plumbing;      /* the runtime's own native frames */
    bool notes_blocked_calls; /* with each thread, which suits a single tick */
    bool is_host_wide; /* most programs have no runtime, and their DWARF is too much to load */
};

struct pv_resolver {
    struct pv_profile *profile;
    struct pv_resolver_options options;
    int64_t latest_sample; /* its time, from the first tick */
    int64_t first_tick;    /* sample times count from this */
    struct pv_frame_names names;
    struct pv_generated generated;
    struct pv_unresolved unresolved;
    struct pv_growth growth;
    struct pv_gil_holders holders;
    struct pv_charging charging;
    struct pv_backlog backlog;
    struct pv_task_resolver tasks;
    struct pv_text text;
};

void pv_resolver_init(struct pv_resolver *resolver, struct pv_profile *profile,
                      const struct pv_resolver_options *options);
void pv_resolver_release(struct pv_resolver *resolver);

/* Must come before a target's first capture. `parent` is a target that was added, or NULL. */
void pv_resolver_add_target(struct pv_resolver *resolver, struct pv_target *target,
                            struct pv_target *parent);

/* Adds a sample if the profile's mode wants the capture, and counts what was lost of it. */
struct pv_capture_sink pv_resolver_sink(struct pv_resolver *resolver);

/* These go around the captures of the tick at `time`, and after those of each target. */
void pv_resolver_begin_tick(struct pv_resolver *resolver, int64_t time);
void pv_resolver_end_target(struct pv_resolver *resolver, struct pv_target *target, int64_t time);
void pv_resolver_end_tick(struct pv_resolver *resolver, int64_t time);
/* Whether no sample waits for names, or does so any more after `patience`. */
bool pv_resolver_settle(struct pv_resolver *resolver, int64_t patience);

/* Completes the profile without waiting, and goes on with `profile`. What was read of files that
 * are still mapped is kept. Every target must drop its notes, and be added again. */
void pv_resolver_restart(struct pv_resolver *resolver, struct pv_profile *profile);

/* A sample with native frames may wait for their names. This completes the profile. */
void pv_resolver_finish(struct pv_resolver *resolver);
