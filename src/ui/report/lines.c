/* The source of the busiest functions, with the samples of each line. */
#include <inttypes.h>

#include "base/alloc.h"
#include "profile/analysis/subtotals.h"
#include "ui/report/listing.h"
#include "ui/report/table.h"

enum {
    CONTEXT = 2 /* lines without samples that are shown on each side of one that has some */
};

static const char *const origin_notes[] = {
    [PV_LISTING_NONE] = "The profile holds no source of this file, and none was found here.",
    [PV_LISTING_LOCAL] = "This text is from the file as it is now.",
};

struct printer {
    struct pv_report_table *table;
    struct pv_functions functions;
    struct pv_subtotals subtotals;
    struct pv_listing listing;
    struct pv_text line;
};

static void printer_release(struct printer *printer)
{
    pv_functions_release(&printer->functions);
    pv_subtotals_release(&printer->subtotals);
    pv_listing_release(&printer->listing);
    pv_text_release(&printer->line);
}

static const struct pv_frame *leaf_of(const struct pv_profile *profile, pv_stack_id stack)
{
    return pv_profile_frame(profile, profile->stacks.items[stack].frame);
}

struct candidate {
    struct pv_function function;
    uint64_t weight;
    size_t place;
};

static int by_weight(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return PV_COMPARE(b->weight, a->weight) ?: PV_COMPARE(a->place, b->place);
}

/* Whether the frame is on the line of another function, which is charged for it. */
static bool is_inside(const struct pv_blame *blame, pv_frame_id frame, pv_frame_id charged)
{
    return blame->frames.items[frame].line == blame->frames.items[charged].line &&
           pv_profile_frame(blame->profile, frame)->name !=
               pv_profile_frame(blame->profile, charged)->name;
}

/* Gives each sampled function that has a line of its own the weight 0. */
static void find_candidates(struct printer *printer, struct pv_map *weights)
{
    const struct pv_profile *profile = printer->table->profile;
    const struct pv_blame *blame = &printer->table->hot->blame;
    PV_AUTO_FREE bool *is_done = pv_alloc(blame->frames.count, sizeof(bool));
    PV_EACH (step, &printer->functions.shares.walk) {
        pv_frame_id id = profile->stacks.items[step->stack].frame;
        if (!step->stack || !step->share.total || is_done[id] ||
            is_inside(blame, id, blame->charged.items[step->stack]))
            continue;
        is_done[id] = true;
        const struct pv_frame *frame = pv_profile_frame(profile, id);
        if (frame->line > 0 && frame->file)
            pv_map_slot(weights, pv_captions_of_frame(&printer->functions.captions, id));
    }
}

/* By the sum of a function's hottest lines. A lambda on a line of its caller is not listed. */
static void rank(struct printer *printer)
{
    const struct pv_report_table *table = printer->table;
    struct pv_functions *functions = &printer->functions;
    PV_AUTO(pv_map) weights = {0};
    find_candidates(printer, &weights);
    PV_EACH (line, &table->hot->parts[table->part].ranked) {
        uint64_t *weight =
            pv_map_find(&weights, pv_captions_of_frame(&functions->captions, line->frame));
        if (weight)
            *weight += line->amount;
    }

    PV_AUTO_ARRAY PV_ARRAY(struct candidate) candidates = {0};
    PV_EACH (function, &functions->ranked) {
        const uint64_t *weight = pv_map_find(&weights, function->caption);
        if (!weight)
            continue;
        struct candidate candidate = {*function, *weight, candidates.count};
        if (printer->table->options->by_total)
            candidate.weight = function->total;
        PV_PUSH(&candidates, candidate);
    }
    PV_SORT(&candidates, by_weight);
    functions->ranked.count = 0;
    PV_EACH (candidate, &candidates)
        PV_PUSH(&functions->ranked, candidate->function);
}

static void print_note(struct pv_report_table *table, const char *note)
{
    pv_report_table_figures(table, (struct pv_share){0}, PV_ORIGIN_MARKER);
    pv_row_printer_printf(&table->rows, PV_SGR_FAINT, "%s", note);
    pv_row_printer_end_row(&table->rows);
}

static void print_line(struct printer *printer, int64_t number, struct pv_share share,
                       enum pv_origin origin)
{
    struct pv_row_printer *rows = &printer->table->rows;
    pv_text_cut(&printer->line, 0);
    pv_listing_line(&printer->listing, number, &printer->line);
    pv_report_table_figures(printer->table, share, origin);
    if (number > 0)
        pv_row_printer_printf(rows, PV_SGR_FAINT, "%5" PRId64 "  ", number);
    else
        pv_row_printer_printf(rows, PV_SGR_FAINT, "%5s  ", "?");
    pv_row_printer_printf(rows, share.total ? PV_SGR_PLAIN : PV_SGR_FAINT, "%s",
                          pv_text_string(&printer->line));
    pv_row_printer_end_row(rows);
}

/* Shows both ends of the lines from `first` up to, but without, `end`. */
static void print_gap(struct printer *printer, int64_t first, int64_t end)
{
    end = PV_MIN(end, (int64_t)printer->listing.lines.count + 1);
    for (int64_t number = first; number < end; number++) {
        if (number == first + CONTEXT && end - first > 2 * CONTEXT + 1) {
            print_note(printer->table, "  ...");
            number = end - CONTEXT;
        }
        print_line(printer, number, (struct pv_share){0}, PV_ORIGIN_MARKER);
    }
}

/* Its subtotals start at `*next`, which is moved past them. */
static void print_function(struct printer *printer, size_t place, size_t *next)
{
    struct pv_report_table *table = printer->table;
    const struct pv_function *function = &printer->functions.ranked.items[place];
    const struct pv_caption *caption =
        pv_captions_get(&printer->functions.captions, function->caption);
    pv_report_table_figures(table, (struct pv_share){function->own, function->total},
                            caption->origin);
    pv_report_table_caption(table, caption);

    int64_t unshown = 0; /* the first line that is, once that is known */
    for (;
         *next < printer->subtotals.all.count && printer->subtotals.all.items[*next].rank == place;
         ++*next) {
        const struct pv_subtotal *subtotal = &printer->subtotals.all.items[*next];
        const struct pv_frame *frame = leaf_of(table->profile, subtotal->stack);
        pv_listing_load(&printer->listing, table->profile, frame->file);
        if (frame->line > 0) {
            int64_t top = frame->first_line > 0 ? frame->first_line : frame->line - CONTEXT;
            print_gap(printer, unshown ?: PV_MAX(top, 1), frame->line);
            unshown = (int64_t)frame->line + 1;
        }
        print_line(printer, frame->line, subtotal->share, caption->origin);
    }
    if (origin_notes[printer->listing.origin])
        print_note(table, origin_notes[printer->listing.origin]);
}

void pv_report_lines(struct pv_report_table *table)
{
    PV_AUTO(printer) printer = {.table = table};
    /* Files of one short name must stay apart, as their lines differ. */
    struct pv_view by_function = {.lines = PV_LINES_FUNCTION, .full_filenames = true};
    pv_functions_init(&printer.functions, table->profile, &by_function);
    rank(&printer);
    size_t count = printer.functions.ranked.count;
    if (count == 0) {
        pv_row_printer_say(&table->rows, PV_SGR_PLAIN,
                           "No frame has a line number; try --view flat.");
        return;
    }
    pv_subtotals_by_line(&printer.subtotals, &printer.functions, table->limit);

    pv_report_table_heading(table, "function, and its lines");
    for (size_t i = 0, next = 0; i < PV_MIN(count, table->limit); i++) {
        if (i > 0)
            pv_row_printer_end_row(&table->rows);
        print_function(&printer, i, &next);
    }
    pv_report_table_footing(table, count, "functions with lines");
}
