#include "source/owners/pass.h"

#include "base/alloc.h"
#include "source/owners/owners.h"
#include "target/waits/semaphores.h"

struct pv_thread_waits *pv_pass_state(struct pv_target *target, struct pv_thread *thread)
{
    struct pv_tracked_thread *tracked = pv_target_track(target, thread);
    if (!tracked->waits)
        tracked->waits = PV_NEW(struct pv_thread_waits);
    return tracked->waits;
}

void pv_owners_forget(struct pv_tracked_thread *tracked)
{
    PV_AUTO_FREE struct pv_thread_waits *state = PV_TAKE(tracked->waits);
    if (!state)
        return;
    PV_ARRAY_RELEASE(&state->inspection.stack.frames);
    PV_ARRAY_RELEASE(&state->inspection.holdings.list);
    pv_text_release(&state->object);
}

uint64_t pv_pass_key(struct pv_pass *pass, struct pv_target *target, pv_address address,
                     bool is_shared)
{
    return is_shared ? pv_semaphore_identity(&pass->semaphores, target->process, address)
                     : pv_hash_pair(target->id, address);
}

struct pv_target *pv_pass_next_target(const struct pv_pass *pass, size_t *position)
{
    for (const struct pv_map_entry *entry; (entry = pv_map_next(pass->targets, position));) {
        struct pv_target *target = (struct pv_target *)(uintptr_t)entry->value;
        if (!target->has_ended)
            return target;
    }
    return NULL;
}

void pv_pass_release(struct pv_pass *pass)
{
    PV_ARRAY_RELEASE(&pass->waiters);
    PV_ARRAY_RELEASE(&pass->claims);
    PV_ARRAY_RELEASE(&pass->owners);
    pv_map_release(&pass->claim_indexes);
    pv_map_release(&pass->listed);
    pv_map_release(&pass->owner_indexes);
    pv_map_release(&pass->semaphores);
    pv_open_files_release(&pass->files);
}
