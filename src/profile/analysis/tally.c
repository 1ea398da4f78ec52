#include "profile/analysis/tally.h"

#include <string.h>

#include "profile/model/run.h"

/* A server that starts a thread for each request would otherwise fill the memory. */
enum {
    QUIET_THREADS_KEPT = 250
};

void pv_tally_init(struct pv_tally *tally, struct pv_profile *profile, const struct pv_view *view,
                   const struct pv_label_options *labels)
{
    static const struct pv_label_options none;
    *tally = (struct pv_tally){
        .profile = profile,
        .forks.profile = profile,
        .blame.profile = profile,
        .idle.profile = profile,
        .label_key = labels && labels->roots.count ? labels->roots.items[0] : "request",
    };
    pv_by_label_init(&tally->by_label, profile, labels ?: &none);
    struct pv_view captioning = {.full_filenames = view->full_filenames};
    pv_captions_init(&tally->captions[PV_GRAIN_LINE], profile, &captioning, PV_ESCAPE_TERMINAL);
    pv_captions_init(&tally->captions[PV_GRAIN_HOT_LINE], profile, &captioning, PV_ESCAPE_TERMINAL);
    pv_captions_init(&tally->captions[PV_GRAIN_LABEL], profile, &captioning, PV_ESCAPE_TERMINAL);
    captioning.lines = view->lines == PV_LINES_NONE ? PV_LINES_NONE : PV_LINES_FUNCTION;
    pv_captions_init(&tally->captions[PV_GRAIN_FUNCTION], profile, &captioning, PV_ESCAPE_TERMINAL);
}

static void release_group(struct pv_tally_group *group)
{
    for (int grain = 0; grain < PV_GRAIN_COUNT; grain++) {
        PV_ARRAY_RELEASE(&group->tables[grain].rows);
        pv_map_release(&group->tables[grain].places);
    }
    *group = (struct pv_tally_group){0};
}

static void release_groups(struct pv_tally *tally)
{
    release_group(&tally->all);
    PV_EACH (group, &tally->threads)
        release_group(group);
    PV_ARRAY_RELEASE(&tally->threads);
    pv_map_release(&tally->thread_places);
}

void pv_tally_release(struct pv_tally *tally)
{
    release_groups(tally);
    for (int grain = 0; grain < PV_GRAIN_COUNT; grain++)
        pv_captions_release(&tally->captions[grain]);
    pv_forks_release(&tally->forks);
    pv_by_label_release(&tally->by_label);
    pv_blame_release(&tally->blame);
    pv_idle_release(&tally->idle);
    pv_map_release(&tally->line_captions);
    pv_map_release(&tally->label_captions);
}

static void add_figure(struct pv_figures *figures, enum pv_figure figure, uint64_t count)
{
    figures->of[PV_PERIOD_LATEST][figure] += count;
    figures->of[PV_PERIOD_ALL][figure] += count;
}

static void clear_latest(struct pv_figures *figures)
{
    memset(figures->of[PV_PERIOD_LATEST], 0, sizeof(figures->of[PV_PERIOD_LATEST]));
}

static void start_period(struct pv_tally_group *group)
{
    if (!group->samples[PV_PERIOD_LATEST])
        return;
    group->samples[PV_PERIOD_LATEST] = 0;
    clear_latest(&group->figures);
    for (int grain = 0; grain < PV_GRAIN_COUNT; grain++)
        PV_EACH (row, &group->tables[grain].rows)
            clear_latest(&row->figures);
}

static struct pv_tally_row *row_for(struct pv_tally_table *table, pv_caption_id caption)
{
    uint64_t *place = pv_map_slot(&table->places, caption);
    if (!*place) {
        PV_PUSH(&table->rows, (struct pv_tally_row){.caption = caption});
        *place = table->rows.count;
    }
    return &table->rows.items[*place - 1];
}

static void count_stack(struct pv_tally *tally, struct pv_tally_table *table,
                        struct pv_captions *captions, const struct pv_total *total)
{
    const struct pv_stack *stacks = tally->profile->stacks.items;
    uint64_t serial = ++tally->stack_serial;
    for (pv_stack_id stack = total->stack; stack; stack = stacks[stack].caller) {
        struct pv_tally_row *row =
            row_for(table, pv_captions_of_frame(captions, stacks[stack].frame));
        if (stack == total->stack)
            add_figure(&row->figures, PV_FIGURE_OWN, total->count);
        if (row->last_stack != serial)
            add_figure(&row->figures, PV_FIGURE_TOTAL, total->count);
        row->last_stack = serial;
    }
}

static struct pv_tally_row *row_of_line(struct pv_tally *tally, struct pv_tally_table *table,
                                        pv_frame_id frame)
{
    uint64_t *caption = pv_map_slot(&tally->line_captions, tally->blame.frames.items[frame].line);
    if (!*caption)
        *caption = 1 + (uint64_t)pv_captions_of_frame(&tally->captions[PV_GRAIN_HOT_LINE], frame);
    return row_for(table, (pv_caption_id)*caption - 1);
}

/* The lines that lead to the charged one get a total, as far as they are of its rank. */
static void count_hot_line(struct pv_tally *tally, struct pv_tally_table *table,
                           const struct pv_total *total)
{
    const struct pv_stack *stacks = tally->profile->stacks.items;
    const struct pv_blame_frame *frames = tally->blame.frames.items;
    pv_frame_id charged = tally->blame.charged.items[total->stack];
    if (!total->stack || frames[charged].rank == PV_BLAME_MARKER ||
        pv_idle_has(&tally->idle, total))
        return;
    add_figure(&row_of_line(tally, table, charged)->figures, PV_FIGURE_OWN, total->count);
    uint64_t serial = ++tally->stack_serial;
    for (pv_stack_id stack = total->stack; stack; stack = stacks[stack].caller) {
        if (frames[stacks[stack].frame].rank != frames[charged].rank)
            continue;
        struct pv_tally_row *row = row_of_line(tally, table, stacks[stack].frame);
        if (row->last_stack != serial)
            add_figure(&row->figures, PV_FIGURE_TOTAL, total->count);
        row->last_stack = serial;
    }
}

static void count_label(struct pv_tally *tally, struct pv_tally_table *table,
                        const struct pv_total *total)
{
    uint64_t *caption = pv_map_slot(&tally->label_captions, total->labels);
    if (!*caption)
        *caption = 1 + (uint64_t)pv_captions_of_frame(
                           &tally->captions[PV_GRAIN_LABEL],
                           pv_by_label_marker(tally->profile, tally->label_key, total->labels));
    struct pv_figures *figures = &row_for(table, (pv_caption_id)*caption - 1)->figures;
    add_figure(figures, PV_FIGURE_OWN, total->count);
    add_figure(figures, PV_FIGURE_TOTAL, total->count);
}

static void count_in(struct pv_tally *tally, struct pv_tally_group *group,
                     const struct pv_total *total)
{
    group->samples[PV_PERIOD_LATEST] += total->count;
    group->samples[PV_PERIOD_ALL] += total->count;
    if (total->state & PV_SAMPLE_ACTIVE)
        add_figure(&group->figures, PV_FIGURE_ACTIVE, total->count);
    if (total->state & PV_SAMPLE_HOLDS_GIL)
        add_figure(&group->figures, PV_FIGURE_GIL, total->count);
    for (int grain = 0; grain < PV_GRAIN_HOT_LINE; grain++)
        count_stack(tally, &group->tables[grain], &tally->captions[grain], total);
    count_hot_line(tally, &group->tables[PV_GRAIN_HOT_LINE], total);
    count_label(tally, &group->tables[PV_GRAIN_LABEL], total);
}

static struct pv_tally_group *group_for(struct pv_tally *tally, pv_thread_id thread)
{
    uint64_t *place = pv_map_slot(&tally->thread_places, thread);
    if (!*place) {
        PV_PUSH(&tally->threads, (struct pv_tally_group){.thread = thread});
        *place = tally->threads.count;
    }
    return &tally->threads.items[*place - 1];
}

static int busiest_first(const void *left, const void *right)
{
    const struct pv_tally_group *a = left, *b = right;
    return PV_COMPARE(b->samples[PV_PERIOD_LATEST], a->samples[PV_PERIOD_LATEST])
               ?: PV_COMPARE(b->samples[PV_PERIOD_ALL], a->samples[PV_PERIOD_ALL]);
}

static void forget_quiet_threads(struct pv_tally *tally)
{
    size_t kept = QUIET_THREADS_KEPT;
    PV_EACH (group, &tally->threads)
        kept += group->samples[PV_PERIOD_LATEST] > 0;
    if (tally->threads.count <= kept)
        return;
    PV_SORT(&tally->threads, busiest_first);
    while (tally->threads.count > kept)
        release_group(&tally->threads.items[--tally->threads.count]);
    pv_map_clear(&tally->thread_places);
    for (size_t i = 0; i < kept; i++)
        *pv_map_slot(&tally->thread_places, tally->threads.items[i].thread) = i + 1;
}

static void close_period(struct pv_tally *tally)
{
    struct pv_profile *profile = tally->profile;
    pv_profile_drop_totals(profile);
    tally->runs[PV_PERIOD_LATEST] = pv_run_since(&profile->run, &tally->at_update);
    tally->runs[PV_PERIOD_ALL] = pv_run_since(&profile->run, &tally->at_reset);
    tally->at_update = profile->run;
}

void pv_tally_update(struct pv_tally *tally)
{
    pv_forks_cut(&tally->forks);
    pv_blame_update(&tally->blame);
    pv_idle_update(&tally->idle);
    tally->idle_samples += tally->idle.samples;
    start_period(&tally->all);
    PV_EACH (group, &tally->threads)
        start_period(group);
    PV_EACH (total, &tally->profile->totals) {
        if (!pv_by_label_matches(&tally->by_label, total->labels))
            continue;
        count_in(tally, &tally->all, total);
        count_in(tally, group_for(tally, total->thread), total);
    }
    forget_quiet_threads(tally);
    close_period(tally);
}

void pv_tally_reset(struct pv_tally *tally)
{
    release_groups(tally);
    tally->idle_samples = 0;
    tally->at_reset = tally->at_update = tally->profile->run;
    close_period(tally);
}

const struct pv_tally_group *pv_tally_thread(const struct pv_tally *tally, pv_thread_id thread)
{
    const uint64_t *place = pv_map_find(&tally->thread_places, thread);
    return place ? &tally->threads.items[*place - 1] : NULL;
}
