/* Collapsed stacks: one line for each, "root;...;leaf COUNT", sorted. */
#include <inttypes.h>

#include "base/alloc.h"
#include "format/table.h"
#include "profile/analysis/tree.h"

void pv_raw_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(pv_captions) captions = {0};
    pv_captions_init(&captions, profile, view, PV_ESCAPE_COLLAPSED);
    PV_AUTO(pv_tree) tree = {0};
    pv_tree_build(&tree, &captions, PV_ANY_DEPTH);

    PV_AUTO(pv_text) line = {0};
    PV_AUTO_FREE size_t *length_at_depth = pv_alloc(tree.nodes.count, sizeof(size_t));
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct pv_node *node = &tree.nodes.items[i];
        pv_text_cut(&line, length_at_depth[node->depth - 1]);
        if (node->depth > 1)
            pv_text_add(&line, ";");
        const char *text = pv_captions_get(&captions, node->caption)->text;
        /* A reader would take the line for a comment, or trim it. */
        if (node->depth == 1 && (*text == '#' || *text == ' '))
            pv_text_printf(&line, "\\x%02x", *text++);
        pv_text_add(&line, text);
        length_at_depth[node->depth] = pv_text_length(&line);
        if (node->own)
            fprintf(out, "%s %" PRIu64 "\n", pv_text_string(&line), node->own);
    }
}
