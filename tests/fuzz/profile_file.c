#include "profile_file.h"

#include "format/collapsed/gprofiler.h"
#include "format/flamegraph/flamediff.h"
#include "format/load.h"
#include "format/stats.h"
#include "format/weights.h"
#include "output.h"
#include "profile/model/values.h"
#include "ui/diff_table.h"
#include "ui/report/report.h"

#define STALL_THRESHOLD (50 * PV_MILLISECOND)

struct job {
    struct pv_view view;
    struct pv_filter filter;
    char *paths[3];
    bool by_line, by_total;
    struct fuzz_output output;
};

static void job_release(struct job *job)
{
    fuzz_output_release(&job->output);
}

static bool has_bit(uint8_t bits, int place)
{
    return bits >> place & 1;
}

static struct pv_view view_of(uint8_t bits)
{
    return (struct pv_view){
        .threads = has_bit(bits, 0),
        .processes = has_bit(bits, 1),
        .full_filenames = has_bit(bits, 2),
        .is_strict = has_bit(bits, 3),
        .lines = (enum pv_lines)((bits >> 4) % (PV_LINES_NONE + 1)),
    };
}

/* Each bit of the low half sets one, and the high half chooses among the rest. */
static struct pv_filter filter_of(uint8_t bits)
{
    unsigned other = bits >> 4;
    return (struct pv_filter){
        .processes = {{"100", "o"}, has_bit(bits, 0) ? 2 : 0},
        .threads = {{"100", "a"}, has_bit(bits, 1) ? 2 : 0},
        .focus = {{"e"}, has_bit(bits, 2)},
        .ignore = {{"z"}, has_bit(bits, 3)},
        .from = other == 1 ? PV_SECOND / 2 : other == 2,
        .to = other == 1 ? 2 * PV_SECOND : 0,
        .has_mode = other == 3 || other == 4,
        .mode = other == 3 ? PV_MODE_CPU : PV_MODE_GIL,
        .hides_native = other == 5,
        .drops_sources = other == 5,
        .drops_attribution = other == 6,
        .is_for_view = other >= 10,
        .my_code = other >= 14 ? "numpy,a.b" : NULL,
        .value = other == 7   ? PV_MEMORY_GROWTH
                 : other == 8 ? "wait"
                 : other == 9 ? "wall"
                              : NULL,
    };
}

static void check_reads_back(struct pv_cursor written, const struct pv_profile *profile,
                             bool keeps_values)
{
    PV_AUTO(fuzz_file) file = fuzz_file_of(written);
    PV_AUTO(pv_profile) again = {0};
    pv_profile_init(&again, PV_DETAIL_THREADS);
    PV_AUTO_PTR(pv_error) error = pv_load((char *[]){file.path, NULL}, NULL, &again);
    if (error)
        fuzz_fail(__FILE__, __LINE__, error->message);
    /* Where a format does not say what its numbers are, huge ones are taken for periods or weights.
     */
    pv_value_id weight;
    if (keeps_values || again.run.samples == profile->run.samples)
        FUZZ_CHECK(again.run.samples == profile->run.samples);
    else if (pv_values_find(&again, PV_WEIGHT, &weight))
        FUZZ_CHECK(pv_values_sum(&again, weight) == profile->run.samples);
    else
        FUZZ_CHECK(again.run.samples && profile->run.samples % again.run.samples == 0 &&
                   profile->run.samples / again.run.samples >= 100000);
    pv_value_id before, after;
    if (keeps_values && pv_values_find(profile, PV_MEMORY_GROWTH, &before))
        FUZZ_CHECK(pv_values_find(&again, PV_MEMORY_GROWTH, &after) &&
                   pv_values_sum(&again, after) == pv_values_sum(profile, before));
}

/* It holds amounts, from which the count of samples cannot always be had. */
static void check_opens(struct pv_cursor written, const struct pv_profile *profile)
{
    const uint64_t exact = UINT32_MAX; /* times a second's nanoseconds, it is still in range */
    PV_AUTO(fuzz_file) file = fuzz_file_of(written);
    PV_AUTO(pv_profile) again = {0};
    pv_profile_init(&again, PV_DETAIL_THREADS);
    FUZZ_CHECK(fuzz_succeeds(pv_load((char *[]){file.path, NULL}, NULL, &again)) ||
               pv_values_sum(profile, profile->shown_value) > exact);
}

static bool convert(struct job *job, const struct pv_format *format)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, pv_format_detail(format, &job->view));
    job->filter.stall_threshold = profile.detail == PV_DETAIL_BINS ? STALL_THRESHOLD : 0;
    if (!fuzz_succeeds(pv_load(job->paths, &job->filter, &profile)))
        return false;
    job->view.threads |= profile.shows_threads;
    job->view.processes |= profile.shows_processes;
    format->write(job->output.stream, &profile, &job->view);
    if (strstr(format->extensions[0], ".json"))
        fuzz_check_json(&job->output);
    /* Collapsed stacks hold one value, which comes back as their count. */
    bool is_collapsed = format->reader == pv_format_named("raw")->reader;
    if (format == pv_format_named("speedscope"))
        check_opens(fuzz_output_so_far(&job->output), &profile);
    else if (format->reader && (!is_collapsed || profile.shown_value == PV_VALUE_SAMPLES))
        check_reads_back(fuzz_output_so_far(&job->output), &profile, !is_collapsed);
    return true;
}

static void write_stats(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    (void)view;
    pv_stats_write(out, profile);
}

static bool report(struct job *job, enum pv_report_kind kind)
{
    job->view.threads &= kind == PV_REPORT_TREE;
    job->view.processes &= kind == PV_REPORT_TREE;
    PV_AUTO(pv_profile) profile = {0};
    job->filter.stall_threshold = pv_report_shows_episodes(kind) ? STALL_THRESHOLD : 0;
    pv_profile_init(&profile, job->view.threads || job->filter.stall_threshold ? PV_DETAIL_THREADS
                                                                               : PV_DETAIL_STACKS);
    if (!fuzz_succeeds(pv_load(job->paths, &job->filter, &profile)))
        return false;
    pv_report_print(job->output.stream, &profile, &job->view,
                    &(struct pv_report_options){kind, job->by_line, job->by_total, 0});
    fuzz_check_plain(&job->output);
    return true;
}

static void print_comparison(struct job *job, struct pv_comparison *comparison)
{
    const size_t rows = 3;
    PV_AUTO(pv_changes) changes = {0};
    pv_changes_init(&changes, comparison, comparison->measure);
    pv_diff_table_print(job->output.stream, comparison, &changes, rows);
    pv_diff_table_print_verdict(job->output.stream, comparison, &changes, rows, 1);
    PV_AUTO(pv_flamediff) graph = {0};
    pv_flamediff_init(&graph, comparison);
    pv_flamediff_write(job->output.stream, &graph);
    fuzz_check_plain(&job->output);
}

/* Of the whole file, and what the filter leaves of it. */
static bool diff(struct job *job, enum pv_measure measure)
{
    struct pv_profile profiles[PV_SIDE_COUNT];
    bool has_both = true;
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        pv_profile_init(&profiles[side], PV_DETAIL_STACKS);
        has_both &= fuzz_succeeds(pv_load(job->paths, side ? &job->filter : NULL, &profiles[side]));
    }
    struct pv_view view = {.lines = job->by_line ? PV_LINES_EXACT : PV_LINES_NONE};
    PV_AUTO(pv_comparison) comparison = {0};
    if (has_both && fuzz_succeeds(pv_comparison_init(&comparison, profiles, (char *[]){"a", "b"},
                                                     &view, measure)))
        print_comparison(job, &comparison);
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        pv_profile_release(&profiles[side]);
    return has_both;
}

struct fuzz_command fuzz_take_command(struct pv_cursor *input)
{
    struct fuzz_command command = {0};
    PV_CURSOR_GET(input, &command);
    return command;
}

bool fuzz_profile_file(struct fuzz_command command, struct pv_cursor content)
{
    const struct pv_format unlisted[] = {
        {"gprofiler", (const char *[]){".col"}, PV_DETAIL_STACKS, .write = pv_gprofiler_write,
         .reader = pv_format_named("raw")->reader},
        {"stats", (const char *[]){".json"}, PV_DETAIL_STACKS, .write = write_stats},
    };
    PV_AUTO(fuzz_file) file = fuzz_file_of(content);
    PV_AUTO(job) job = {
        .view = view_of(command.view),
        .filter = filter_of(command.filter),
        .paths = {file.path, has_bit(command.source, 0) ? file.path : NULL},
        .by_line = has_bit(command.source, 1),
        .by_total = has_bit(command.source, 2),
    };
    fuzz_output_open(&job.output);
    unsigned which = command.action / 4;
    switch (command.action % 4) {
    case 0:
        return convert(&job, &pv_formats[which % pv_format_count]);
    case 1:
        return report(&job, (enum pv_report_kind)(which % PV_REPORT_KIND_COUNT));
    case 2:
        return diff(&job, (enum pv_measure)(which % PV_MEASURE_COUNT));
    default:
        return convert(&job, &unlisted[which % PV_COUNT(unlisted)]);
    }
}
