/* Chooses the command, and turns its result into a message and an exit status. */
#include "base/log.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "recorder/signals.h"

enum {
    EXIT_USAGE = 2
};

static const struct pv_command *const commands[] = {
    &pv_record_command, &pv_dump_command,  &pv_doctor_command, &pv_convert_command,
    &pv_top_command,    &pv_agent_command, &pv_diff_command,   &pv_report_command,
};

/* A prefix names the first command that has it, so a new command never changes what one means. */
static const struct pv_command *find_command(const char *word)
{
    for (size_t i = 0; i < PV_COUNT(commands) && *word; i++)
        if (strncmp(commands[i]->name, word, strlen(word)) == 0)
            return commands[i];
    return NULL;
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static struct pv_error *run_command(const struct pv_command *command, char **words, int *status)
{
    PV_AUTO(pv_settings) settings;
    pv_settings_init(&settings);
    PV_TRY(pv_parse_options(words, command, &settings));
    if (settings.help) {
        pv_help_command(stdout, command);
        return NULL;
    }
    pv_log_set_verbose(settings.verbose);
    settings.record.sampler.native |= settings.record.sampler.resolver.keeps_plumbing;
    return command->run(&settings, words, status);
}

static struct pv_error *run(char **words, int *status)
{
    /* It would let any user read any process, and write any file. */
    if (getuid() != geteuid() || getgid() != getegid())
        return pv_error_remedy(pv_error_new(PV_DENIED, "pitviper refuses to run setuid or setgid"),
                               "remove the bit with 'chmod ug-s', and use sudo instead");
    if (!*words) {
        pv_help_overview(stderr, commands, PV_COUNT(commands));
        *status = EXIT_USAGE;
        return NULL;
    }
    if (is_either(*words, "--version", "-V")) {
        puts("pitviper " PV_VERSION);
        return NULL;
    }
    if (is_either(*words, "--help", "-h") || strcmp(*words, "help") == 0) {
        const struct pv_command *topic = words[1] ? find_command(words[1]) : NULL;
        if (topic)
            pv_help_command(stdout, topic);
        else
            pv_help_overview(stdout, commands, PV_COUNT(commands));
        return NULL;
    }
    const struct pv_command *command = find_command(*words);
    if (!command)
        return pv_error_remedy(pv_error_new(PV_USAGE, "unknown command '%s'", *words),
                               "see 'pitviper --help'");
    struct pv_error *error = run_command(command, words + 1, status);
    if (error && error->status == PV_USAGE && !error->remedy)
        return pv_error_remedy(error, "see 'pitviper %s --help'", command->name);
    return error;
}

int main(int count, char **arguments)
{
    pv_signals_ignore_write_failures();
    int status = 0;
    PV_AUTO_PTR(pv_error) error = run(arguments + (count > 0), &status);
    if (!error)
        return status;
    pv_log_error(error);
    return status ?: error->status == PV_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
