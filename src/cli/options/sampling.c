/* The options of the commands that read a process. */
#include <strings.h>

#include "cli/options/operands.h"
#include "cli/options/options.h"

enum {
    RATE_LIMIT = 1000000
};

static struct pv_error *parse_pid(struct pv_settings *settings, const char *value)
{
    return pv_operand_pid(value, &settings->record.pid);
}

static struct pv_error *parse_container(struct pv_settings *settings, const char *value)
{
    settings->container.name = value;
    settings->record.sampler.subprocesses = true;
    return *value ? NULL : pv_error_new(PV_USAGE, "expected a container's name or id");
}

static struct pv_error *parse_rate(struct pv_settings *settings, const char *value)
{
    uint64_t rate;
    PV_TRY(pv_operand_count(value, RATE_LIMIT, &rate));
    settings->record.sampler.rate = (uint32_t)rate;
    return NULL;
}

static struct pv_error *parse_duration(struct pv_settings *settings, const char *value)
{
    settings->record.duration = 0;
    if (strcasecmp(value, "unlimited") == 0)
        return NULL;
    PV_AUTO_PTR(pv_error) error = pv_operand_seconds(value, &settings->record.duration);
    return error ? pv_error_new(PV_USAGE, "%s, or 'unlimited'", error->message) : NULL;
}

static struct pv_error *parse_kill_after(struct pv_settings *settings, const char *value)
{
    settings->has_kill_after = true;
    return pv_operand_moment(value, &settings->record.kill_after);
}

static struct pv_error *capture_streams(struct pv_settings *settings, const char *value)
{
    (void)value;
    settings->record.streams = PV_STREAMS_CAPTURED;
    return NULL;
}

static struct pv_error *parse_format(struct pv_settings *settings, const char *value)
{
    settings->record.format = pv_format_named(value);
    if (settings->record.format)
        return NULL;
    PV_AUTO(pv_text) names = {0};
    for (size_t i = 0; i < pv_format_count; i++)
        pv_text_printf(&names, "%s%s", i ? ", " : "", pv_formats[i].name);
    return pv_error_new(PV_USAGE, "expected one of %s", pv_text_string(&names));
}

static struct pv_error *parse_mode(struct pv_settings *settings, const char *value)
{
    size_t mode;
    PV_TRY(pv_operand_choice(value, pv_mode_names, PV_MODE_COUNT, &mode));
    settings->record.sampler.mode = (enum pv_mode)mode;
    settings->mode_name = pv_mode_names[mode];
    return NULL;
}

static struct pv_error *parse_engine(struct pv_settings *settings, const char *value)
{
    size_t engine;
    PV_TRY(pv_operand_choice(value, pv_engine_names, pv_engine_name_count, &engine));
    settings->record.sampler.engine = pv_engine_names[engine];
    settings->has_engine = true;
    return NULL;
}

static struct pv_error *count_locals(struct pv_settings *settings, const char *value)
{
    (void)value;
    settings->record.sampler.locals++;
    return NULL;
}

static struct pv_error *parse_label_variable(struct pv_settings *settings, const char *value)
{
    struct pv_wanted_labels *labels = &settings->record.sampler.labels;
    size_t length = 0;
    while (value[length] >= ' ' && value[length] <= '~')
        length++;
    if (!length || value[length] || length > PV_LONGEST_LABEL_VARIABLE)
        return pv_error_new(PV_USAGE,
                            "expected a ContextVar's name, of at most %d ASCII characters",
                            PV_LONGEST_LABEL_VARIABLE);
    if (labels->variable_count == PV_MOST_LABEL_VARIABLES)
        return pv_error_new(PV_USAGE, "expected at most %d variables", PV_MOST_LABEL_VARIABLES);
    labels->variables[labels->variable_count++] = value;
    return NULL;
}

#define OVER_TIME (PV_FOR_RECORD | PV_FOR_TOP)
#define BOTH (OVER_TIME | PV_FOR_DUMP)

// clang-format off
const struct pv_option pv_sampling_options[] = {
    {"pid", 'p', OVER_TIME, "PID", "the process to read, or any thread of it", .parse = parse_pid},
    {"pid", 'p', PV_FOR_DOCTOR, "PID", "also examine this process", .parse = parse_pid},
    {"container", 0, BOTH | PV_FOR_HEAP, "NAME", "all processes of a container: its name, POD/NAME or id",
     .parse = parse_container},
    {"host-root", 0, BOTH | PV_FOR_HEAP | PV_FOR_AGENT, "DIR", "where the host's files are, for containers' names (default: /)",
     PV_TEXT(container.host_root)},
    {"output", 'o', PV_FOR_RECORD, "FILE",
     "where to write; '-' is standard output (default: NAME-TIME.html)", PV_TEXT(record.output)},
    {"output", 'o', PV_FOR_CONVERT, "FILE", "where to write (default: standard output)",
     PV_TEXT(record.output)},
    {"output", 'o', PV_FOR_HEAP, "FILE", "also write a profile, with the holders' paths as its stacks",
     PV_TEXT(record.output)},
    {"format", 'f', PV_FOR_RECORD | PV_FOR_HEAP | PV_FOR_CONVERT, "FORMAT",
     "html, recording, flamegraph, raw, speedscope, chrometrace, pprof or stacks (default: by FILE's extension)",
     .parse = parse_format},
    {"duration", 'd', OVER_TIME, "SECONDS",
     "stop after this long, and end PROGRAM and its descendants with SIGTERM (default: unlimited)",
     .parse = parse_duration},
    {"kill-after", 0, OVER_TIME, "SECONDS", "send SIGKILL this long after that SIGTERM (default: 30)",
     .parse = parse_kill_after},
    {"rate", 'r', OVER_TIME, "HZ", "ticks a second (default: 100)", .parse = parse_rate},
    {"mode", 0, OVER_TIME, "MODE",
     "cpu: running threads (default); wall: all; gil: the GIL's holder", .parse = parse_mode},
    {"idle", 'i', OVER_TIME, NULL, "the same as --mode wall", PV_FLAG(idle)},
    {"gil", 'g', OVER_TIME, NULL, "the same as --mode gil", PV_FLAG(gil)},
    {"json", 'j', PV_FOR_DUMP | PV_FOR_HEAP | PV_FOR_DOCTOR, NULL, "print JSON", PV_FLAG(json)},
    {"locals", 'l', PV_FOR_DUMP, NULL, "show each frame's variables; repeat for longer values",
     .parse = count_locals},
    {"tasks", 0, PV_FOR_DUMP, NULL, "also show suspended asyncio tasks and greenlets",
     PV_FLAG(record.view.tasks)},
    {"tasks", 0, OVER_TIME, NULL, "also sample suspended asyncio tasks and greenlets; implies --mode wall",
     PV_FLAG(record.view.tasks)},
    {"requests", 0, BOTH | PV_FOR_AGENT, NULL, "label with the web request, Celery task or test, and the trace",
     PV_FLAG(record.sampler.labels.requests)},
    {"label-var", 0, BOTH | PV_FOR_AGENT, "NAME", "label with the value of this ContextVar; may be repeated",
     .parse = parse_label_variable},
    {"native", 'n', BOTH, NULL, "include C, C++, Rust and Cython frames", PV_FLAG(record.sampler.native)},
    {"native-all", 0, BOTH, NULL, "the same, with the interpreter's own frames too",
     PV_FLAG(record.sampler.resolver.keeps_plumbing)},
    {"kernel", 'k', OVER_TIME, NULL, "include the kernel's frames; needs eBPF or perf events",
     PV_FLAG(record.sampler.kernel)},
    {"gc", 0, BOTH, NULL, "put [gc] under the line that triggered a garbage collection",
     PV_FLAG(record.sampler.resolver.marks_collections)},
    {"memory", 0, PV_FOR_RECORD, NULL, "follow resident size, and show which lines and types grew",
     PV_FLAG(record.sampler.follows_memory)},
    {"subprocesses", 's', BOTH | PV_FOR_HEAP, NULL, "include the process's descendants",
     PV_FLAG(record.sampler.subprocesses)},
    {"threads", 't', PV_FOR_RECORD, NULL, "keep threads apart", PV_FLAG(record.view.threads)},
    {"threads", 't', PV_FOR_DUMP, NULL, NULL, PV_FLAG(record.view.threads)},
    {"no-native-threads", 0, BOTH, NULL, "leave out threads that run no Python",
     PV_FLAG(record.sampler.resolver.hides_native_threads)},
    {"no-attribution", 0, PV_FOR_RECORD | PV_FOR_TOP, NULL, "do not charge native workers to their caller",
     PV_FLAG(record.sampler.no_attribution)},
    {"function", 'F', PV_FOR_RECORD, NULL, "group by function rather than by line", PV_FLAG(function)},
    {"nolineno", 0, OVER_TIME, NULL, "show no line numbers", PV_FLAG(nolineno)},
    {"full-filenames", 0, BOTH, NULL, "show whole paths", PV_FLAG(record.view.full_filenames)},
    {"no-source", 0, PV_FOR_RECORD | PV_FOR_CONVERT, NULL, "put no source text in the output",
     PV_FLAG(filter.drops_sources)},
    {"nonblocking", 0, BOTH, NULL, "never pause a thread, even for native frames or locals",
     PV_FLAG(record.sampler.nonblocking)},
    {"blocking", 0, BOTH, NULL, "pause running threads with ptrace, which can cut a system call short",
     PV_FLAG(record.sampler.blocking)},
    {"engine", 0, BOTH, "ENGINE", "auto (default), bpf or remote; dump is always remote",
     .parse = parse_engine},
    {"stats", 0, PV_FOR_RECORD | PV_FOR_CONVERT, "FILE", "also write the counters as JSON", PV_TEXT(record.stats)},
    {"capture", 0, PV_FOR_RECORD, NULL, "hide PROGRAM's output unless it fails",
     .parse = capture_streams},
    {"hideprogress", 0, PV_FOR_RECORD, NULL, "show no progress line", PV_FLAG(record.hide_progress)},
    {"announce-start", 0, PV_FOR_RECORD, NULL, NULL, PV_FLAG(record.announces_start)},
    {"verbose", 'v', BOTH, NULL, "say how each interpreter was found, or why eBPF was refused", PV_FLAG(verbose)},
    {"verbose", 'v', PV_FOR_HEAP, NULL, "say how each interpreter was found", PV_FLAG(verbose)},
    {"verbose", 'v', PV_FOR_DOCTOR, NULL, "add the eBPF verifier's log", PV_FLAG(verbose)},
    {0},
};
// clang-format on
