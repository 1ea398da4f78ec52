/* The functions in a list: alone, or each with its callers. */
#include "profile/analysis/subtotals.h"
#include "profile/model/heap.h"
#include "ui/report/table.h"

enum {
    USUAL_CALLERS = 5
};

static void rank(struct pv_report_table *table, struct pv_functions *functions)
{
    pv_functions_init_as_viewed(functions, table->profile, &table->view);
    if (table->options->by_total)
        pv_functions_rank_by_total(functions);
}

static void print_function(struct pv_report_table *table, const struct pv_functions *functions,
                           size_t place)
{
    const struct pv_function *function = &functions->ranked.items[place];
    const struct pv_caption *caption = pv_captions_get(&functions->captions, function->caption);
    pv_report_table_figures(table, (struct pv_share){function->own, function->total},
                            caption->origin);
    pv_report_table_caption(table, caption);
}

static const char *plural_of(const struct pv_report_table *table)
{
    if (pv_heap_is_shown(table->profile))
        return "holders";
    return table->view.lines == PV_LINES_EXACT ? "lines" : "functions";
}

void pv_report_flat(struct pv_report_table *table)
{
    PV_AUTO(pv_functions) functions = {0};
    rank(table, &functions);
    pv_report_table_heading(table, pv_heap_is_shown(table->profile)      ? "holder"
                                   : table->view.lines == PV_LINES_EXACT ? "line"
                                                                         : "function");
    for (size_t i = 0; i < PV_MIN(functions.ranked.count, table->limit); i++)
        print_function(table, &functions, i);
    pv_report_table_footing(table, functions.ranked.count, plural_of(table));
}

static void print_caller(struct pv_report_table *table, struct pv_captions *callers,
                         const struct pv_subtotal *subtotal)
{
    const struct pv_stack *stacks = table->profile->stacks.items;
    pv_stack_id caller = stacks[subtotal->stack].caller;
    pv_caption_id caption = caller ? pv_captions_of_frame(callers, stacks[caller].frame)
                                   : pv_captions_of_name(callers, "[no caller]", PV_ORIGIN_MARKER);
    pv_report_table_figures(table, subtotal->share, PV_ORIGIN_MARKER);
    pv_row_printer_printf(&table->rows, PV_SGR_FAINT, "  %s ", table->rows.can_draw ? "←" : "<-");
    pv_report_table_caption(table, pv_captions_get(callers, caption));
}

/* Prints those of the function at `place`, which start at `*next`, and moves that past them. */
static void print_callers(struct pv_report_table *table, struct pv_captions *callers,
                          const struct pv_subtotals *subtotals, size_t place, size_t *next)
{
    size_t limit = PV_MAX(table->options->limit, (size_t)USUAL_CALLERS), count = 0;
    for (; *next < subtotals->all.count && subtotals->all.items[*next].rank == place; ++*next)
        if (count++ < limit)
            print_caller(table, callers, &subtotals->all.items[*next]);
    if (count <= limit)
        return;
    pv_report_table_figures(table, (struct pv_share){0}, PV_ORIGIN_MARKER);
    pv_row_printer_printf(&table->rows, PV_SGR_FAINT, "  and %zu more", count - limit);
    pv_row_printer_end_row(&table->rows);
}

void pv_report_callers(struct pv_report_table *table)
{
    PV_AUTO(pv_functions) functions = {0};
    rank(table, &functions);
    struct pv_view call_sites = table->view;
    call_sites.lines = call_sites.lines == PV_LINES_NONE ? PV_LINES_NONE : PV_LINES_EXACT;
    PV_AUTO(pv_captions) callers = {0};
    pv_captions_init(&callers, table->profile, &call_sites, PV_ESCAPE_TERMINAL);
    PV_AUTO(pv_subtotals) subtotals = {0};
    pv_subtotals_by_caller(&subtotals, &functions, table->limit, &callers);

    pv_report_table_heading(table, pv_heap_is_shown(table->profile)
                                       ? "holder, and what holds it"
                                       : "function, and where it was called");
    for (size_t i = 0, next = 0; i < PV_MIN(functions.ranked.count, table->limit); i++) {
        if (i > 0)
            pv_row_printer_end_row(&table->rows);
        print_function(table, &functions, i);
        print_callers(table, &callers, &subtotals, i, &next);
    }
    pv_report_table_footing(table, functions.ranked.count, plural_of(table));
}
