#include "source/owners/claims.h"

#include "source/owners/inspection.h"

static struct pv_claim *claim_on(struct pv_pass *pass, uint64_t key)
{
    uint64_t *index = pv_map_slot(&pass->claim_indexes, key);
    if (!*index) {
        PV_PUSH(&pass->claims, (struct pv_claim){0});
        *index = pass->claims.count;
    }
    return &pass->claims.items[*index - 1];
}

static void add_claimant(struct pv_claim *claim, struct pv_wait_owner owner)
{
    if (!claim->owner.thread)
        claim->owner = owner;
    claim->is_contested |= claim->owner.thread != owner.thread;
    if (!claim->owner.taken_at.code)
        claim->owner.taken_at = owner.taken_at;
}

const struct pv_holding *pv_claims_find_holding(const struct pv_inspection *inspection,
                                                uint64_t key)
{
    PV_EACH (holding, &inspection->holdings.list)
        if (holding->key == key && !holding->is_doubt)
            return holding;
    return NULL;
}

static void add_thread(struct pv_pass *pass, struct pv_target *target, struct pv_thread *thread,
                       const struct pv_inspection *inspection)
{
    const struct pv_thread_wait *wait = &pv_pass_state(target, thread)->wait;
    PV_EACH (holding, &inspection->holdings.list) {
        struct pv_wait_owner owner = pv_owner_thread(target, thread);
        owner.taken_at = holding->taken_at;
        owner.serial = inspection->serial;
        if (!holding->is_doubt)
            add_claimant(claim_on(pass, holding->key), owner);
        else if (!(wait->class == PV_WAIT_IN_RUNTIME && wait->key == holding->key) &&
                 !pv_claims_find_holding(inspection, holding->key))
            claim_on(pass, holding->key)->is_contested = true;
    }
}

static bool add_threads(struct pv_pass *pass, struct pv_target *target)
{
    PV_EACH (thread, &target->threads.list) {
        const struct pv_tracked_thread *tracked = (*thread)->attachment;
        if ((*thread)->activity == PV_ACTIVITY_ENDED ||
            (!pass->is_thorough && tracked && tracked->was_outside))
            continue;
        const struct pv_inspection *inspection = pv_inspection_get(pass, target, *thread);
        if (!inspection)
            return false;
        if (inspection->is_read && inspection->holdings.list.count)
            add_thread(pass, target, *thread, inspection);
    }
    return true;
}

/* False if the pass cannot afford all of its threads. */
static bool add_target(struct pv_pass *pass, struct pv_target *target)
{
    const uint64_t *is_whole = pv_map_find(&pass->listed, target->id);
    if (is_whole)
        return *is_whole;
    bool is_added = !pv_target_interpreter(target) || add_threads(pass, target);
    *pv_map_slot(&pass->listed, target->id) = is_added;
    return is_added;
}

/* A fork has the lock at the same address, whether or not a frame leads to it. */
static bool add_record(struct pv_pass *pass, struct pv_target *target,
                       const struct pv_thread_wait *wait)
{
    struct pv_runtime *runtime = pv_target_interpreter(target);
    if (!runtime || runtime->kind != wait->runtime->kind)
        return true;
    if (!pv_pass_spend(pass, 1))
        return false;
    struct pv_runtime_owner found = runtime->kind->owners->read_owner(runtime, &wait->in_runtime);
    if ((!found.thread && !found.is_doubtful) ||
        pv_pass_key(pass, target, wait->in_runtime.key, true) != wait->key)
        return true;
    struct pv_claim *claim = claim_on(pass, wait->key);
    claim->is_contested |= found.is_doubtful;
    if (found.thread)
        add_claimant(claim,
                     pv_owner_thread(target, pv_threads_find(&target->threads, found.thread->tid)));
    return true;
}

static bool add_all(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    if (wait->in_runtime.evidence != PV_EVIDENCE_SHARED)
        return add_target(pass, waiter->target);
    size_t position = 0;
    for (struct pv_target *target; (target = pv_pass_next_target(pass, &position));)
        if (!add_target(pass, target) || !add_record(pass, target, wait))
            return false;
    return true;
}

/* A child inherits its parent's record of a shared thing. So there a record alone counts only if
 * the fork has cleared it, which the frames of the main thread tell. */
static bool may_be_inherited(struct pv_pass *pass, const struct pv_wait_owner *owner)
{
    struct pv_target *target = owner->target;
    if (!target || owner->taken_at.code || !target->process->forked_without_exec)
        return false;
    struct pv_thread *main = pv_threads_find(&target->threads, target->process->pid);
    const struct pv_inspection *seen = main ? pv_inspection_get(pass, target, main) : NULL;
    return !seen || !seen->is_read || !seen->holdings.has_cleared_records;
}

struct pv_wait_owner pv_claims_find_owner(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    if (!add_all(pass, waiter))
        return (struct pv_wait_owner){0};
    const struct pv_claim *claim = claim_on(pass, waiter->state->wait.key);
    bool is_shared = waiter->state->wait.in_runtime.evidence == PV_EVIDENCE_SHARED;
    return claim->is_contested || (is_shared && may_be_inherited(pass, &claim->owner))
               ? (struct pv_wait_owner){0}
               : claim->owner;
}
