#include "format/dump/dump.h"

#include <inttypes.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/target.h"
#include "format/dump/merge.h"
#include "format/io/output.h"
#include "profile/analysis/odd_ranks.h"
#include "recorder/dump.h"
#include "recorder/when_stuck.h"
#include "ui/terminal/terminal.h"

/* A merge shows what its dumps have. */
static const char *option_for_reading(const struct pv_settings *settings)
{
    const struct pv_sampler_options *sampler = &settings->record.sampler;
    const struct {
        bool is_given;
        const char *name;
    } options[] = {
        {settings->dump.pids.count, "pid"},
        {settings->dump.core, "core"},
        {settings->dump.root, "root"},
        {settings->dump.stuck_time, "when-stuck"},
        {settings->container.name, "container"},
        {sampler->subprocesses, "subprocesses"},
        {sampler->native, "native"},
        {sampler->locals, "locals"},
        {sampler->labels.requests, "requests"},
        {sampler->labels.variable_count, "label-var"},
        {settings->record.view.tasks, "tasks"},
        {sampler->resolver.marks_collections, "gc"},
    };
    for (size_t i = 0; i < PV_COUNT(options); i++)
        if (options[i].is_given)
            return options[i].name;
    return NULL;
}

static struct pv_error *print(const struct pv_settings *settings, const struct pv_profile *profile)
{
    if (settings->json)
        pv_dump_write_json(stdout, profile, &settings->record.view);
    else
        pv_dump_write_text(stdout, profile, &settings->record.view, pv_terminal_has_colour(stdout));
    return pv_output_flush_stdout();
}

/* JSON has no place for it. */
static struct pv_error *print_odd_ranks(const struct pv_settings *settings,
                                        const struct pv_profile *profile)
{
    PV_AUTO(pv_odd_ranks) ranks;
    pv_odd_ranks_init(&ranks, profile);
    PV_AUTO(pv_text) text = {0};
    pv_odd_ranks_describe(&ranks, &text);
    struct pv_cursor lines = pv_cursor_over(pv_text_string(&text), pv_text_length(&text));
    if (lines.left && !settings->json)
        printf("\n%s", pv_text_string(&text));
    for (struct pv_cursor line; settings->json && pv_cursor_until(&lines, '\n', &line);)
        pv_log_note("%.*s", (int)line.left, line.next);
    return pv_output_flush_stdout();
}

static struct pv_error *merge(struct pv_settings *settings, char **paths, int *status)
{
    const char *option = option_for_reading(settings);
    if (option)
        return pv_error_new(PV_USAGE, "--merge contradicts --%s, which is for taking a dump",
                            option);
    if (!*paths && isatty(STDIN_FILENO))
        return pv_error_new(PV_USAGE, "give the files to merge, or pipe dumps in");
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    size_t failures = 0;
    PV_TRY(pv_dump_merge(*paths ? paths : (char *[]){"-", NULL}, &profile, &settings->record.view,
                         &failures));
    *status = failures ? EXIT_FAILURE : EXIT_SUCCESS;
    PV_TRY(print(settings, &profile));
    return print_odd_ranks(settings, &profile);
}

static struct pv_error *check_usage(const struct pv_settings *settings, char **words)
{
    const struct pv_dump_settings *dump = &settings->dump;
    if (dump->stuck_time && dump->core)
        return pv_error_new(PV_USAGE, "--core contradicts --when-stuck");
    if (dump->stuck_time && (dump->pids.count || settings->container.name) == (*words != NULL))
        return pv_error_new(PV_USAGE, "give either --pid PID, or a program to run after '--'");
    if (!dump->stuck_time || !*words)
        PV_TRY(pv_target_check_existing(settings, words));
    else if (dump->root)
        return pv_error_new(PV_USAGE, "--root needs --core");
    if (settings->record.sampler.blocking && settings->record.sampler.nonblocking)
        return pv_error_new(PV_USAGE, "--blocking contradicts --nonblocking");
    if (strcmp(settings->record.sampler.engine, "bpf") == 0)
        return pv_error_new(PV_USAGE, "dump reads with the remote engine only");
    return NULL;
}

static void note_unconfirmed(const struct pv_profile *profile)
{
    uint64_t count = profile->run.losses[PV_LOSS_LABELS];
    if (count)
        pv_log_note("the labels of %" PRIu64 " thread%s could not be confirmed; dump again", count,
                    count == 1 ? "" : "s");
}

static void note_approximate(const struct pv_profile *profile)
{
    uint64_t count = profile->run.losses[PV_LOSS_APPROXIMATE];
    if (!count)
        return;
    PV_AUTO(pv_text) meaning = {0};
    pv_loss_explain(PV_LOSS_APPROXIMATE, count, &meaning);
    pv_log_note("%" PRIu64 " %s; --blocking gives exact ones", count, pv_text_string(&meaning));
}

struct dumping {
    struct pv_settings *settings;
    size_t failures;
};

static struct pv_error *take_and_print(void *context, const pv_pids *pids)
{
    struct dumping *dumping = context;
    const struct pv_dump_settings *dump = &dumping->settings->dump;
    const struct pv_sampler_options *options = &dumping->settings->record.sampler;
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    if (dump->core)
        PV_TRY(pv_dump_take_core(dump->core, dump->root ?: "/", options, &profile));
    else
        PV_TRY(pv_dump_take(pids->items, pids->count, options, &profile, &dumping->failures));
    note_approximate(&profile);
    note_unconfirmed(&profile);
    return print(dumping->settings, &profile);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    struct pv_record_options *options = &settings->record;
    if (settings->dump.merges)
        return merge(settings, words, status);
    PV_TRY(check_usage(settings, words));
    options->sampler.mode = PV_MODE_WALL;
    options->sampler.engine = "remote";
    options->sampler.is_dump = true;
    options->sampler.resolver.notes_blocked_calls = true;
    options->sampler.resolver.drops_lost_stacks = false; /* it has nowhere to count them */
    options->sampler.no_attribution = true;
    options->sampler.resolver.tasks = options->view.tasks ? PV_TASKS_LISTED : PV_TASKS_IGNORED;
    options->sampler.nonblocking |= settings->dump.core != NULL;
    options->sampler.subprocesses |= settings->dump.stuck_time != 0;
    options->view.processes = options->sampler.subprocesses;

    pv_pids *pids = &settings->dump.pids;
    if (settings->container.name)
        PV_TRY(pv_container_search(settings->container.host_root, settings->container.name, pids));
    struct dumping dumping = {.settings = settings};
    struct pv_when_stuck plan = {settings->dump.stuck_time, pids, *words ? words : NULL,
                                 take_and_print, &dumping};
    PV_TRY(plan.limit ? pv_when_stuck_run(&plan, status) : take_and_print(&dumping, pids));
    if (dumping.failures && !plan.program)
        *status = EXIT_FAILURE;
    return NULL;
}

const struct pv_command pv_dump_command = {
    .name = "dump",
    .id = PV_FOR_DUMP,
    .summary = "Print what each thread of a process is doing now",
    .usage = "  pitviper dump [OPTIONS] --pid PID...\n"
             "  pitviper dump [OPTIONS] --container NAME\n"
             "  pitviper dump [OPTIONS] --core FILE\n"
             "  pitviper dump [OPTIONS] --when-stuck SECONDS -- PROGRAM [ARGUMENTS]\n"
             "  pitviper dump [OPTIONS] --merge [FILE...]\n",
    .examples = "  pitviper dump -p 1234\n"
                "  pitviper dump -p 1234 --subprocesses --json\n"
                "  pitviper dump --group -p \"$(pgrep -f train.py)\"\n"
                "  pitviper dump --group --when-stuck 300 -- torchrun train.py\n"
                "  pitviper dump --group --merge dumps/*.json\n"
                "  pitviper dump --core core.1234 --native\n",
    .run = run,
};
