#include "ui/summary.h"

#include <inttypes.h>
#include <string.h>

#include "profile/analysis/functions.h"
#include "profile/analysis/workers.h"
#include "profile/model/run.h"
#include "profile/view/episode_listing.h"
#include "profile/view/notes.h"
#include "profile/view/slice.h"
#include "ui/breakdown.h"
#include "ui/hottest.h"

enum {
    TOP_LINES = 5,
    TOP_FUNCTIONS = 5,
    TOP_STACKS = 3,
};

static void print_functions(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view)
{
    if (!hot->parts[PV_HOT_THREADS].whole)
        return;
    PV_AUTO(pv_slice) threads = {0};
    pv_slice_init(&threads, hot, PV_HOT_THREADS);
    PV_AUTO(pv_functions) functions = {0};
    pv_functions_init(&functions, &threads.profile, view);
    double percent = 100.0 / (double)threads.profile.run.samples;
    fputs("     own   total  function\n", out);
    for (size_t i = 0; i < PV_MIN(functions.ranked.count, TOP_FUNCTIONS); i++) {
        const struct pv_function *function = &functions.ranked.items[i];
        if (function->own)
            fprintf(out, "  %5.1f%%  %5.1f%%  %s\n", (double)function->own * percent,
                    (double)function->total * percent, function->text);
    }
    fputs("\n", out);
}

static void print_rate(FILE *out, const struct pv_run *run)
{
    fprintf(out, "%" PRIu64 " sample%s in %.1f s at %.*f Hz (%s mode).\n", run->samples,
            run->samples == 1 ? "" : "s", pv_run_seconds(run), pv_run_achieved_rate(run) < 10,
            pv_run_achieved_rate(run), pv_mode_names[run->mode]);
    if (!pv_run_kept_rate(run))
        fprintf(out, "The rate of %" PRIu32 " Hz could not be kept; try a lower --rate.\n",
                run->rate);
}

/* The main thread has no Python frames either while the interpreter starts and ends. */
#define NOTEWORTHY_SHARE 0.05

/* Prints nothing if native threads hardly ran. */
static void print_workers(FILE *out, const struct pv_profile *profile)
{
    struct pv_worker_counts counts = pv_workers_count(profile);
    double all = (double)(counts.charged + counts.left);
    double share = all > 0 ? all / (double)profile->run.samples : 0;
    if (!counts.charged && share < NOTEWORTHY_SHARE)
        return;
    fprintf(out,
            "Native threads took %.0f%% of the samples: %.0f%% charged to a caller, %.0f%% left",
            100 * share, 100 * (double)counts.charged / all, 100 * (double)counts.left / all);
    if (counts.left_spinning)
        fprintf(out, " (%.0f%% spinning)", 100 * (double)counts.left_spinning / all);
    fputs(".\n", out);
}

static void print_worst_stall(FILE *out, const struct pv_profile *profile,
                              const struct pv_view *view)
{
    PV_AUTO(pv_text) text = {0}, shown = {0};
    pv_episode_listing_worst_stall(profile, view, &text);
    pv_text_add_escaped(&shown, pv_text_string(&text), PV_ESCAPE_TERMINAL);
    if (pv_text_length(&shown))
        fprintf(out, "%s\n", pv_text_string(&shown));
}

static void print_losses(FILE *out, const struct pv_profile *profile)
{
    PV_AUTO(pv_text) losses = {0}, joined = {0};
    pv_run_describe_losses(&profile->run, &losses);
    if (pv_text_length(&losses))
        fprintf(out, "Lost: %s.\n", pv_text_string(&losses));
    pv_notes_joined(profile, &joined);
    if (pv_text_length(&joined))
        fprintf(out, "%s\n", pv_text_string(&joined));
}

static void print_destination(FILE *out, const char *path, const char *format_name)
{
    PV_AUTO(pv_text) shown = {0};
    pv_text_add_escaped(&shown, strcmp(path, "-") == 0 ? "standard output" : path,
                        PV_ESCAPE_TERMINAL);
    fprintf(out, "Wrote %s output to %s\n", format_name, pv_text_string(&shown));
}

void pv_summary_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                      struct pv_summary_end end)
{
    const struct pv_run *run = &profile->run;
    PV_AUTO(pv_hot_lines) hot = {0};
    pv_hot_lines_init(&hot, profile);
    if (run->samples)
        fputs("\n", out);
    pv_hottest_print(out, &hot, view, TOP_LINES);
    pv_breakdown_print(out, &hot, view, TOP_STACKS);
    print_functions(out, &hot, view);
    print_rate(out, run);
    print_workers(out, profile);
    print_worst_stall(out, profile, view);
    print_losses(out, profile);
    if (end.hint)
        fprintf(out, "%s\n", end.hint);
    else if (run->samples == 0 && run->mode != PV_MODE_WALL)
        fprintf(out, "No thread was seen %s. To see where the program waits, use --mode wall.\n",
                run->mode == PV_MODE_GIL ? "holding the GIL" : "running");
    if (end.remark)
        fprintf(out, "%s\n", end.remark);
    if (end.path)
        print_destination(out, end.path, end.format_name);
}
