/* pitviper under py-spy's name: its defaults, and the lines that its callers look for. */
#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/persona.h"
#include "profile/model/run.h"

static const struct {
    const char *format, *noun;
} nouns[] = {
    {"flamegraph", "flamegraph data"},
    {"raw", "raw flamegraph data"},
    {"speedscope", "speedscope file"},
    {"chrometrace", "chrome trace"},
};

static const char *noun_for(const struct pv_format *format)
{
    for (size_t i = 0; i < PV_COUNT(nouns); i++)
        if (strcmp(format->name, nouns[i].format) == 0)
            return nouns[i].noun;
    return format->name;
}

/* Flushed at once, as a caller may wait for the line. */
static PV_PRINTF(2, 3) void say(const struct pv_record_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PV_AUTO_FREE char *text = pv_vsprintf(format, arguments);
    va_end(arguments);
    FILE *out = strcmp(options->output, "-") == 0 ? stderr : stdout;
    bool has_prefix = *text && (options->hide_progress || options->streams == PV_STREAMS_INHERITED);
    PV_AUTO(pv_text) line = {0};
    pv_text_add_escaped(&line, text, PV_ESCAPE_TERMINAL);
    fprintf(out, "%s%s\n", has_prefix ? "py-spy> " : "", pv_text_string(&line));
    fflush(out);
}

static void say_begin(const struct pv_record_options *options)
{
    PV_AUTO(pv_text) span = {0};
    if (options->duration)
        pv_text_printf(&span, " for %.10g seconds", (double)options->duration / PV_SECOND);
    say(options, "Sampling process %" PRIu32 " times a second%s. Press Control-C to exit.",
        options->sampler.rate, pv_text_string(&span));
    say(options, "%s", "");
}

/* The stacks that were left out. One whose native part has a gap is kept, with its marker. */
static uint64_t count_errors(const struct pv_run *run)
{
    uint64_t count = run->losses[PV_LOSS_THREAD_EXITED] + run->losses[PV_LOSS_RING_FULL];
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        if (pv_loss_causes[loss].frame && loss != PV_LOSS_UNWIND_FAILED)
            count += run->losses[loss];
    return count;
}

static void note_losses(struct pv_run run)
{
    if (pv_run_kept_rate(&run))
        run.losses[PV_LOSS_MISSED_TICK] = 0;
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(&run, &losses);
    if (pv_text_length(&losses))
        pv_log_note("%s", pv_text_string(&losses));
}

static void say_end(const struct pv_record_options *options,
                    const struct pv_record_outcome *outcome)
{
    const struct pv_run *run = &outcome->profile->run;
    note_losses(*run);
    if (outcome->hint)
        pv_log_note("%s", outcome->hint);
    if (outcome->was_interrupted || outcome->has_ended) {
        say(options, "%s", "");
        say(options, "Stopped sampling because %s",
            outcome->was_interrupted ? "Control-C pressed" : "process exited");
    }
    if (outcome->path)
        say(options, "Wrote %s to '%s'. Samples: %" PRIu64 " Errors: %" PRIu64,
            noun_for(options->format), outcome->path, run->samples, count_errors(run));
}

static void settle(struct pv_settings *settings)
{
    static const struct pv_record_voice voice = {say_begin, say_end};
    struct pv_record_options *record = &settings->record;
    record->format = record->format ?: pv_format_named("flamegraph");
    record->voice = &voice;
    record->view.is_strict = true;
    record->ignores_status = true;
    record->writes_in_place = true;

    /* eBPF counts time on a CPU, where py-spy counts the ticks at which a thread is ready to run.
     */
    if (!settings->has_engine && !record->sampler.kernel)
        record->sampler.engine = "remote";
    record->sampler.no_attribution = true;
    record->sampler.skipped = PV_LANGUAGE_BIT(PV_LANGUAGE_RUBY);

    struct pv_resolver_options *resolver = &record->sampler.resolver;
    /* Callers pass --native-all to get those threads. */
    resolver->hides_native_threads |= !resolver->keeps_plumbing;
    resolver->hides_waits = true;
    resolver->skips_idle_holders = settings->gil && !settings->idle;
    resolver->drops_lost_stacks = true;
    resolver->unqualifies_names = true;
}

/* The local time as RFC 3339 has it, and only the last part of an ending such as ".trace.json". */
static char *name_output(const char *stem, const char *ending)
{
    char when[32], zone[8];
    time_t now = pv_clock_today();
    struct tm local;
    strftime(when, sizeof(when), "%Y-%m-%dT%H:%M:%S", localtime_r(&now, &local));
    strftime(zone, sizeof(zone), "%z", &local);
    ending = strrchr(ending, '.');
    return local.tm_gmtoff ? pv_sprintf("%s-%s%.3s:%s%s", stem, when, zone, zone + 3, ending)
                           : pv_sprintf("%s-%sZ%s", stem, when, ending);
}

/* By this line gProfiler knows a process that has ended from a failure. */
static void preface_error(const struct pv_settings *settings)
{
    pid_t pid = settings->dump.pids.count == 1 ? *settings->dump.pids.items : settings->record.pid;
    PV_AUTO_FREE char *link = pv_sprintf("/proc/%d/exe", pid);
    char first;
    if (pid && readlink(link, &first, 1) < 0 && errno == ENOENT)
        fputs("Error: Failed to get process executable name. Check that the process is running.\n",
              stderr);
}

const struct pv_persona pv_py_spy_persona = {
    .name = "py-spy",
    .version = "0.4.2",
    .commands = (const struct pv_command *const[]){&pv_record_command, &pv_top_command,
                                                   &pv_dump_command, &pv_completions_command, NULL},
    .caveat =
        "This is pitviper under the name py-spy, with py-spy's defaults in place of its own:\n"
        "the format is flamegraph whatever the file's name, and the engine is remote.\n",
    .name_output = name_output,
    .settle = settle,
    .preface_error = preface_error,
};
