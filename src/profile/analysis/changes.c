#include "profile/analysis/changes.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "profile/analysis/noise.h"

struct caption_counts {
    uint64_t own, total;
    uint32_t counted_until; /* nodes before this one are inside a call that is in `total` */
};

/* By caption id. The caller frees them. */
static struct caption_counts *count_captions(const struct pv_tree *tree,
                                             const struct pv_captions *captions)
{
    struct caption_counts *tallies = pv_alloc(captions->all.count, sizeof(*tallies));
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct pv_node *node = &tree->nodes.items[i];
        struct caption_counts *tally = &tallies[node->caption];
        tally->own += node->own;
        if (i >= tally->counted_until) {
            tally->total += node->total;
            tally->counted_until = node->end;
        }
    }
    return tallies;
}

static struct caption_counts *count_side(struct pv_comparison *comparison, enum pv_side side)
{
    PV_AUTO(pv_tree) tree = {0};
    pv_comparison_tree(comparison, side, PV_ANY_DEPTH, &tree);
    return count_captions(&tree, &comparison->captions);
}

int pv_changes_order(const struct pv_function_change *a, const struct pv_function_change *b)
{
    /* Rounded, so that changes which are equal but for their last bit go by name. */
    return PV_COMPARE((float)fabs(b->change.difference), (float)fabs(a->change.difference))
               ?: strcmp(a->text, b->text) ?: PV_COMPARE(a->scope, b->scope);
}

static int largest_first(const void *left, const void *right)
{
    return pv_changes_order(left, right);
}

static void add_function(struct pv_changes *changes, const struct pv_comparison *comparison,
                         const char *text, const struct caption_counts *before,
                         const struct caption_counts *after, double strictness)
{
    const uint64_t counts[PV_SCOPE_COUNT][PV_SIDE_COUNT] = {
        [PV_SCOPE_OWN] = {before->own, after->own},
        [PV_SCOPE_TOTAL] = {before->total, after->total},
    };
    for (int scope = 0; scope < PV_SCOPE_COUNT; scope++) {
        if (!counts[scope][PV_BEFORE] && !counts[scope][PV_AFTER])
            continue;
        struct pv_function_change function = {
            .text = text,
            .scope = scope,
            .is_new = !before->total,
            .is_gone = !after->total,
            .change = pv_comparison_change(comparison, changes->measure, counts[scope], strictness),
        };
        changes->widest_noise = PV_MAX(changes->widest_noise, function.change.noise);
        if (function.change.difference != 0)
            PV_PUSH(&changes->ranked, function);
    }
}

void pv_changes_init(struct pv_changes *changes, struct pv_comparison *comparison,
                     enum pv_measure measure)
{
    *changes = (struct pv_changes){.measure = measure};
    PV_AUTO_FREE struct caption_counts *before = count_side(comparison, PV_BEFORE);
    PV_AUTO_FREE struct caption_counts *after = count_side(comparison, PV_AFTER);
    const struct pv_captions *captions = &comparison->captions;
    size_t function_count = 0;
    for (pv_caption_id id = 0; id < captions->all.count; id++)
        function_count += before[id].total || after[id].total;
    double strictness = pv_noise_strictness(PV_SCOPE_COUNT * function_count + 1);
    for (pv_caption_id id = 0; id < captions->all.count; id++)
        add_function(changes, comparison, pv_captions_get(captions, id)->text, &before[id],
                     &after[id], strictness);
    PV_SORT(&changes->ranked, largest_first);

    const struct pv_comparison_side *a = &comparison->sides[PV_BEFORE],
                                    *b = &comparison->sides[PV_AFTER];
    if (!a->run.rate == !b->run.rate || !pv_comparison_has_noise(comparison))
        changes->whole = pv_comparison_change(comparison, PV_MEASURE_TIME,
                                              (uint64_t[]){a->sum, b->sum}, strictness);
}

void pv_changes_release(struct pv_changes *changes)
{
    PV_ARRAY_RELEASE(&changes->ranked);
}

static enum pv_limit_result check(const struct pv_change *change, double limit)
{
    if (change->difference - change->noise > limit)
        return PV_LIMIT_ABOVE;
    return change->difference > limit ? PV_LIMIT_UNSURE : PV_LIMIT_WITHIN;
}

/* A new wrapper around old code has a large total, though nothing has become slower. */
enum pv_limit_result pv_changes_check_function(const struct pv_function_change *function,
                                               double limit)
{
    bool is_exempt = function->is_new && function->scope == PV_SCOPE_TOTAL;
    return is_exempt ? PV_LIMIT_WITHIN : check(&function->change, limit);
}

enum pv_limit_result pv_changes_check_whole(const struct pv_changes *changes, double limit)
{
    return changes->measure == PV_MEASURE_TIME ? check(&changes->whole, limit) : PV_LIMIT_WITHIN;
}

enum pv_limit_result pv_changes_check(const struct pv_changes *changes, double limit)
{
    enum pv_limit_result worst = pv_changes_check_whole(changes, limit);
    PV_EACH (function, &changes->ranked)
        worst = PV_MAX(worst, pv_changes_check_function(function, limit));
    return worst;
}
