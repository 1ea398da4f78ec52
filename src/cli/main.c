/* Chooses the command, and turns its result into a message and an exit status. */
#include "agent/http_server.h"
#include "base/log.h"
#include "cli/help/help.h"
#include "cli/options/parse.h"
#include "sampler/descriptors.h"
#include "sampler/signals.h"

enum {
    EXIT_USAGE = 2
};

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static struct pv_error *run_command(const struct pv_persona *persona,
                                    const struct pv_command *command, char **words, int *status)
{
    PV_AUTO(pv_settings) settings;
    pv_settings_init(&settings);
    settings.persona = persona;
    PV_TRY(pv_parse_options(words, command, &settings));
    if (settings.help) {
        pv_help_command(stdout, persona, command);
        return NULL;
    }
    pv_log_set_verbose(settings.verbose);
    settings.record.sampler.native |= settings.record.sampler.resolver.keeps_plumbing;
    if (persona->settle)
        persona->settle(&settings);
    struct pv_error *error = command->run(&settings, words, status);
    if (error && error->status != PV_USAGE && persona->preface_error)
        persona->preface_error(&settings);
    return error;
}

static void print_version(const struct pv_persona *persona)
{
    printf("%s %s\n", persona->name, persona->version);
    fflush(stdout);
    if (persona->caveat)
        pv_log_note("this is pitviper " PV_VERSION ", standing in for %s", persona->name);
}

static struct pv_error *run(const struct pv_persona *persona, char **words, int *status)
{
    /* It would let any user read any process, and write any file. */
    if (getuid() != geteuid() || getgid() != getegid())
        return pv_error_remedy(pv_error_new(PV_DENIED, "pitviper refuses to run setuid or setgid"),
                               "remove the bit with 'chmod ug-s', and use sudo instead");
    if (!*words) {
        pv_help_overview(stderr, persona);
        *status = EXIT_USAGE;
        return NULL;
    }
    if (is_either(*words, "--version", "-V")) {
        print_version(persona);
        return NULL;
    }
    bool asks_help = is_either(*words, "--help", "-h") || strcmp(*words, "help") == 0;
    if (asks_help && !words[1]) {
        pv_help_overview(stdout, persona);
        return NULL;
    }
    const struct pv_command *command = NULL;
    PV_TRY(pv_command_find(persona, words[asks_help], &command));
    if (asks_help) {
        pv_help_command(stdout, persona, command);
        return NULL;
    }
    struct pv_error *error = run_command(persona, command, words + 1, status);
    if (error && error->status == PV_USAGE && !error->remedy)
        return pv_error_remedy(error, "see '%s %s --help'", persona->name, command->name);
    return error;
}

int main(int count, char **arguments)
{
    pv_descriptors_fill_standard();
    pv_signals_ignore_write_failures();
    int status = 0;
    const char *name = count > 0 ? *arguments : "";
    PV_AUTO_PTR(pv_error) error = strcmp(name, PV_HTTP_SERVER_NAME) == 0
                                      ? pv_http_server_run()
                                      : run(pv_persona_for(name), arguments + (count > 0), &status);
    if (!error)
        return status;
    pv_log_error(error);
    return status ?: error->status == PV_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
