#include "ui/top/table.h"

#include <inttypes.h>
#include <string.h>

#include "profile/model/run.h"

enum {
    FIGURE_WIDTH = 9,
    LEAST_NAME_WIDTH = 24, /* a narrow window gives up columns of figures for this */
};

static const char *const headings[][PV_TOP_COLUMN_COUNT] = {
    [false] = {"%Own", "%Total", "OwnTime", "TotalTime"},
    [true] = {"%Active", "%GIL", "Active", "GILTime"},
};

static const char *const grain_headings[PV_GRAIN_COUNT] = {
    [PV_GRAIN_FUNCTION] = "Function",
    [PV_GRAIN_LINE] = "Line",
    [PV_GRAIN_HOT_LINE] = "Hottest line",
    [PV_GRAIN_LABEL] = "Label",
};

struct entry {
    const struct pv_figures *figures;
    uint32_t id; /* a caption's or a thread's */
};

struct table {
    const struct pv_tally *tally;
    struct pv_top_view *view;
    unsigned columns;
    size_t last_wanted;          /* the index of the lowest row that can be shown */
    PV_ARRAY(struct entry) best; /* in order; sorting all rows could cost a tick */
    struct pv_text name;
};

static void table_release(struct table *table)
{
    PV_ARRAY_RELEASE(&table->best);
    pv_text_release(&table->name);
}

void pv_top_name_thread(const struct pv_profile *profile, pv_thread_id id, struct pv_text *name)
{
    const struct pv_profile_thread *thread = &profile->threads.items[id];
    /* One entry stands for all that came after the profile's limit. */
    if (thread->tid == 0)
        pv_text_add(name, "later threads (all");
    else
        pv_text_printf(name, "%s (%d",
                       thread->name ? pv_profile_string(profile, thread->name) : "thread",
                       thread->tid);
    if (profile->processes.count > 1)
        pv_text_printf(name, " in process %d", profile->processes.items[thread->process].pid);
    pv_text_add(name, ")");
}

double pv_top_percent(const struct pv_tally *tally, enum pv_period period, uint64_t samples)
{
    uint64_t ticks = tally->runs[period].ticks;
    return ticks ? 100 * (double)samples / (double)ticks : 0;
}

static const struct pv_caption *caption_of(const struct table *table, pv_caption_id id)
{
    return pv_captions_get(&table->tally->captions[table->view->grain], id);
}

static const char *name_of(struct table *table, struct entry entry)
{
    if (!table->view->lists_threads)
        return caption_of(table, entry.id)->text;
    pv_text_cut(&table->name, 0);
    pv_top_name_thread(table->tally->profile, entry.id, &table->name);
    return pv_text_string(&table->name);
}

static uint64_t count_in(const struct table *table, struct entry entry, unsigned column)
{
    enum pv_period period = column < PV_TOP_COLUMN_OWN_TIME ? table->view->period : PV_PERIOD_ALL;
    return entry.figures->of[period][column % PV_FIGURE_COUNT];
}

static bool outranks(const struct table *table, struct entry a, struct entry b)
{
    unsigned order[] = {table->view->sort_column, PV_TOP_COLUMN_OWN_TIME,
                        PV_TOP_COLUMN_OWN_TIME + 1};
    for (size_t i = 0; i < PV_COUNT(order); i++)
        if (count_in(table, a, order[i]) != count_in(table, b, order[i]))
            return count_in(table, a, order[i]) > count_in(table, b, order[i]);
    return a.id < b.id;
}

static void offer(struct table *table, struct entry entry)
{
    bool is_full = table->best.count > table->last_wanted;
    if (is_full && !outranks(table, entry, table->best.items[table->last_wanted]))
        return;
    if (!strcasestr(name_of(table, entry), pv_text_string(&table->view->filter)))
        return;
    if (!is_full)
        PV_PUSH(&table->best, entry);
    struct entry *place = &table->best.items[table->best.count - 1];
    for (; place > table->best.items && outranks(table, entry, place[-1]); place--)
        place[0] = place[-1];
    *place = entry;
}

static void rank(struct table *table)
{
    const struct pv_top_view *view = table->view;
    if (view->lists_threads) {
        PV_EACH (group, &table->tally->threads)
            offer(table, (struct entry){&group->figures, group->thread});
        return;
    }
    const struct pv_tally_group *group =
        view->has_thread ? pv_tally_thread(table->tally, view->thread) : &table->tally->all;
    if (group)
        PV_EACH (row, &group->tables[view->grain].rows)
            offer(table, (struct entry){&row->figures, row->caption});
}

static void settle_place(const struct table *table, size_t rows)
{
    struct pv_top_view *view = table->view;
    size_t count = table->best.count;
    view->visible_rows = rows;
    view->is_cursor_on_thread = view->lists_threads && count && rows;
    if (view->is_cursor_on_thread) {
        view->cursor = PV_MIN(view->cursor, count - 1);
        view->thread_at_cursor = table->best.items[view->cursor].id;
        view->first_row = PV_MIN(view->first_row, view->cursor);
        view->first_row += view->cursor - PV_MIN(view->cursor, view->first_row + rows - 1);
    }
    view->first_row = PV_MIN(view->first_row, count - PV_MIN(count, rows));
}

/* The column that sorts is the last to go, and the other of its figure the last but one. */
static bool is_shown(const struct table *table, unsigned column)
{
    unsigned sort = table->view->sort_column;
    unsigned needed = column == sort                                       ? 0
                      : column % PV_FIGURE_COUNT == sort % PV_FIGURE_COUNT ? 2
                                                                           : PV_TOP_COLUMN_COUNT;
    return !needed || table->columns >= needed * FIGURE_WIDTH + LEAST_NAME_WIDTH;
}

static void add_heading(struct pv_page *page, const struct table *table)
{
    const struct pv_top_view *view = table->view;
    for (unsigned column = 0; column < PV_TOP_COLUMN_COUNT; column++)
        if (is_shown(table, column))
            pv_page_printf(page, column == view->sort_column ? PV_STYLE_CHOSEN : PV_STYLE_BAR,
                           "%*s ", FIGURE_WIDTH, headings[view->lists_threads][column]);
    pv_page_printf(page, PV_STYLE_BAR, " %s",
                   view->lists_threads ? "Thread (id): where it mostly is"
                                       : grain_headings[view->grain]);
    if (!view->lists_threads && view->grain == PV_GRAIN_HOT_LINE && table->tally->idle_samples)
        pv_page_printf(page, PV_STYLE_BAR, " (without %" PRIu64 " idle samples)",
                       table->tally->idle_samples);
    pv_page_end_line(page, PV_STYLE_BAR);
}

static void add_figure(struct pv_page *page, const struct table *table, struct entry entry,
                       unsigned column, enum pv_style style)
{
    uint64_t count = count_in(table, entry, column);
    if (!count && style == PV_STYLE_PLAIN)
        style = PV_STYLE_FAINT;
    double seconds = (double)count / pv_run_effective_rate(&table->tally->runs[PV_PERIOD_ALL]);
    if (column < PV_TOP_COLUMN_OWN_TIME)
        pv_page_printf(page, style, "%*.1f%% ", FIGURE_WIDTH - 1,
                       pv_top_percent(table->tally, table->view->period, count));
    else
        pv_page_printf(page, style, "%*.*f%c ", FIGURE_WIDTH - 1, seconds < 1000 ? 2 : 0, seconds,
                       's');
}

static void add_caption(struct pv_page *page, const struct pv_caption *caption, enum pv_style style)
{
    pv_page_printf(page, style, " %.*s", (int)caption->name_size, caption->text);
    pv_page_printf(page, style == PV_STYLE_PLAIN ? PV_STYLE_FAINT : style, "%s",
                   caption->text + caption->name_size);
}

static void add_thread(struct pv_page *page, struct table *table, struct entry entry,
                       enum pv_style style)
{
    const struct pv_tally_group *group = pv_tally_thread(table->tally, entry.id);
    enum pv_period period =
        group->samples[table->view->period] ? table->view->period : PV_PERIOD_ALL;
    const struct pv_tally_row *most = NULL;
    PV_EACH (row, &group->tables[table->view->grain].rows)
        if (!most ||
            row->figures.of[period][PV_FIGURE_OWN] > most->figures.of[period][PV_FIGURE_OWN])
            most = row;
    pv_page_printf(page, style == PV_STYLE_PLAIN ? PV_STYLE_STRONG : style,
                   " %s:", name_of(table, entry));
    if (most)
        add_caption(page, caption_of(table, most->caption), style);
}

static void add_row(struct pv_page *page, struct table *table, size_t index)
{
    struct entry entry = table->best.items[index];
    const struct pv_top_view *view = table->view;
    bool is_chosen = view->lists_threads && index == view->cursor;
    enum pv_style style = is_chosen ? PV_STYLE_CHOSEN : PV_STYLE_PLAIN;
    for (unsigned column = 0; column < PV_TOP_COLUMN_COUNT; column++)
        if (is_shown(table, column))
            add_figure(page, table, entry, column, style);
    if (view->lists_threads)
        add_thread(page, table, entry, style);
    else
        add_caption(page, caption_of(table, entry.id), style);
    pv_page_end_line(page, style);
}

void pv_top_add_table(struct pv_page *page, const struct pv_tally *tally, struct pv_top_view *view,
                      struct pv_size room)
{
    PV_AUTO(table) table = {
        .tally = tally,
        .view = view,
        .columns = room.columns,
        .last_wanted = PV_MAX(view->first_row + room.rows, view->cursor),
    };
    rank(&table);
    settle_place(&table, room.rows);
    add_heading(page, &table);
    for (size_t i = view->first_row; i < PV_MIN(table.best.count, view->first_row + room.rows); i++)
        add_row(page, &table, i);
}
