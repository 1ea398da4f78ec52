#include "source/owners/thread_owner.h"

#include "base/clock.h"
#include "source/owners/claims.h"
#include "source/owners/inspection.h"
#include "target/waits/mutex.h"

/* In a longer time, an owner may well have let go and taken the thing again. */
#define LONGEST_GAP (200 * PV_MICROSECOND)

static struct pv_wait_owner find_gil_holder(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    PV_EACH (thread, &waiter->target->threads.list) {
        const struct pv_tracked_thread *tracked = (*thread)->attachment;
        if (!tracked || !tracked->was_attached || (*thread)->activity == PV_ACTIVITY_ENDED)
            continue;
        const struct pv_inspection *now = pv_inspection_get(pass, waiter->target, *thread);
        if (!now || !now->is_read || now->held_gil != waiter->state->wait.gil)
            continue;
        struct pv_wait_owner owner = pv_owner_thread(waiter->target, *thread);
        owner.serial = now->serial;
        return owner;
    }
    return (struct pv_wait_owner){0};
}

static struct pv_wait_owner read_record(const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    const struct pv_threads *threads = &waiter->target->threads;
    struct pv_runtime_owner found = {0};
    pv_inner_tid tid;
    if (wait->class == PV_WAIT_IN_RUNTIME)
        found = wait->runtime->kind->owners->read_owner(wait->runtime, &wait->in_runtime);
    else if (pv_mutex_read(threads->process, &wait->request, &tid))
        found.thread = pv_threads_find_inner(threads, tid);
    if (!found.thread || found.thread->activity == PV_ACTIVITY_ENDED)
        return (struct pv_wait_owner){.has_ended = found.has_ended};
    return pv_owner_thread(waiter->target, pv_threads_find(threads, found.thread->tid));
}

/* Only the owner can give it up, which it has not done if it has slept ever since. */
static struct pv_thread *recall_record(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    struct pv_thread *thread = pv_threads_find(&waiter->target->threads, wait->known_owner);
    const struct pv_inspection *last =
        thread ? &pv_pass_state(waiter->target, thread)->inspection : NULL;
    return last && last->serial == wait->known_serial &&
                   pv_inspection_is_current(pass, thread, last)
               ? thread
               : NULL;
}

/* Finds a stack of the owner in which it had the thing: one that shows as much, one in which it
 * sleeps while the record is read, or one that is read between two readings of the record. */
static void match_stack(struct pv_pass *pass, const struct pv_waiter *waiter,
                        struct pv_wait_owner *owner)
{
    const struct pv_inspection *seen = pv_inspection_get(pass, owner->target, owner->thread);
    owner->serial = PV_NO_SERIAL;
    if (!seen || !seen->is_read)
        return;
    const struct pv_holding *holding = pv_claims_find_holding(seen, waiter->state->wait.key);
    if (holding)
        owner->taken_at = holding->taken_at;
    if (holding || waiter->state->wait.in_runtime.evidence == PV_EVIDENCE_ITSELF ||
        (seen->is_asleep && read_record(waiter).thread == owner->thread &&
         pv_sleep_lasts(&owner->target->threads, owner->thread, &seen->sleep))) {
        owner->serial = seen->serial;
        return;
    }
    if (pass->is_thorough)
        return;
    int64_t began = pv_clock_now();
    if (read_record(waiter).thread == owner->thread &&
        pv_inspection_renew(pass, owner->target, owner->thread) &&
        read_record(waiter).thread == owner->thread && pv_clock_now() - began < LONGEST_GAP)
        owner->serial = seen->serial;
}

static struct pv_wait_owner find_recorded(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    struct pv_thread_wait *wait = &waiter->state->wait;
    struct pv_thread *known = recall_record(pass, waiter);
    struct pv_wait_owner owner = pv_owner_thread(waiter->target, known);
    owner.serial = wait->known_serial;
    if (known || !pv_pass_spend(pass, 1))
        return owner;
    owner = read_record(waiter);
    if (owner.thread) {
        match_stack(pass, waiter, &owner);
        wait->known_owner = owner.thread->tid;
        wait->known_serial = owner.serial;
    }
    return owner;
}

static struct pv_wait_owner find(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    if (wait->class == PV_WAIT_FOR_GIL)
        return find_gil_holder(pass, waiter);
    if (wait->class == PV_WAIT_FOR_MUTEX || wait->in_runtime.evidence == PV_EVIDENCE_RECORD ||
        wait->in_runtime.evidence == PV_EVIDENCE_ITSELF)
        return find_recorded(pass, waiter);
    return pv_claims_find_owner(pass, waiter);
}

/* A child of a bare fork() believes that it has the shared locks that its parent had. And a thread
 * may take such a lock twice on purpose, to wait until another process releases it. */
static bool is_credible(const struct pv_pass *pass, const struct pv_waiter *waiter,
                        const struct pv_wait_owner *owner)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    bool is_shared = wait->in_runtime.evidence == PV_EVIDENCE_SHARED;
    if (is_shared && owner->target == waiter->target &&
        (waiter->target->process->core ||
         (waiter->target->process->forked_without_exec &&
          !pv_map_find(pass->targets, (uint64_t)waiter->thread->stat.parent))))
        return false;
    return owner->thread != waiter->thread ||
           (wait->class != PV_WAIT_FOR_GIL && (!is_shared || owner->taken_at.code) &&
            pv_sleep_lasts(&waiter->target->threads, waiter->thread, &wait->sleep));
}

struct pv_wait_owner pv_thread_owner_find(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    uint64_t *index = pv_map_slot(&pass->owner_indexes, waiter->state->wait.key);
    if (!*index) {
        struct pv_wait_owner found = find(pass, waiter);
        PV_PUSH(&pass->owners, found);
        *index = pass->owners.count;
    }
    const struct pv_wait_owner *owner = &pass->owners.items[*index - 1];
    return is_credible(pass, waiter, owner) ? *owner : (struct pv_wait_owner){0};
}
