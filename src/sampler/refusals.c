#include "sampler/refusals.h"

#include "base/log.h"
#include "sampler/descendants.h"

bool pv_refusals_has(const struct pv_refusals *refusals, pid_t pid)
{
    const uint64_t *round = pv_map_find(&refusals->rounds, (uint64_t)pid);
    return round && *round == refusals->round;
}

/* Returns whether it is new. */
static bool add(struct pv_refusals *refusals, pid_t pid)
{
    bool is_new = !pv_map_find(&refusals->rounds, (uint64_t)pid);
    *pv_map_slot(&refusals->rounds, (uint64_t)pid) = refusals->round;
    return is_new;
}

static void tell(const struct pv_error *cause, bool *has_told)
{
    if (!*has_told)
        pv_log_note("leaving out a child, and any others like it: %s%s%s", cause->message,
                    cause->remedy ? "; " : "", cause->remedy ?: "");
    *has_told = true;
}

void pv_refusals_add_denied(struct pv_refusals *refusals, pid_t pid, const struct pv_error *cause)
{
    add(refusals, pid);
    tell(cause, &refusals->has_told_denial);
}

void pv_refusals_add_crowded_out(struct pv_refusals *refusals, pid_t pid,
                                 const struct pv_error *cause, struct pv_run *run)
{
    PV_AUTO_ARRAY pv_pids lost = {0};
    pv_descendants_list((struct pv_descendant_search){.ancestor = pid}, &lost);
    PV_PUSH(&lost, pid);
    PV_EACH (each, &lost)
        run->losses[PV_LOSS_NO_DESCRIPTOR] += add(refusals, *each);
    tell(cause, &refusals->has_told_shortage);
}

void pv_refusals_age(struct pv_refusals *refusals)
{
    struct pv_map kept = {0};
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&refusals->rounds, &position));)
        if (entry->value == refusals->round)
            *pv_map_slot(&kept, entry->key) = entry->value;
    pv_map_release(&refusals->rounds);
    refusals->rounds = kept;
    refusals->round++;
}

void pv_refusals_release(struct pv_refusals *refusals)
{
    pv_map_release(&refusals->rounds);
}
