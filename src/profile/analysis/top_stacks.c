#include "profile/analysis/top_stacks.h"

#include <string.h>

#include "profile/model/values.h"

enum {
    WIDTH = 87 /* bytes; with a figure before them, they fit a line of 100 */
};

static pv_stack_id up_to_language(const struct pv_profile *profile, pv_stack_id whole)
{
    for (pv_stack_id stack = whole; stack; stack = profile->stacks.items[stack].caller)
        if (pv_frame_kind_is_language(
                pv_profile_frame(profile, profile->stacks.items[stack].frame)->kind))
            return stack;
    return whole;
}

static int by_rank(const void *left, const void *right)
{
    const struct pv_top_stack *a = left, *b = right;
    return PV_COMPARE(b->weight, a->weight)
               ?: PV_COMPARE(a->depth, b->depth)
                      ?: memcmp(a->path, b->path, a->depth * sizeof(*a->path));
}

/* How many captions at the leaf end are shown. */
static size_t fitting_depth(const struct pv_captions *captions, const struct pv_path *path)
{
    size_t count = path->captions.count, width = 0;
    for (size_t depth = 0; depth < count; depth++) {
        width += strlen(PV_TOP_STACK_SEPARATOR) +
                 strlen(pv_captions_get(captions, path->captions.items[count - 1 - depth])->text);
        if (width > WIDTH && depth)
            return depth;
    }
    return count;
}

static void add(struct pv_top_stacks *top_stacks, const struct pv_captions *captions,
                const struct pv_path *path, uint64_t weight, uint64_t variance)
{
    size_t depth = fitting_depth(captions, path);
    uint32_t id =
        pv_intern_add(&top_stacks->paths, path->captions.items + path->captions.count - depth,
                      depth * sizeof(pv_caption_id));
    if (id == top_stacks->ranked.count)
        PV_PUSH(&top_stacks->ranked,
                (struct pv_top_stack){pv_intern_bytes(&top_stacks->paths, id), .depth = depth});
    top_stacks->ranked.items[id].weight += weight;
    top_stacks->ranked.items[id].variance += variance;
    top_stacks->weight += weight;
}

static void rank(struct pv_top_stacks *top_stacks, struct pv_captions *captions, pv_value_id value,
                 pv_value_id variance, uint16_t state)
{
    *top_stacks = (struct pv_top_stacks){0};
    const struct pv_profile *profile = captions->profile;
    PV_AUTO(pv_path) path = {0};
    PV_EACH (total, &profile->totals) {
        uint64_t weight = pv_values_of_total(profile, total, value);
        if (!weight || !total->stack || (total->state & state) != state)
            continue;
        pv_captions_trace(captions, total->thread, up_to_language(profile, total->stack), &path);
        add(top_stacks, captions, &path, weight,
            variance == PV_VALUE_SAMPLES ? 0 : pv_values_of_total(profile, total, variance));
    }
    PV_SORT(&top_stacks->ranked, by_rank);
}

void pv_top_stacks_init(struct pv_top_stacks *top_stacks, struct pv_captions *captions,
                        pv_value_id value, uint16_t state)
{
    rank(top_stacks, captions, value, PV_VALUE_SAMPLES, state);
}

void pv_top_stacks_init_estimated(struct pv_top_stacks *top_stacks, struct pv_captions *captions,
                                  pv_value_id value, pv_value_id variance)
{
    rank(top_stacks, captions, value, variance, 0);
}

void pv_top_stacks_describe(const struct pv_captions *captions, const struct pv_top_stack *stack,
                            struct pv_text *text)
{
    for (size_t i = stack->depth; i-- > 0;)
        pv_text_printf(text, "%s%s", i + 1 < stack->depth ? PV_TOP_STACK_SEPARATOR : "",
                       pv_captions_get(captions, stack->path[i])->text);
}

void pv_top_stacks_release(struct pv_top_stacks *top_stacks)
{
    PV_ARRAY_RELEASE(&top_stacks->ranked);
    pv_intern_release(&top_stacks->paths);
}
