/* What the resolver remembers of each thread and each target, in tables of its own. */
#pragma once

#include "resolve/attribution/charging.h"
#include "resolve/continuity.h"
#include "resolve/growth.h"
#include "resolve/labels.h"
#include "resolve/process_tags.h"
#include "resolve/tasks/tasks.h"
#include "resolve/waits/category.h"
#include "resolve/waits/owners.h"

/* All zeros is the start. */
struct pv_process_state {
    /* Its entry in the profile. See identities.h. */
    struct pv_process_entry {
        bool is_entered, has_parent, has_samples, has_all_threads;
        bool has_sought_fork; /* see fork_point.h */
        bool gives_names;     /* its runtime has named a thread */
        unsigned image;
        pv_process_id id, parent;
        pv_thread_id all_threads;
    } entry;

    struct pv_process_tags tags;
    struct pv_process_growth growth;
    struct pv_task_reading tasks;
};

/* A capture of a thread, resolved. It stands for as long as the thread does not run. */
struct pv_resolved {
    struct pv_pending_stack stack;
    enum pv_loss loss;
    struct pv_classification classification;
    struct pv_resolved_labels labels;
    pv_address held_gil;
    uint64_t turn;
    bool holds_gil, is_native;
    bool has_gap, lacks_native;
};

/* All zeros is the start. */
struct pv_thread_state {
    /* Its entry in the profile. See identities.h. */
    struct pv_thread_entry {
        bool is_entered;
        bool was_asked_early; /* for its name, before the process gave any */
        pv_thread_id id;
        int64_t first_seen, next_naming;
    } entry;

    struct pv_resolved last, last_wait; /* the second is of captures that have a `wait` */
    uint32_t ongoing;                   /* the place of its ongoing wait in the profile, or 0 */
    struct pv_continuity_state continuity;
    struct pv_last_request last_request;
    struct pv_thread_charging charging;
    struct pv_thread_ownership ownership;
};

/* All zeros is empty. */
struct pv_states_by_id {
    struct pv_map processes, threads;
};

/* These make it on first use. It stays in place until it is dropped. */
struct pv_process_state *pv_state_of_process(struct pv_states_by_id *states,
                                             const struct pv_target *target);
struct pv_thread_state *pv_state_of_thread(struct pv_states_by_id *states,
                                           const struct pv_tracked_thread *tracked);

/* NULL for a thread that was never captured. */
struct pv_thread_state *pv_state_find_thread(const struct pv_states_by_id *states,
                                             const struct pv_thread *thread);

void pv_state_drop_process(struct pv_states_by_id *states, uint64_t id);
void pv_state_drop_thread(struct pv_states_by_id *states, uint64_t id);

/* Forgets all that refers to the profile, but for what charging carries over into the next. */
void pv_state_leave_profile(struct pv_states_by_id *states);

void pv_state_release(struct pv_states_by_id *states);
