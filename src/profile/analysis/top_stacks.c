#include "profile/analysis/top_stacks.h"

#include <string.h>

static uint64_t weight_of(const struct pv_total *total, enum pv_blame blame)
{
    if (blame == PV_BLAME_GROWTH)
        return total->growth;
    return total->state & PV_SAMPLE_BLOCKS_OTHERS ? total->count : 0;
}

static pv_stack_id up_to_python(const struct pv_profile *profile, pv_stack_id whole)
{
    for (pv_stack_id stack = whole; stack; stack = profile->stacks.items[stack].caller)
        if (pv_profile_frame(profile, profile->stacks.items[stack].frame)->kind == PV_FRAME_PYTHON)
            return stack;
    return whole;
}

static int by_rank(const void *left, const void *right)
{
    const struct pv_culprit *a = left, *b = right;
    return PV_COMPARE(b->weight, a->weight)
               ?: PV_COMPARE(a->depth, b->depth)
                      ?: memcmp(a->path, b->path, a->depth * sizeof(*a->path));
}

static void add(struct pv_culprits *culprits, const struct pv_path *path, uint64_t weight)
{
    size_t depth = path->labels.count;
    uint32_t id = pv_intern_add(&culprits->paths, path->labels.items, depth * sizeof(pv_label_id));
    if (id == culprits->ranked.count)
        PV_PUSH(&culprits->ranked,
                (struct pv_culprit){pv_intern_bytes(&culprits->paths, id), depth, 0});
    culprits->ranked.items[id].weight += weight;
    culprits->weight += weight;
}

void pv_culprits_init(struct pv_culprits *culprits, struct pv_labels *labels, enum pv_blame blame)
{
    *culprits = (struct pv_culprits){0};
    const struct pv_profile *profile = labels->profile;
    PV_AUTO(pv_path) path = {0};
    PV_EACH (total, &profile->totals) {
        uint64_t weight = weight_of(total, blame);
        if (!weight || !total->stack)
            continue;
        pv_labels_trace(labels, total->thread, up_to_python(profile, total->stack), &path);
        add(culprits, &path, weight);
    }
    PV_SORT(&culprits->ranked, by_rank);
}

void pv_culprits_release(struct pv_culprits *culprits)
{
    PV_ARRAY_RELEASE(&culprits->ranked);
    pv_intern_release(&culprits->paths);
}
