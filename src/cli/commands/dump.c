#include "format/dump/dump.h"

#include <inttypes.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/target.h"
#include "format/dump/merge.h"
#include "format/io/output.h"
#include "profile/analysis/odd_ranks.h"
#include "recorder/dump.h"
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
        {settings->container.name, "container"},
        {sampler->subprocesses, "subprocesses"},
        {sampler->native, "native"},
        {sampler->locals, "locals"},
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
    PV_TRY(pv_target_check_existing(settings, words));
    if (settings->record.sampler.blocking && settings->record.sampler.nonblocking)
        return pv_error_new(PV_USAGE, "--blocking contradicts --nonblocking");
    if (strcmp(settings->record.sampler.engine, "bpf") == 0)
        return pv_error_new(PV_USAGE, "dump reads with the remote engine only");
    return NULL;
}

static struct pv_error *take(struct pv_settings *settings, struct pv_profile *profile, int *status)
{
    struct pv_dump_settings *dump = &settings->dump;
    struct pv_sampler_options *options = &settings->record.sampler;
    if (dump->core) {
        options->nonblocking = true;
        return pv_dump_take_core(dump->core, dump->root ?: "/", options, profile);
    }
    if (settings->container.name)
        PV_TRY(pv_container_search(settings->container.host_root, settings->container.name,
                                   &dump->pids));
    size_t failures = 0;
    PV_TRY(pv_dump_take(dump->pids.items, dump->pids.count, options, profile, &failures));
    *status = failures ? EXIT_FAILURE : EXIT_SUCCESS;
    return NULL;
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
    options->view.processes = options->sampler.subprocesses;

    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    PV_TRY(take(settings, &profile, status));
    note_approximate(&profile);
    return print(settings, &profile);
}

const struct pv_command pv_dump_command = {
    .name = "dump",
    .id = PV_FOR_DUMP,
    .summary = "Print what each thread of a process is doing now",
    .usage = "  pitviper dump [OPTIONS] --pid PID...\n"
             "  pitviper dump [OPTIONS] --container NAME\n"
             "  pitviper dump [OPTIONS] --core FILE\n"
             "  pitviper dump [OPTIONS] --merge [FILE...]\n",
    .examples = "  pitviper dump -p 1234\n"
                "  pitviper dump -p 1234 --subprocesses --json\n"
                "  pitviper dump --group -p \"$(pgrep -f train.py)\"\n"
                "  pitviper dump --group --merge dumps/*.json\n"
                "  pitviper dump --core core.1234 --native\n",
    .run = run,
};
