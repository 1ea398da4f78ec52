/* pitviper-push: reads its arguments, and uploads files or serves the agent's spool. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "format/io/input.h"
#include "push/inputs.h"
#include "push/queue.h"

enum {
    EXIT_USAGE = 2
};

static const char help[] =
    "Upload profiles to Pyroscope or an OpenTelemetry receiver\n\n"
    "Usage:\n"
    "  pitviper-push [OPTIONS] --pyroscope URL FILE...\n"
    "  pitviper-push [OPTIONS] --otlp URL FILE...\n\n"
    "'pitviper agent --pyroscope URL' starts it by itself.\n\n"
    "Options:\n"
    "      --pyroscope URL      where Pyroscope listens\n"
    "      --otlp URL           where an OTLP/HTTP receiver listens (experimental)\n"
    "      --credentials FILE   'Bearer TOKEN', 'Basic USER:PASSWORD' or headers, one a line\n"
    "                           (default: $PITVIPER_PYROSCOPE_CREDENTIALS, "
    "$PITVIPER_OTLP_CREDENTIALS)\n"
    "      --tenant ID          sent as X-Scope-OrgID\n"
    "      --service-name NAME  the service that the profiles are shown under\n"
    "      --ca-file FILE       the certificates to trust\n"
    "  -V, --version            show the version\n"
    "  -h, --help               show this help\n\n"
    "Examples:\n"
    "  pitviper-push --pyroscope http://localhost:4040 run.pitviper\n"
    "  pitviper-push --otlp https://collector:4318 --credentials token.txt profiles/*.pitviper\n";

struct settings {
    struct pv_client_options client;
    const char *credentials, *service;
    bool serves_agent, is_done;
    char **files;
};

static struct pv_error *set_receiver(struct settings *settings, const struct pv_protocol *protocol)
{
    if (settings->client.protocol)
        return pv_error_new(PV_USAGE, "give one receiver only");
    settings->client.protocol = protocol;
    settings->client.url = optarg;
    return NULL;
}

static struct pv_error *apply(struct settings *settings, int key, const char *word)
{
    switch (key) {
    case 'p':
        return set_receiver(settings, &pv_pyroscope_protocol);
    case 'o':
        return set_receiver(settings, &pv_otlp_protocol);
    case 'c':
        settings->credentials = optarg;
        return NULL;
    case 't':
        settings->client.tenant = optarg;
        return NULL;
    case 's':
        settings->service = optarg;
        return NULL;
    case 'C':
        settings->client.ca_file = optarg;
        return NULL;
    case 'a':
        settings->serves_agent = true;
        return NULL;
    case 'h':
    case 'V':
        fputs(key == 'h' ? help : "pitviper-push " PV_VERSION "\n", stdout);
        settings->is_done = true;
        return NULL;
    case ':':
        return pv_error_new(PV_USAGE, "%s needs a value", word);
    default:
        return pv_error_new(PV_USAGE, "unknown option '%s'", word);
    }
}

static struct pv_error *parse(int count, char **words, struct settings *settings)
{
    static const struct option options[] = {
        {"pyroscope", required_argument, NULL, 'p'},
        {"otlp", required_argument, NULL, 'o'},
        {"credentials", required_argument, NULL, 'c'},
        {"tenant", required_argument, NULL, 't'},
        {"service-name", required_argument, NULL, 's'},
        {"ca-file", required_argument, NULL, 'C'},
        {"serve-agent", no_argument, NULL, 'a'},
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int key;
         !settings->is_done && (key = getopt_long(count, words, ":hV", options, NULL)) >= 0;)
        PV_TRY(apply(settings, key, words[optind - 1]));
    settings->files = words + optind;
    return NULL;
}

static bool is_over(void *lifetime)
{
    return pv_lifetime_is_over(lifetime);
}

static struct pv_error *open_client(struct settings *settings, struct pv_client **client)
{
    const char *inherited = getenv(settings->client.protocol->credentials_variable) ?: "";
    settings->client.credentials = pv_cursor_over(inherited, strlen(inherited));
    PV_AUTO_PTR(pv_input) input = NULL;
    if (settings->credentials) {
        PV_TRY(pv_input_open(settings->credentials, &input));
        settings->client.credentials = pv_input_read_rest(input, PV_CREDENTIALS_LIMIT);
        struct pv_error *error = pv_input_failure(input);
        if (error)
            return pv_error_context(error, "cannot read the credentials");
    }
    return pv_client_new(&settings->client, client);
}

static struct pv_error *serve_agent(struct pv_sender *uploader)
{
    uploader->counters = mmap(NULL, sizeof(*uploader->counters), PROT_READ | PROT_WRITE, MAP_SHARED,
                              PV_SPOOL_COUNTERS_FD, 0);
    if (uploader->counters == MAP_FAILED)
        return pv_error_new(PV_USAGE, "--serve-agent is only for the agent to give");
    uploader->counters->starts++;
    pv_queue_serve(uploader);
    return NULL;
}

static struct pv_error *run(int count, char **words)
{
    struct pv_lifetime lifetime;
    struct settings settings = {.client = {.should_give_up = is_over, .context = &lifetime}};
    PV_TRY(parse(count, words, &settings));
    if (settings.is_done)
        return NULL;
    if (!settings.client.protocol)
        return pv_error_new(PV_USAGE, "give --pyroscope URL or --otlp URL");
    if (!*settings.files && !settings.serves_agent)
        return pv_error_new(PV_USAGE, "give the files to upload");
    PV_AUTO_PTR(pv_client) client = NULL;
    PV_TRY(open_client(&settings, &client));
    pv_lifetime_begin(&lifetime, settings.serves_agent ? PV_SPOOL_LIFELINE_FD : -1);
    struct pv_upload_counters counters = {0};
    PV_AUTO(pv_sender)
    uploader = {settings.client.protocol, client, &lifetime, &counters,
                .service = settings.service};
    return settings.serves_agent ? serve_agent(&uploader)
                                 : pv_inputs_upload(&uploader, settings.files);
}

int main(int count, char **words)
{
    /* Other services may run as the same user, and its memory holds credentials. */
    prctl(PR_SET_DUMPABLE, 0);
    PV_AUTO_PTR(pv_error) error = run(count, words);
    if (!error)
        return EXIT_SUCCESS;
    if (error->status == PV_USAGE && !error->remedy)
        error = pv_error_remedy(error, "see 'pitviper-push --help'");
    pv_log_error(error);
    return error->status == PV_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
