#include "cli/options.h"

#include <math.h>
#include <stddef.h>
#include <strings.h>

#include "base/clock.h"

enum {
    DEFAULT_RATE = 100,
    RATE_LIMIT = 1000000,
};

/* A century, which keeps every sum of times far from overflow. */
#define DURATION_LIMIT (100.0 * 365 * 24 * 3600)

static bool parse_count(const char *text, unsigned base, uint64_t limit, uint64_t *count)
{
    struct pv_cursor digits = pv_cursor_over(text, strlen(text));
    return pv_cursor_number(&digits, base, count) && digits.left == 0 && *count >= 1 &&
           *count <= limit;
}

static struct pv_error *parse_pid(struct pv_settings *settings, const char *value)
{
    bool is_hex = strncasecmp(value, "0x", 2) == 0;
    uint64_t pid;
    if (!parse_count(value + (is_hex ? 2 : 0), is_hex ? 16 : 10, INT32_MAX, &pid))
        return pv_error_new(PV_USAGE, "expected a process id");
    settings->record.pid = (pid_t)pid;
    return NULL;
}

static struct pv_error *parse_rate(struct pv_settings *settings, const char *value)
{
    uint64_t rate;
    if (!parse_count(value, 10, RATE_LIMIT, &rate))
        return pv_error_new(PV_USAGE, "expected a whole number from 1 to %d", RATE_LIMIT);
    settings->record.sampler.rate = (uint32_t)rate;
    return NULL;
}

static struct pv_error *parse_duration(struct pv_settings *settings, const char *value)
{
    settings->record.duration = 0;
    if (strcasecmp(value, "unlimited") == 0)
        return NULL;
    char *end = NULL;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0 && seconds <= DURATION_LIMIT))
        return pv_error_new(PV_USAGE, "expected a number of seconds above 0, or 'unlimited'");
    settings->record.duration = (int64_t)ceil(seconds * (double)PV_SECOND);
    return NULL;
}

static struct pv_error *parse_path(const char **path, const char *value)
{
    *path = value;
    return *value ? NULL : pv_error_new(PV_USAGE, "expected a file name");
}

static struct pv_error *parse_output(struct pv_settings *settings, const char *value)
{
    return parse_path(&settings->record.output, value);
}

static struct pv_error *parse_stats(struct pv_settings *settings, const char *value)
{
    return parse_path(&settings->record.stats, value);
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

static struct pv_error *choose(const char *const *names, size_t count, const char *value,
                               size_t *index)
{
    PV_AUTO(pv_text) list = {0};
    for (*index = 0; *index < count; ++*index) {
        if (strcasecmp(value, names[*index]) == 0)
            return NULL;
        pv_text_printf(&list, "%s%s", *index ? ", " : "", names[*index]);
    }
    return pv_error_new(PV_USAGE, "expected one of %s", pv_text_string(&list));
}

static struct pv_error *parse_mode(struct pv_settings *settings, const char *value)
{
    size_t mode;
    PV_TRY(choose(pv_mode_names, PV_MODE_COUNT, value, &mode));
    settings->record.sampler.mode = (enum pv_mode)mode;
    settings->mode_name = pv_mode_names[mode];
    return NULL;
}

static struct pv_error *parse_engine(struct pv_settings *settings, const char *value)
{
    size_t engine;
    PV_TRY(choose(pv_engine_names, pv_engine_name_count, value, &engine));
    settings->record.sampler.engine = pv_engine_names[engine];
    return NULL;
}

#define FLAG(field) .flag = offsetof(struct pv_settings, field)
#define BOTH (PV_FOR_RECORD | PV_FOR_DUMP)

// clang-format off
const struct pv_option pv_options[] = {
    {"pid", 'p', BOTH, "PID", "the process to read, or any thread of it", .parse = parse_pid},
    {"pid", 'p', PV_FOR_DOCTOR, "PID", "also examine this process", .parse = parse_pid},
    {"output", 'o', PV_FOR_RECORD, "FILE",
     "where to write; '-' is standard output (default: NAME-TIME.svg)", .parse = parse_output},
    {"format", 'f', PV_FOR_RECORD, "FORMAT",
     "flamegraph, raw, speedscope or chrometrace (default: by FILE's extension)",
     .parse = parse_format},
    {"duration", 'd', PV_FOR_RECORD, "SECONDS",
     "stop after this long (default: unlimited)", .parse = parse_duration},
    {"rate", 'r', PV_FOR_RECORD, "HZ", "ticks a second (default: 100)", .parse = parse_rate},
    {"mode", 0, PV_FOR_RECORD, "MODE",
     "cpu: running threads (default); wall: all; gil: the GIL's holder", .parse = parse_mode},
    {"idle", 'i', PV_FOR_RECORD, NULL, "the same as --mode wall", FLAG(idle)},
    {"gil", 'g', PV_FOR_RECORD, NULL, "the same as --mode gil", FLAG(gil)},
    {"json", 'j', PV_FOR_DUMP | PV_FOR_DOCTOR, NULL, "print JSON", FLAG(json)},
    {"native", 'n', BOTH, NULL, "include C, C++, Rust and Cython frames", FLAG(record.sampler.native)},
    {"native-all", 0, BOTH, NULL, "the same, with the interpreter's own frames too",
     FLAG(record.sampler.resolver.keeps_plumbing)},
    {"kernel", 'k', PV_FOR_RECORD, NULL, "include the kernel's frames; needs eBPF",
     FLAG(record.sampler.kernel)},
    {"subprocesses", 's', BOTH, NULL, "include the process's descendants",
     FLAG(record.sampler.subprocesses)},
    {"threads", 't', PV_FOR_RECORD, NULL, "keep threads apart", FLAG(record.view.threads)},
    {"threads", 't', PV_FOR_DUMP, NULL, NULL, FLAG(record.view.threads)},
    {"no-native-threads", 0, BOTH, NULL, "leave out threads that run no Python",
     FLAG(record.sampler.resolver.hides_native_threads)},
    {"function", 'F', PV_FOR_RECORD, NULL, "group by function rather than by line", FLAG(function)},
    {"nolineno", 0, PV_FOR_RECORD, NULL, "show no line numbers", FLAG(nolineno)},
    {"full-filenames", 0, BOTH, NULL, "show whole paths", FLAG(record.view.full_filenames)},
    {"nonblocking", 0, BOTH, NULL, "never pause a thread, at a small cost in exactness",
     FLAG(record.sampler.nonblocking)},
    {"engine", 0, BOTH, "ENGINE", "auto (default), bpf or remote; dump is always remote",
     .parse = parse_engine},
    {"stats", 0, PV_FOR_RECORD, "FILE", "also write the counters as JSON", .parse = parse_stats},
    {"capture", 0, PV_FOR_RECORD, NULL, "hide PROGRAM's output unless it fails",
     FLAG(record.capture)},
    {"hideprogress", 0, PV_FOR_RECORD, NULL, "show no progress line", FLAG(record.hide_progress)},
    {"verbose", 'v', BOTH, NULL, "say how each interpreter was found, or why eBPF was refused", FLAG(verbose)},
    {"verbose", 'v', PV_FOR_DOCTOR, NULL, "add the eBPF verifier's log", FLAG(verbose)},
    {"help", 'h', BOTH | PV_FOR_DOCTOR, NULL, "show this help", FLAG(help)},
};
// clang-format on

const size_t pv_option_count = PV_COUNT(pv_options);

void pv_settings_init(struct pv_settings *settings)
{
    *settings = (struct pv_settings){
        .record.sampler = {.rate = DEFAULT_RATE, .engine = pv_engine_names[0]},
    };
}
