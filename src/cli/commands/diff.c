#include "base/alloc.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/inputs.h"
#include "format/flamegraph/flamediff.h"
#include "format/folder/completion.h"
#include "format/io/output.h"
#include "profile/view/clock_words.h"
#include "recorder/launch/sudo_user.h"
#include "ui/diff_table.h"

enum {
    EXIT_ABOVE_LIMIT = 3, /* 1 and 2 are errors */
    DEFAULT_ROWS = 10,
};

struct diff {
    const struct pv_settings *settings;
    struct pv_output *output;
    char *paths[PV_SIDE_COUNT];
    struct pv_window windows[PV_SIDE_COUNT];
    char *names[PV_SIDE_COUNT];
    struct pv_profile profiles[PV_SIDE_COUNT];
    struct pv_comparison comparison;
};

static void diff_release(struct diff *diff)
{
    pv_output_free_at(&diff->output);
    pv_comparison_release(&diff->comparison);
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        pv_profile_release(&diff->profiles[side]);
        free(diff->names[side]);
    }
}

static struct pv_error *settle_sides(struct diff *diff, char **words)
{
    if (!words[0] || (words[1] ? words[2] != NULL : !pv_is_folder(words[0])))
        return pv_error_new(PV_USAGE, "give two files: the earlier profile, then the later one; or "
                                      "the agent's folder and --since");
    const struct pv_window_ends *ends = &diff->settings->window_ends;
    bool is_one_folder =
        !words[1] || (strcmp(words[0], words[1]) == 0 && ends->count && pv_is_folder(*words));
    struct pv_span spans[PV_SIDE_COUNT];
    PV_TRY((is_one_folder ? pv_windows_pair : pv_windows_each)(ends, pv_clock_today(), spans));
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        diff->paths[side] = words[is_one_folder ? 0 : side];
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        /* A file is whole beside a folder, as a baseline is. */
        bool is_whole = !pv_is_folder(diff->paths[side]) && pv_is_folder(diff->paths[!side]);
        diff->windows[side] = is_whole ? PV_ALL_TIME : (struct pv_window){.span = spans[side]};
        /* The interval in which a deploy falls has some of each version. */
        if (is_one_folder)
            diff->windows[side].rival = spans[!side];
    }
    return NULL;
}

static struct pv_error *load_side(struct diff *diff, enum pv_side side)
{
    struct pv_profile *profile = &diff->profiles[side];
    pv_profile_init(profile, PV_DETAIL_STACKS);
    PV_TRY(pv_inputs_load((char *[]){diff->paths[side], NULL}, diff->settings, &diff->windows[side],
                          profile));
    PV_AUTO(pv_text) name = {0};
    pv_text_add(&name, diff->paths[side]);
    if (profile->coverage.intervals.count) {
        pv_text_add(&name, ", ");
        pv_clock_words_coverage(&profile->coverage, &name);
    }
    diff->names[side] = pv_strdup(pv_text_string(&name));
    return NULL;
}

/* Differences between the recordings themselves look like changes in the program. */
static struct pv_error *compare(struct diff *diff)
{
    const struct pv_settings *settings = diff->settings;
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        PV_TRY(load_side(diff, side));
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        if (diff->profiles[side].coverage.intervals.count)
            pv_completion_apply(&diff->profiles[side], &diff->profiles[!side]);
    /* An edit moves even the first lines of the functions below it. */
    struct pv_view view = {
        .lines = settings->diff.by_line ? PV_LINES_EXACT : PV_LINES_NONE,
        .full_filenames = settings->record.view.full_filenames,
    };
    enum pv_measure measure = settings->diff.has_measure
                                  ? settings->diff.measure
                                  : pv_comparison_usual_measure(diff->profiles);
    return pv_comparison_init(&diff->comparison, diff->profiles, diff->names, &view, measure);
}

/* Returns whether the limit is passed. */
static bool print_changes(struct diff *diff, FILE *out)
{
    const struct pv_diff_options *options = &diff->settings->diff;
    size_t rows = options->rows ?: DEFAULT_ROWS;
    PV_AUTO(pv_changes) changes = {0};
    pv_changes_init(&changes, &diff->comparison, diff->comparison.measure);
    pv_diff_table_print(out, &diff->comparison, &changes, rows);
    if (!options->has_limit)
        return false;
    if (changes.measure != options->measure) {
        pv_changes_release(&changes);
        pv_changes_init(&changes, &diff->comparison, options->measure);
    }
    pv_diff_table_print_verdict(out, &diff->comparison, &changes, rows, options->limit);
    return pv_changes_check(&changes, options->limit) == PV_LIMIT_ABOVE;
}

static void put_graph(FILE *out, const void *graph)
{
    pv_flamediff_write(out, graph);
}

static struct pv_error *open_output(struct diff *diff)
{
    struct pv_owner owner;
    const struct pv_owner *sudo_user = pv_sudo_user_find(&owner) ? &owner : NULL;
    if (diff->settings->record.output)
        return pv_output_open(diff->settings->record.output, sudo_user, &diff->output);
    PV_AUTO_FREE char *name = pv_output_timed_name("diff", ".svg");
    return pv_output_open_new(name, sudo_user, &diff->output);
}

static struct pv_error *write_graph(struct diff *diff)
{
    PV_AUTO(pv_flamediff) graph = {0};
    pv_flamediff_init(&graph, &diff->comparison);
    PV_AUTO_PTR(pv_error) error = pv_output_write(diff->output, put_graph, &graph);
    return error && error->status == PV_GONE ? NULL : PV_TAKE(error);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    PV_AUTO(diff) diff = {.settings = settings};
    PV_TRY(settle_sides(&diff, words));
    if (settings->diff.by_line && (settings->function || settings->nolineno))
        return pv_error_new(PV_USAGE, "--lines contradicts --%s",
                            settings->function ? "function" : "nolineno");
    bool is_piped = settings->record.output && strcmp(settings->record.output, "-") == 0;
    settings->filter.is_for_view = true;
    PV_TRY(open_output(&diff));
    PV_TRY(compare(&diff));

    bool is_above_limit = print_changes(&diff, is_piped ? stderr : stdout);
    PV_TRY(pv_output_flush_stdout());
    PV_TRY(write_graph(&diff));
    if (!is_piped)
        pv_log_note("wrote the differential flame graph to %s", pv_output_path(diff.output));
    *status = is_above_limit ? EXIT_ABOVE_LIMIT : 0;
    return NULL;
}

const struct pv_command pv_diff_command = {
    .name = "diff",
    .id = PV_FOR_DIFF,
    .summary = "Compare two profiles, in a table and a flame graph",
    .usage =
        "  pitviper diff [OPTIONS] A B\n"
        "  pitviper diff [OPTIONS] DIR --since TIME [--until TIME] [--since TIME [--until TIME]]\n",
    .examples =
        "  pitviper diff before.pitviper after.pitviper -o diff.svg\n"
        "  pitviper diff main.pitviper branch.pitviper --by time --fail-above 5\n"
        "  pitviper diff /var/lib/pitviper --since 14:00    # against as long before 14:00\n",
    .takes_files = true,
    .run = run,
};
