#include "profile/analysis/shares.h"

#include "base/alloc.h"
#include "profile/model/values.h"

/* Gives each stack its step, and returns their indexes by stack. A caller's id is the lower one. */
static uint32_t *lay_out(struct pv_shares_step *walk, const struct pv_stack *stacks, size_t count)
{
    uint32_t *places = pv_alloc(count, sizeof(*places));
    /* Until a stack has its place, this is how many it leads to. Then it is its next free place. */
    PV_AUTO_FREE uint32_t *room = pv_alloc(count, sizeof(*room));
    for (size_t id = count - 1; id > 0; id--)
        room[stacks[id].caller] += room[id] + 1;
    walk[0] = (struct pv_shares_step){.end = room[0] = 1};
    for (pv_stack_id id = 1; id < count; id++) {
        uint32_t place = places[id] = room[stacks[id].caller];
        walk[place] = (struct pv_shares_step){.stack = id, .end = place + room[id] + 1};
        room[stacks[id].caller] = walk[place].end;
        room[id] = place + 1;
    }
    return places;
}

void pv_shares_init(struct pv_shares *shares, const struct pv_profile *profile)
{
    const struct pv_stack *stacks = profile->stacks.items;
    *shares = (struct pv_shares){0};
    struct pv_shares_step *walk = PV_RESERVE(&shares->walk, profile->stacks.count);
    shares->walk.count = profile->stacks.count;
    PV_AUTO_FREE uint32_t *places = lay_out(walk, stacks, profile->stacks.count);
    PV_EACH (total, &profile->totals) {
        uint64_t amount = pv_values_shown(profile, total);
        walk[places[total->stack]].share.own += amount;
        walk[places[total->stack]].share.total += amount;
    }
    for (size_t id = profile->stacks.count - 1; id > 0; id--)
        if (stacks[id].caller)
            walk[places[stacks[id].caller]].share.total += walk[places[id]].share.total;
}

void pv_shares_release(struct pv_shares *shares)
{
    PV_ARRAY_RELEASE(&shares->walk);
}

void pv_shares_add_up(const struct pv_shares *shares, pv_shares_key *key_of, void *context,
                      struct pv_shares_by_key *result)
{
    /* By key: steps before this one are inside a call that its total has already. */
    PV_AUTO_ARRAY PV_ARRAY(uint32_t) counted_until = {0};
    result->all.count = 0;
    for (size_t i = 0; i < shares->walk.count; i++) {
        const struct pv_shares_step *step = &shares->walk.items[i];
        uint32_t key = step->share.total ? key_of(context, step->stack) : PV_NO_KEY;
        if (key == PV_NO_KEY)
            continue;
        while (counted_until.count <= key) {
            PV_PUSH(&result->all, (struct pv_share){0});
            PV_PUSH(&counted_until, 0);
        }
        result->all.items[key].own += step->share.own;
        if (i >= counted_until.items[key]) {
            result->all.items[key].total += step->share.total;
            counted_until.items[key] = step->end;
        }
    }
}

void pv_shares_by_key_release(struct pv_shares_by_key *result)
{
    PV_ARRAY_RELEASE(&result->all);
}
