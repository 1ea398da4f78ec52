#include "format/folder/folder.h"

#include <math.h>

#include "base/alloc.h"
#include "base/log.h"
#include "format/folder/completion.h"
#include "format/load.h"
#include "profile/model/labels.h"
#include "profile/view/clock_words.h"

/* Each request has its own, so they would make memory grow with the samples. */
static const char *const trace_keys[] = {"trace_id", "span_id"};

struct merger {
    struct pv_filter filter;
    struct pv_folder_listing listing;
    struct pv_interval_files files;
    struct pv_window_choice choice;
    struct pv_sum sum;
    struct pv_coverage coverage;
    struct pv_profile unfiltered; /* has only the mode and the labels' keys of the intervals */
    int64_t bin_width;
};

static void merger_release(struct merger *merger)
{
    pv_folder_listing_release(&merger->listing);
    pv_window_choice_release(&merger->choice);
    pv_sum_release(&merger->sum);
    PV_ARRAY_RELEASE(&merger->coverage.intervals);
    pv_profile_release(&merger->unfiltered);
}

static struct pv_error *refuse_empty(const struct merger *merger, const struct pv_window *window)
{
    if (merger->coverage.unread)
        return pv_error_remedy(pv_error_new(PV_ABSENT, "no interval could be read"),
                               "the causes are given above");
    PV_AUTO(pv_text) asked = {0}, there = {0};
    if (pv_window_is_set(window))
        pv_clock_words_range(window->span.from, window->span.to, &asked);
    if (pv_filter_has_span(&merger->filter))
        pv_text_printf(&asked, "%sthe range of --from and --to",
                       pv_text_length(&asked) ? " and " : "");
    if (merger->choice.shared)
        return pv_error_remedy(pv_error_new(PV_ABSENT,
                                            "each interval in %s reaches into the other window too",
                                            pv_text_string(&asked)),
                               "choose longer windows, or wait for the agent's next interval");
    struct pv_error *error =
        pv_error_new(PV_ABSENT, "no interval is in %s", pv_text_string(&asked));
    size_t named = PV_COUNT_UP_TO(&merger->listing.all, time, PV_UNNAMED - 1);
    if (!named)
        return error;
    pv_clock_words_range(merger->listing.all.items[0].time,
                         merger->listing.all.items[named - 1].time, &there);
    return pv_error_remedy(error, "the agent writes each when it ends; these ended from %s",
                           pv_text_string(&there));
}

/* Counts are never rescaled. */
static struct pv_error *check_rates(const struct pv_window_choice *choice)
{
    for (size_t i = 1; i < choice->chosen.count; i++) {
        const struct pv_listed *before = choice->chosen.items[i - 1];
        const struct pv_listed *after = choice->chosen.items[i];
        if (before->rate == after->rate)
            continue;
        PV_AUTO(pv_text) end = {0}, start = {0};
        pv_clock_words_moment(before->interval.to / PV_SECOND, &end);
        pv_clock_words_moment(after->interval.from / PV_SECOND, &start);
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "the rate changes from %u Hz to %u Hz, so the samples "
                                            "cannot be added up",
                                            before->rate, after->rate),
                               "give --until '%s', or --since '%s'", pv_text_string(&end),
                               pv_text_string(&start));
    }
    return NULL;
}

static int by_value(const void *a, const void *b)
{
    return PV_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The median, to the second: the last interval of a run is short, and any can end late. */
static int64_t usual_length(const struct pv_window_choice *choice)
{
    size_t count = choice->chosen.count;
    PV_AUTO_FREE int64_t *lengths = pv_alloc(count, sizeof(*lengths));
    for (size_t i = 0; i < count; i++)
        lengths[i] = choice->chosen.items[i]->interval.to - choice->chosen.items[i]->interval.from;
    pv_array_sort(lengths, count, sizeof(*lengths), by_value);
    return PV_MAX((lengths[count / 2] + PV_SECOND / 2) / PV_SECOND, 1) * PV_SECOND;
}

static void keep_label_keys(struct pv_profile *keys, const struct pv_profile *part)
{
    for (pv_label_set_id set = 1; set < pv_intern_count(&part->label_sets); set++) {
        struct pv_labels labels = pv_labels_get(part, set);
        for (size_t i = 0; i < labels.count; i++) {
            const char *key = pv_profile_string(part, labels.items[i].key);
            struct pv_labels lone = {1, {{.key = pv_profile_add_string(keys, key)}}};
            pv_labels_intern(keys, &lone);
        }
    }
}

static bool drop_traces(void *context, struct pv_total *total)
{
    struct pv_profile *part = context;
    struct pv_labels labels = pv_labels_get(part, total->labels);
    size_t kept = 0;
    for (size_t i = 0; i < labels.count; i++) {
        const char *key = pv_profile_string(part, labels.items[i].key);
        if (strcmp(key, trace_keys[0]) != 0 && strcmp(key, trace_keys[1]) != 0)
            labels.items[kept++] = labels.items[i];
    }
    labels.count = kept;
    total->labels = pv_labels_intern(part, &labels);
    return true;
}

static void fill_one_bin(struct pv_profile *part, int64_t width)
{
    part->bins.width = width;
    for (uint32_t i = 0; i < part->totals.count; i++)
        pv_histogram_add(&part->bins, 0,
                         (struct pv_cell){i, .amount = part->totals.items[i].count});
}

static struct pv_error *add_part(struct merger *merger, struct pv_reading *reading,
                                 struct pv_interval interval)
{
    struct pv_profile *part = reading->profile, *whole = merger->sum.whole;
    merger->unfiltered.run.mode = part->run.mode;
    if (pv_label_options_are_set(&merger->filter.labels))
        keep_label_keys(&merger->unfiltered, part);
    part->run.command = part->run.host;
    part->episodes.were_sought = false;
    PV_TRY(pv_load_check_mode(&merger->filter, reading));
    PV_TRY(pv_filter_apply(&merger->filter, part));
    bool needs_traces = whole->detail > PV_DETAIL_STACKS && !merger->filter.is_for_view;
    if (!needs_traces && pv_labels_have_key(part, trace_keys[0]))
        pv_profile_rewrite_totals(part, drop_traces, part);
    if (whole->detail == PV_DETAIL_BINS)
        fill_one_bin(part, merger->bin_width);

    PV_PUSH(&merger->coverage.intervals, interval);
    merger->sum.next_start = pv_interval_middle(interval) -
                             merger->coverage.intervals.items[0].from - merger->bin_width / 2;
    PV_TRY(pv_sum_add(&merger->sum, part));
    return pv_reader_check_limits(whole);
}

static struct pv_error *add_interval(struct merger *merger, struct pv_listed *listed)
{
    PV_AUTO(pv_profile) part = {0};
    struct pv_reading reading = {.profile = &part};
    if (!pv_interval_files_read(&merger->files, listed, &reading)) {
        merger->coverage.unread++;
        return NULL;
    }
    struct pv_error *error = add_part(merger, &reading, listed->interval);
    if (!error)
        return NULL;
    PV_AUTO(pv_text) range = {0};
    pv_clock_words_range(listed->interval.from / PV_SECOND, listed->interval.to / PV_SECOND,
                         &range);
    return pv_error_context(error, "cannot add the interval of %s", pv_text_string(&range));
}

/* Time in which several hosts were sampled counts once. */
static void settle_run(struct merger *merger)
{
    struct pv_profile *whole = merger->sum.whole;
    struct pv_run *run = &whole->run;
    struct pv_coverage_sums sums = pv_coverage_sums(&merger->coverage);
    if (run->duration > 0)
        run->ticks = (uint64_t)round((double)run->ticks *
                                     fmin((double)sums.sampled / (double)run->duration, 1));
    run->started = sums.whole.from;
    run->duration = sums.sampled;
    run->is_complete = false;
    whole->shows_processes = true;
    PV_SWAP(whole->coverage, merger->coverage);
}

static void note_omissions(const struct merger *merger)
{
    const struct pv_filter *filter = &merger->filter;
    pv_filter_note(filter, &merger->unfiltered);
    if (merger->files.from_col &&
        (filter->processes.count || filter->focus.count || filter->ignore.count ||
         pv_label_options_are_set(&filter->labels)))
        pv_log_note("%zu of the intervals came from .col files, which have no pids, libraries or "
                    "labels of samples to choose by",
                    merger->files.from_col);
}

struct pv_error *pv_folder_load(char *const *paths, const struct pv_folder_options *options,
                                const struct pv_filter *filter, struct pv_profile *profile)
{
    PV_AUTO(merger) merger = {
        .filter = *filter,
        .sum = {.whole = profile, .joins_processes = !options->keeps_processes},
    };
    merger.filter.is_quiet = true;
    pv_profile_init(&merger.unfiltered, PV_DETAIL_STACKS);
    PV_TRY(pv_folder_listing_init(&merger.listing, paths));
    pv_window_choose(&merger.choice, &options->window, filter, &merger.listing, &merger.files);
    merger.coverage.unread = merger.choice.unread;
    PV_TRY(check_rates(&merger.choice));
    if (merger.choice.chosen.count)
        merger.bin_width = usual_length(&merger.choice);
    PV_EACH (listed, &merger.choice.chosen)
        PV_TRY(add_interval(&merger, *listed));
    pv_interval_files_note(&merger.files);
    if (!merger.coverage.intervals.count)
        return refuse_empty(&merger, &options->window);

    settle_run(&merger);
    note_omissions(&merger);
    pv_completion_apply(profile, profile);
    return pv_load_finish(&merger.sum, filter, paths);
}
