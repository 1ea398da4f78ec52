/* The call tree from its roots down: the calls with the most samples, the largest first. */
#include "profile/analysis/tree.h"

#include "base/alloc.h"
#include "profile/model/heap.h"
#include "ui/report/table.h"

enum {
    MOST_LEVELS = 100, /* of indentation; without a limit, deep recursion takes quadratic room */
    LEAST_NAME = 36,   /* columns that indentation leaves */
};

struct branch {
    const struct pv_node *node;
    bool is_last; /* among the siblings that are shown */
};

struct printer {
    struct pv_report_table *table;
    struct pv_captions captions;
    struct pv_tree tree;
    bool *is_shown;                  /* by node */
    PV_ARRAY(struct branch) pending; /* the next one is last */
    PV_ARRAY(bool) has_ended;        /* by depth, along the path to the row at hand */
};

static void printer_release(struct printer *printer)
{
    pv_captions_release(&printer->captions);
    pv_tree_release(&printer->tree);
    free(printer->is_shown);
    PV_ARRAY_RELEASE(&printer->pending);
    PV_ARRAY_RELEASE(&printer->has_ended);
}

/* A caller never follows its callee: it has as many samples, and lies before it. */
static int smallest_first(const void *left, const void *right)
{
    const struct pv_node *a = ((const struct branch *)left)->node;
    const struct pv_node *b = ((const struct branch *)right)->node;
    return PV_COMPARE(a->total, b->total) ?: PV_COMPARE(b, a);
}

static void choose_nodes(struct printer *printer)
{
    const struct pv_node *nodes = printer->tree.nodes.items;
    PV_AUTO_ARRAY PV_ARRAY(struct branch) all = {0};
    for (size_t i = 1; i < printer->tree.nodes.count; i++)
        PV_PUSH(&all, (struct branch){.node = &nodes[i]});
    PV_SORT(&all, smallest_first);
    printer->is_shown = pv_alloc(printer->tree.nodes.count, sizeof(bool));
    for (size_t i = all.count - PV_MIN(all.count, printer->table->limit); i < all.count; i++)
        printer->is_shown[all.items[i].node - nodes] = true;
}

static void queue_callees(struct printer *printer, const struct pv_node *caller)
{
    const struct pv_node *nodes = printer->tree.nodes.items;
    size_t first = printer->pending.count;
    for (size_t i = (size_t)(caller - nodes) + 1; i < caller->end; i = nodes[i].end)
        if (printer->is_shown[i])
            PV_PUSH(&printer->pending, (struct branch){.node = &nodes[i]});
    if (printer->pending.count == first)
        return;
    struct branch *callees = &printer->pending.items[first];
    pv_array_sort(callees, printer->pending.count - first, sizeof(*callees), smallest_first);
    callees->is_last = true;
}

/* Indentation that would leave no room starts again at the left, after the number of levels that
 * it stands for. */
static void indent(struct printer *printer, uint32_t depth)
{
    struct pv_row_printer *rows = &printer->table->rows;
    size_t room = pv_row_printer_room(rows);
    size_t levels = PV_MIN(PV_MAX(room, LEAST_NAME + 8UL) - LEAST_NAME, 2UL * MOST_LEVELS) / 2;
    size_t skipped = depth < 2 ? 0 : (depth - 2) / levels * levels;
    if (skipped)
        pv_row_printer_printf(rows, PV_SGR_FAINT, "+%-3zu", skipped);
    for (size_t level = skipped + 2; level <= depth; level++) {
        static const char *const guides[2][2] = {{"│ ", "  "}, {"├ ", "└ "}};
        const char *guide = guides[level == depth][printer->has_ended.items[level]];
        pv_row_printer_printf(rows, PV_SGR_FAINT, "%s", rows->can_draw ? guide : "  ");
    }
}

static void print_branch(struct printer *printer, struct branch branch)
{
    const struct pv_node *node = branch.node;
    const struct pv_caption *caption = pv_captions_get(&printer->captions, node->caption);
    PV_RESERVE(&printer->has_ended, node->depth + 1UL)[node->depth] = branch.is_last;
    pv_report_table_figures(printer->table, (struct pv_share){node->own, node->total},
                            caption->origin);
    indent(printer, node->depth);
    pv_report_table_caption(printer->table, caption);
}

void pv_report_tree(struct pv_report_table *table)
{
    PV_AUTO(printer) printer = {.table = table};
    pv_captions_init(&printer.captions, table->profile, &table->view, PV_ESCAPE_TERMINAL);
    pv_tree_build(&printer.tree, &printer.captions, PV_ANY_DEPTH);
    choose_nodes(&printer);

    const char *rows = pv_heap_is_shown(table->profile) ? "holders" : "calls";
    pv_report_table_heading(table, rows);
    queue_callees(&printer, printer.tree.nodes.items);
    while (printer.pending.count) {
        struct branch branch = printer.pending.items[--printer.pending.count];
        print_branch(&printer, branch);
        queue_callees(&printer, branch.node);
    }
    pv_report_table_footing(table, printer.tree.nodes.count - 1, rows);
}
