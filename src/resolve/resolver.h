/* Turns captures into the samples of a profile, whichever source made them.
 *
 * It fetches from a target only what does not change, such as names, and keeps what it remembers in
 * state.h. A sample may be held on its way: for native names (stack/backlog.h), for what other
 * threads did meanwhile (waits/queue.h), or for its caller to be known (attribution/charging.h). */
#pragma once

#include "native/symbolize/kernel_symbols.h"
#include "resolve/fork_point.h"
#include "resolve/stack/generated.h"
#include "resolve/state.h"

struct pv_resolver_options {
    enum pv_task_use tasks;
    bool hides_native_threads;
    bool hides_waits;        /* no [gil wait], and no blocked calls */
    bool skips_idle_holders; /* in gil mode, the holder must be running too */
    bool drops_lost_stacks;  /* they are counted, but get no sample */
    bool unqualifies_names;
    bool charges_workers;
    bool marks_collections;
    bool keeps_plumbing;      /* the runtime's own native frames */
    bool notes_blocked_calls; /* with each thread, which suits a single tick */
    /* It is given for a whole host. Most programs then have no runtime, and their DWARF is too much
     * to load. */
    struct pv_tagger *tagger;
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_resolver {
    struct pv_profile *profile;
    struct pv_resolver_options options;
    int64_t first_tick;    /* sample times count from this */
    int64_t latest_sample; /* its time, from the first tick */

    struct pv_states_by_id states;
    struct pv_identities identities;
    struct pv_kernel_symbols kernel_symbols; /* the caller's to read, if sources need them */
    struct pv_frame_names names;
    struct pv_fork_points fork_points;
    struct pv_generated generated;
    struct pv_unresolved unresolved;
    struct pv_wait_queue queue;
    struct pv_charging charging;
    struct pv_sample_backlog backlog;
    struct pv_label_resolver labels;
    struct pv_task_resolver tasks;
    struct pv_text text;
};

/* The profile's mode must be set. */
void pv_resolver_init(struct pv_resolver *resolver, struct pv_profile *profile,
                      const struct pv_resolver_options *options);
void pv_resolver_release(struct pv_resolver *resolver);

/* Adds a sample if the profile's mode wants the capture, and counts what was lost of it. */
struct pv_capture_sink pv_resolver_sink(struct pv_resolver *resolver);

/* Forgets a thread that is about to be freed. */
void pv_resolver_drop_thread(struct pv_resolver *resolver, const struct pv_tracked_thread *tracked);

/* After all captures of the tick at `time`. */
void pv_resolver_end_tick(struct pv_resolver *resolver, int64_t time);

/* Whether no native name is pending, or is so any more after `patience`. */
bool pv_resolver_settle(struct pv_resolver *resolver, int64_t patience);

/* Adds every sample that is held. Addresses whose names take long stay unnamed. */
void pv_resolver_finish(struct pv_resolver *resolver);

/* The same without waiting. It then goes on with `profile`, and keeps what it has learned of files
 * and of workers. No later capture may refer to an earlier one. */
void pv_resolver_restart(struct pv_resolver *resolver, struct pv_profile *profile);
