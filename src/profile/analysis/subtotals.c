#include "profile/analysis/subtotals.h"

#include "base/alloc.h"

struct divider {
    struct pv_subtotals *subtotals;
    struct pv_functions *functions;
    struct pv_captions *callers; /* NULL to divide by line */
    uint32_t *ranks;             /* by caption: 1 + its rank, or 0 if it is not wanted */
    struct pv_map keys;          /* by rank and detail: 1 + the subtotal's index */
};

static void divider_release(struct divider *divider)
{
    free(divider->ranks);
    pv_map_release(&divider->keys);
}

static uint32_t detail_of(const struct divider *divider, pv_stack_id stack)
{
    const struct pv_profile *profile = divider->functions->captions.profile;
    struct pv_stack top = profile->stacks.items[stack];
    if (!divider->callers)
        return (uint32_t)pv_profile_frame(profile, top.frame)->line;
    if (!top.caller)
        return PV_NO_KEY;
    return pv_captions_of_frame(divider->callers, profile->stacks.items[top.caller].frame);
}

static uint32_t key_of(void *context, pv_stack_id stack)
{
    struct divider *divider = context;
    uint32_t rank = stack ? divider->ranks[pv_functions_caption(divider->functions, stack)] : 0;
    if (!rank)
        return PV_NO_KEY;
    uint32_t detail = detail_of(divider, stack);
    uint64_t *key = pv_map_slot(&divider->keys, pv_map_pair(rank, detail));
    if (!*key) {
        PV_PUSH(&divider->subtotals->all,
                (struct pv_subtotal){.rank = rank - 1, .stack = stack, .order = (int32_t)detail});
        *key = divider->subtotals->all.count;
    }
    return (uint32_t)*key - 1;
}

static int by_rank(const void *left, const void *right)
{
    const struct pv_subtotal *a = left, *b = right;
    return PV_COMPARE(a->rank, b->rank)
               ?: PV_COMPARE(a->order, b->order) ?: PV_COMPARE(a->stack, b->stack);
}

static void divide(struct pv_subtotals *subtotals, struct pv_functions *functions, size_t count,
                   struct pv_captions *callers)
{
    *subtotals = (struct pv_subtotals){0};
    PV_AUTO(divider) divider = {.subtotals = subtotals, .functions = functions, .callers = callers};
    divider.ranks = pv_alloc(functions->captions.all.count, sizeof(*divider.ranks));
    for (uint32_t i = 0; i < PV_MIN(count, functions->ranked.count); i++)
        divider.ranks[functions->ranked.items[i].caption] = i + 1;
    PV_AUTO(pv_shares_by_key) sums = {0};
    pv_shares_add_up(&functions->shares, key_of, &divider, &sums);
    PV_EACH (subtotal, &subtotals->all) {
        subtotal->share = sums.all.items[subtotal - subtotals->all.items];
        if (callers)
            subtotal->order = -(int64_t)subtotal->share.total;
    }
    PV_SORT(&subtotals->all, by_rank);
}

void pv_subtotals_by_caller(struct pv_subtotals *subtotals, struct pv_functions *functions,
                            size_t count, struct pv_captions *callers)
{
    divide(subtotals, functions, count, callers);
}

void pv_subtotals_by_line(struct pv_subtotals *subtotals, struct pv_functions *functions,
                          size_t count)
{
    divide(subtotals, functions, count, NULL);
}

void pv_subtotals_release(struct pv_subtotals *subtotals)
{
    PV_ARRAY_RELEASE(&subtotals->all);
}
