/* The agent's options. Most are gProfiler's, so their letters differ from those of `record`. */
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/options/operands.h"
#include "cli/options/options.h"

enum {
    /* Each sample of each CPU has its native stack copied. */
    RATE_LIMIT = 2000,
    KEEP_NUMBER_LIMIT = 1000000,
};

typedef struct pv_error *item_parser(struct pv_agent_options *options, const char *item);

static struct pv_error *parse_list(struct pv_settings *settings, const char *value,
                                   item_parser *parse)
{
    PV_AUTO_FREE char *items = pv_strdup(value);
    for (char *rest = items, *item; (item = strsep(&rest, ","));)
        PV_TRY(parse(&settings->agent, item));
    return NULL;
}

static struct pv_error *parse_frequency(struct pv_settings *settings, const char *value)
{
    uint64_t rate;
    PV_TRY(pv_operand_count(value, RATE_LIMIT, &rate));
    settings->agent.rate = (uint32_t)rate;
    return NULL;
}

static struct pv_error *parse_duration(struct pv_settings *settings, const char *value)
{
    /* Files are named by the second. */
    PV_AUTO_PTR(pv_error) error = pv_operand_seconds(value, &settings->agent.interval);
    if (error || settings->agent.interval < PV_SECOND)
        return pv_error_new(PV_USAGE, "expected a number of seconds, at least 1");
    return NULL;
}

static struct pv_error *add_pid(struct pv_agent_options *options, const char *item)
{
    if (options->pid_count == PV_AGENT_PID_LIMIT)
        return pv_error_new(PV_USAGE, "expected at most %d process ids", PV_AGENT_PID_LIMIT);
    return pv_operand_pid(item, &options->pids[options->pid_count++]);
}

static struct pv_error *parse_pids(struct pv_settings *settings, const char *value)
{
    return parse_list(settings, value, add_pid);
}

static struct pv_error *add_format(struct pv_agent_options *options, const char *item)
{
    /* The others need each sample's time, which an interval does not keep. */
    static const char *const names[] = {"pprof", "recording", "flamegraph", "raw"};
    size_t index;
    PV_TRY(pv_operand_choice(item, names, PV_COUNT(names), &index));
    options->archive.formats |= 1U << (pv_format_named(names[index]) - pv_formats);
    return NULL;
}

static struct pv_error *parse_formats(struct pv_settings *settings, const char *value)
{
    return parse_list(settings, value, add_format);
}

static struct pv_error *add_limit(struct pv_agent_options *options, const char *item)
{
    static const struct {
        const char *name;
        uint64_t seconds, bytes;
    } units[] = {
        {"s", 1, 0},        {"min", 60, 0},     {"h", 3600, 0},     {"d", 86400, 0},
        {"KB", 0, 1 << 10}, {"MB", 0, 1 << 20}, {"GB", 0, 1 << 30},
    };
    struct pv_cursor text = pv_cursor_over(item, strlen(item));
    uint64_t number;
    bool has_number = pv_cursor_number(&text, 10, &number) && number && number <= KEEP_NUMBER_LIMIT;
    for (size_t i = 0; has_number && i < PV_COUNT(units); i++) {
        if (strcasecmp((const char *)text.next, units[i].name) != 0)
            continue;
        struct pv_keep *keep = &options->archive.keep;
        keep->seconds = (int64_t)(number * units[i].seconds) ?: keep->seconds;
        keep->bytes = number * units[i].bytes ?: keep->bytes;
        return NULL;
    }
    return pv_error_new(PV_USAGE, "expected an age in s, min, h or d, a size in KB, MB or GB, or "
                                  "both, as in 7d,500MB");
}

static struct pv_error *parse_keep(struct pv_settings *settings, const char *value)
{
    return parse_list(settings, value, add_limit);
}

static struct pv_error *parse_engine(struct pv_settings *settings, const char *value)
{
    size_t engine;
    PV_TRY(pv_operand_choice(value, pv_engine_names, pv_engine_name_count, &engine));
    settings->agent.engine = pv_engine_names[engine];
    return NULL;
}

/* One unwinder serves for all three of gProfiler's ways. */
static struct pv_error *parse_perf_mode(struct pv_settings *settings, const char *value)
{
    static const char *const modes[] = {"disabled", "none", "fp", "dwarf", "smart"};
    size_t mode;
    PV_TRY(pv_operand_choice(value, modes, PV_COUNT(modes), &mode));
    settings->agent.only_runtimes = mode < 2;
    return NULL;
}

static struct pv_error *skip_python(struct pv_settings *settings, const char *value)
{
    (void)value;
    settings->agent.skipped |= PV_LANGUAGE_BIT(PV_LANGUAGE_PYTHON);
    return NULL;
}

static struct pv_error *skip_ruby(struct pv_settings *settings, const char *value)
{
    (void)value;
    settings->agent.skipped |= PV_LANGUAGE_BIT(PV_LANGUAGE_RUBY);
    return NULL;
}

static struct pv_error *skip_java(struct pv_settings *settings, const char *value)
{
    (void)value;
    settings->agent.skipped |= PV_LANGUAGE_BIT(PV_LANGUAGE_JAVA);
    return NULL;
}

static struct pv_error *parse_python_mode(struct pv_settings *settings, const char *value)
{
    static const char *const modes[] = {"auto", "pyperf", "pyspy", "py-spy", "disabled", "none"};
    static const char *const engines[PV_COUNT(modes)] = {"auto", "bpf", "remote", "remote"};
    size_t mode;
    PV_TRY(pv_operand_choice(value, modes, PV_COUNT(modes), &mode));
    settings->agent.engine = engines[mode] ?: settings->agent.engine;
    settings->agent.skipped &= ~PV_LANGUAGE_BIT(PV_LANGUAGE_PYTHON);
    return engines[mode] ? NULL : skip_python(settings, value);
}

// clang-format off
const struct pv_option pv_agent_options[] = {
    {"output-dir", 'o', PV_FOR_AGENT, "DIR", "where to write each interval's files", PV_TEXT(agent.archive.directory)},
    {"continuous", 'c', PV_FOR_AGENT, NULL, "go on after the first interval", PV_FLAG(agent.is_continuous)},
    {"profiling-duration", 'd', PV_FOR_AGENT, "SECONDS", "of an interval (default: 60)", .parse = parse_duration},
    {"profiling-frequency", 'f', PV_FOR_AGENT, "HZ", "samples a second of CPU time (default: 11)",
     .parse = parse_frequency},
    {"pids", 0, PV_FOR_AGENT, "PID,...", "only these processes", .parse = parse_pids},
    {"cgroup", 0, PV_FOR_AGENT, "PATH", "only the processes in and below this cgroup", PV_TEXT(agent.cgroup)},
    {"format", 0, PV_FOR_AGENT, "FORMAT,...", "also write these, such as pprof or recording",
     .parse = parse_formats},
    {"no-flamegraph", 0, PV_FOR_AGENT, NULL, "write no .html files", PV_FLAG(agent.archive.skips_report)},
    {"keep", 0, PV_FOR_AGENT, "AGE,SIZE", "delete older intervals' files, as in 7d,500MB (default: keep all)",
     .parse = parse_keep},
    {"rotating-output", 0, PV_FOR_AGENT, NULL, "keep only the last interval's files", PV_FLAG(agent.archive.rotates)},
    {"service-name", 0, PV_FOR_AGENT, "NAME", "the service label of all processes", PV_TEXT(agent.service)},
    {"host-name", 0, PV_FOR_AGENT, "NAME", "the host label (default: the kernel's)", PV_TEXT(agent.host_name)},
    {"command-lines", 0, PV_FOR_AGENT, NULL, "export command lines, which may hold secrets",
     PV_FLAG(agent.exports_commands)},
    {"engine", 0, PV_FOR_AGENT, "ENGINE", "auto (default), bpf or remote", .parse = parse_engine},
    {"python-mode", 0, PV_FOR_AGENT, "MODE", "auto, pyperf (bpf), pyspy (remote) or disabled",
     .parse = parse_python_mode},
    {"no-attribution", 0, PV_FOR_AGENT, NULL, "do not charge native workers to their caller",
     PV_FLAG(agent.no_attribution)},
    {"no-python", 0, PV_FOR_AGENT, NULL, "treat Python as a native program", .parse = skip_python},
    {"no-ruby", 0, PV_FOR_AGENT, NULL, "treat Ruby as a native program", .parse = skip_ruby},
    {"no-java", 0, PV_FOR_AGENT, NULL, "treat Java as a native program", .parse = skip_java},
    {"perf-mode", 0, PV_FOR_AGENT, "MODE", "disabled: only Python and Ruby programs; fp, dwarf, smart: all",
     .parse = parse_perf_mode},
    {"flamegraph", 0, PV_FOR_AGENT, NULL, NULL, PV_FLAG(ignored)},
    {"verbose", 'v', PV_FOR_AGENT, NULL, "log each file, and how each interpreter was found", PV_FLAG(verbose)},
    {0},
};
// clang-format on
