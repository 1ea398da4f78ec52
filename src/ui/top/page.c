#include "ui/top/page.h"

#include <inttypes.h>
#include <limits.h>

#include "profile/model/run.h"
#include "profile/view/process_name.h"
#include "ui/top/table.h"

enum {
    LEAST_ROWS_FOR_FOOTER = 4,
    LEAST_ROWS_FOR_FACTS = 10,
};

static const struct {
    const char *key, *word;
} hints[] = {
    {"q", "quit"},    {"?", "help"},   {"1-4", "sort"}, {"m", "mine"},  {"l", "lines"},
    {"t", "threads"}, {"/", "filter"}, {"p", "pause"},  {"r", "reset"}, {"s", "save"},
};

/* The command comes last, as it is what a narrow window cuts. */
static void add_title(struct pv_page *page, const struct pv_profile *profile)
{
    const char *name = pv_profile_string(profile, profile->run.command);
    if (profile->processes.count) {
        const struct pv_profile_process *first = &profile->processes.items[0];
        const struct pv_profile_process *last = first + profile->processes.count - 1;
        pv_page_printf(page, PV_STYLE_PLAIN, "Process %d%s%s%s: ", first->pid,
                       last->pid == first->pid ? "" : " and subprocesses",
                       last->runtime ? ", " : "", pv_profile_string(profile, last->runtime));
        PV_EACH (process, &profile->processes)
            if (process->pid == first->pid && *pv_process_name(profile, process))
                name = pv_process_name(profile, process);
    }
    pv_page_printf(page, PV_STYLE_ACCENT, "%s", name);
    pv_page_end_line(page, PV_STYLE_PLAIN);
}

static void add_run(struct pv_page *page, const struct pv_tally *tally)
{
    const struct pv_run *run = &tally->runs[PV_PERIOD_ALL];
    pv_page_printf(page, PV_STYLE_STRONG, "%" PRIu64, run->samples);
    pv_page_printf(page, PV_STYLE_PLAIN, " sample%s in %.1f s at ", run->samples == 1 ? "" : "s",
                   pv_run_seconds(run));
    if (!pv_run_kept_rate(run))
        pv_page_printf(page, PV_STYLE_WARNING, "%.0f of ", pv_run_achieved_rate(run));
    pv_page_printf(page, PV_STYLE_PLAIN, "%" PRIu32 " Hz, %s mode, %s engine", run->rate,
                   pv_mode_names[run->mode], pv_profile_string(tally->profile, run->engine));
    pv_page_end_line(page, PV_STYLE_PLAIN);
}

static void add_activity(struct pv_page *page, const struct pv_tally *tally, enum pv_period period)
{
    size_t threads = 0;
    PV_EACH (group, &tally->threads)
        threads += group->samples[period] > 0;
    const uint64_t *figures = tally->all.figures.of[period];
    if (period == PV_PERIOD_ALL)
        pv_page_printf(page, PV_STYLE_PLAIN, "Whole run: GIL ");
    else
        pv_page_printf(page, PV_STYLE_PLAIN, "Last %.1f s: GIL ",
                       pv_run_seconds(&tally->runs[period]));
    pv_page_printf(page, PV_STYLE_STRONG, "%.1f%%",
                   pv_top_percent(tally, period, figures[PV_FIGURE_GIL]));
    pv_page_printf(page, PV_STYLE_PLAIN, ", active ");
    pv_page_printf(page, PV_STYLE_STRONG, "%.1f%%",
                   pv_top_percent(tally, period, figures[PV_FIGURE_ACTIVE]));
    if (period == PV_PERIOD_LATEST)
        pv_page_printf(page, PV_STYLE_PLAIN, ", %zu thread%s sampled", threads,
                       threads == 1 ? "" : "s");
    pv_page_end_line(page, PV_STYLE_PLAIN);
}

static void add_losses(struct pv_page *page, const struct pv_run *run)
{
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        pv_page_printf(page, PV_STYLE_WARNING, "Lost: %s", pv_text_string(&losses));
    else if (!run->samples && run->ticks && run->mode != PV_MODE_WALL)
        pv_page_printf(page, PV_STYLE_WARNING, "No thread was seen %s; --mode wall shows the waits",
                       run->mode == PV_MODE_GIL ? "holding the GIL" : "running");
    else
        pv_page_printf(page, PV_STYLE_FAINT, "Nothing lost");
    pv_page_end_line(page, PV_STYLE_PLAIN);
}

static void add_facts(struct pv_page *page, const struct pv_tally *tally, enum pv_period period)
{
    add_title(page, tally->profile);
    add_run(page, tally);
    add_activity(page, tally, period);
    add_losses(page, &tally->runs[PV_PERIOD_ALL]);
}

/* Returns whether anything narrows the table. */
static bool add_selection(struct pv_page *page, const struct pv_tally *tally,
                          const struct pv_top_view *view)
{
    if (view->has_thread) {
        PV_AUTO(pv_text) name = {0};
        pv_top_name_thread(tally->profile, view->thread, &name);
        pv_page_printf(page, PV_STYLE_ACCENT, "Thread: %s  ", pv_text_string(&name));
    }
    bool has_filter = view->edits_filter || pv_text_length(&view->filter);
    if (has_filter)
        pv_page_printf(page, PV_STYLE_ACCENT, "Filter: %s", pv_text_string(&view->filter));
    return view->has_thread || has_filter;
}

static void add_hint(struct pv_page *page, const char *key, const char *word)
{
    pv_page_printf(page, PV_STYLE_STRONG, "%s", key);
    pv_page_printf(page, PV_STYLE_FAINT, " %s ", word);
}

static void add_footer(struct pv_page *page, const struct pv_tally *tally,
                       const struct pv_top_view *view)
{
    if (view->is_paused) {
        pv_page_printf(page, PV_STYLE_CHOSEN, " PAUSED ");
        pv_page_printf(page, PV_STYLE_PLAIN, " ");
    }
    if (pv_text_length(&view->notice)) {
        pv_page_printf(page, PV_STYLE_WARNING, "%s", pv_text_string(&view->notice));
    } else if (view->shows_help) {
        add_hint(page, "x", "closes this help");
    } else if (add_selection(page, tally, view)) {
        pv_page_printf(page, view->edits_filter ? PV_STYLE_BAR : PV_STYLE_PLAIN, " ");
        pv_page_printf(page, PV_STYLE_FAINT, " (%sEsc drops it)",
                       view->edits_filter ? "Enter keeps it, " : "");
    } else if (view->lists_threads) {
        add_hint(page, "Up, Down", "choose ");
        add_hint(page, "Enter", "its functions ");
        add_hint(page, "t", "back ");
        add_hint(page, "?", "help");
    } else {
        for (size_t i = 0; i < PV_COUNT(hints); i++)
            add_hint(page, hints[i].key, hints[i].word);
    }
    pv_page_end_line(page, PV_STYLE_PLAIN);
}

void pv_top_page_for_screen(struct pv_page *page, const struct pv_tally *tally,
                            struct pv_top_view *view, struct pv_size size)
{
    bool has_footer = size.rows >= LEAST_ROWS_FOR_FOOTER;
    unsigned end = size.rows - has_footer;
    if (view->shows_help) {
        pv_top_add_help(page, end);
    } else {
        if (size.rows >= LEAST_ROWS_FOR_FACTS)
            add_facts(page, tally, view->period);
        pv_top_add_table(page, tally, view, (struct pv_size){end - page->lines - 1, size.columns});
    }
    while (page->lines < end)
        pv_page_end_line(page, PV_STYLE_PLAIN);
    if (has_footer)
        add_footer(page, tally, view);
}

void pv_top_page_for_print(struct pv_page *page, const struct pv_tally *tally,
                           struct pv_top_view *view, unsigned rows)
{
    add_facts(page, tally, view->period);
    if (add_selection(page, tally, view))
        pv_page_end_line(page, PV_STYLE_PLAIN);
    view->first_row = view->cursor = 0;
    pv_top_add_table(page, tally, view, (struct pv_size){rows, UINT_MAX});
    pv_page_end_line(page, PV_STYLE_PLAIN);
}
