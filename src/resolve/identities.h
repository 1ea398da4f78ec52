/* Enters a capture's process and thread into the profile, and keeps their names current. */
#pragma once

#include "resolve/attribution/charging.h"
#include "resolve/growth.h"
#include "resolve/stack/unresolved.h"
#include "resolve/waits/category.h"
#include "source/capture.h"

/* What the resolver keeps with each thread, as pv_tracked_thread.notes. */
struct pv_thread_notes {
    /* Its last capture, which stands while it sleeps. */
    pv_stack_id stack;
    struct pv_unresolved *unresolved; /* in place of `stack`, if that had to wait for names */
    enum pv_loss loss;
    struct pv_classification classification;
    bool holds_gil, is_native;
    bool has_gap, lacks_native;

    struct pv_charging_notes charging;
    uint64_t faults; /* at its last active sample, with --memory */

    bool is_entered;
    pv_thread_id id;
    int64_t first_seen, next_naming;
};

struct pv_thread_notes *pv_identities_notes(const struct pv_capture *capture);

/* `parent` is a target that was added, or NULL. */
void pv_identities_add_target(struct pv_profile *profile, struct pv_target *target,
                              struct pv_target *parent);

/* In place of that, for a caller that describes the process itself. */
void pv_identities_enter_target(struct pv_profile *profile, struct pv_target *target,
                                struct pv_profile_process entry);

/* What was entered in that way, or NULL. Processes that are new to a full profile share one entry,
 * so none may be changed then. */
struct pv_profile_process *pv_identities_entry(struct pv_profile *profile,
                                               const struct pv_target *target);

/* The target's entry, which is a new one after an exec. */
pv_process_id pv_identities_process(struct pv_profile *profile, struct pv_target *target);

struct pv_growth_notes *pv_identities_growth(const struct pv_target *target);

/* The entry that the capture's sample belongs to. */
pv_thread_id pv_identities_thread(struct pv_profile *profile, const struct pv_capture *capture);

/* Notes with a thread's entry the system call in which it was captured, if any. */
void pv_identities_note_call(struct pv_profile *profile, const struct pv_capture *capture,
                             pv_thread_id id);
