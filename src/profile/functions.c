#include "profile/functions.h"

#include <string.h>

#include "base/alloc.h"

static int by_rank(const void *left, const void *right)
{
    const struct pv_function *a = left, *b = right;
    if (a->own != b->own)
        return PV_COMPARE(b->own, a->own);
    return a->total != b->total ? PV_COMPARE(b->total, a->total) : strcmp(a->text, b->text);
}

struct pv_label_counts *pv_functions_count(const struct pv_tree *tree,
                                           const struct pv_labels *labels)
{
    struct pv_label_counts *tallies = pv_alloc(labels->all.count, sizeof(*tallies));
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct pv_node *node = &tree->nodes.items[i];
        struct pv_label_counts *tally = &tallies[node->label];
        tally->own += node->own;
        if (i >= tally->counted_until) {
            tally->total += node->total;
            tally->counted_until = node->end;
        }
    }
    return tallies;
}

void pv_functions_init(struct pv_functions *functions, const struct pv_profile *profile,
                       const struct pv_view *view)
{
    struct pv_view by_function = {
        .lines = view->lines == PV_LINES_NONE ? PV_LINES_NONE : PV_LINES_FUNCTION,
        .full_filenames = view->full_filenames,
    };
    *functions = (struct pv_functions){0};
    struct pv_labels *labels = &functions->labels;
    pv_labels_init(labels, profile, &by_function, PV_ESCAPE_TERMINAL);
    PV_AUTO(pv_tree) tree = {0};
    pv_tree_build(&tree, labels, PV_ANY_DEPTH);

    PV_AUTO_FREE struct pv_label_counts *tallies = pv_functions_count(&tree, labels);
    for (pv_label_id id = 0; id < labels->all.count; id++) {
        const char *text = pv_labels_get(labels, id)->text;
        if (tallies[id].total)
            PV_PUSH(&functions->ranked,
                    (struct pv_function){text, tallies[id].own, tallies[id].total});
    }
    PV_SORT(&functions->ranked, by_rank);
}

void pv_functions_release(struct pv_functions *functions)
{
    PV_ARRAY_RELEASE(&functions->ranked);
    pv_labels_release(&functions->labels);
}
