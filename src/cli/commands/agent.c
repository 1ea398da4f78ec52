#include "agent/agent.h"
#include "base/clock.h"
#include "cli/commands/commands.h"

/* gProfiler's. */
#define DEFAULT_RATE 11
#define DEFAULT_INTERVAL (60 * PV_SECOND)

#define DEFAULT_SPOOL_SIZE ((uint64_t)256 << 20)
#define NOBODY 65534

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    *status = 0;
    struct pv_agent_options *options = &settings->agent;
    if (*words)
        return pv_error_new(PV_USAGE, "unexpected argument '%s'", *words);
    if (!options->archive.directory && !pv_upload_is_wanted(&options->upload))
        return pv_error_new(PV_USAGE, "give --output-dir DIRECTORY, --pyroscope URL or --otlp URL");
    if (!pv_runtimes_want_interpreter(options->skipped) && options->only_runtimes)
        return pv_error_new(PV_USAGE,
                            "with --perf-mode, Python and Ruby all disabled, nothing is left");
    options->labels = settings->record.sampler.labels;
    options->host_root = settings->container.host_root;
    options->engine = options->engine ?: pv_engine_names[0];
    options->rate = options->rate ?: DEFAULT_RATE;
    options->interval = options->interval ?: DEFAULT_INTERVAL;
    options->archive.is_private = options->exports_commands;
    options->upload.spool = options->upload.spool ?: PV_DEFAULT_SPOOL;
    options->upload.spool_size = options->upload.spool_size ?: DEFAULT_SPOOL_SIZE;
    options->upload.user = options->upload.user ?: NOBODY;
    return pv_agent_run(options);
}

const struct pv_command pv_agent_command = {
    .name = "agent",
    .id = PV_FOR_AGENT,
    .summary = "Profile every process of the host, continuously",
    .usage = "  pitviper agent [OPTIONS] --output-dir DIRECTORY\n"
             "  pitviper agent [OPTIONS] --pyroscope URL\n",
    .examples = "  sudo pitviper agent -o profiles -d 30\n"
                "  sudo pitviper agent -c -o /var/lib/pitviper --keep 7d,2GB --format pprof\n"
                "  sudo pitviper agent -c -o profiles --cgroup /system.slice/app.service\n"
                "  sudo pitviper agent -c -d 15 --pyroscope http://pyroscope:4040 --listen 9464\n",
    .run = run,
};
