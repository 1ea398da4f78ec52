/* The options of the commands that read files. */
#include <string.h>

#include "base/alloc.h"
#include "cli/options/operands.h"
#include "cli/options/options.h"

static struct pv_error *add_pattern(struct pv_pattern_texts *texts, const char *value)
{
    if (!*value)
        return pv_error_new(PV_USAGE, "expected a pattern");
    if (texts->count == PV_MOST_PATTERNS)
        return pv_error_new(PV_USAGE, "expected at most %d patterns; join them with '|'",
                            PV_MOST_PATTERNS);
    texts->items[texts->count++] = value;
    PV_AUTO(pv_patterns) trial = {0};
    return pv_patterns_compile(&trial, texts);
}

static struct pv_error *parse_process(struct pv_settings *settings, const char *value)
{
    return add_pattern(&settings->filter.processes, value);
}

static struct pv_error *parse_thread(struct pv_settings *settings, const char *value)
{
    return add_pattern(&settings->filter.threads, value);
}

static struct pv_error *parse_focus(struct pv_settings *settings, const char *value)
{
    return add_pattern(&settings->filter.focus, value);
}

static struct pv_error *parse_ignore(struct pv_settings *settings, const char *value)
{
    return add_pattern(&settings->filter.ignore, value);
}

static struct pv_error *add_text(struct pv_pattern_texts *texts, const char *value)
{
    if (texts->count == PV_MOST_PATTERNS)
        return pv_error_new(PV_USAGE, "expected it at most %d times", PV_MOST_PATTERNS);
    texts->items[texts->count++] = value;
    return NULL;
}

static struct pv_error *parse_label(struct pv_settings *settings, const char *value)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return pv_error_new(PV_USAGE, "expected KEY=PATTERN, such as request=/orders");
    settings->record.labels = &settings->filter.labels;
    return add_text(&settings->filter.labels.choices, value);
}

static struct pv_error *parse_by_label(struct pv_settings *settings, const char *value)
{
    if (!*value)
        return pv_error_new(PV_USAGE, "expected a label's key, such as request");
    settings->record.labels = &settings->filter.labels;
    return add_text(&settings->filter.labels.roots, value);
}

static struct pv_error *check_span(const struct pv_filter *filter)
{
    if (filter->to && filter->from >= filter->to)
        return pv_error_new(PV_USAGE, "expected --from to be before --to");
    return NULL;
}

static struct pv_error *parse_offset(const char *value, const char *sibling, int64_t *offset)
{
    struct pv_error *error = pv_operand_moment(value, offset);
    struct pv_clock_time time;
    PV_AUTO_PTR(pv_error) as_time = pv_clock_time_parse(value, &time);
    if (error && !as_time)
        return pv_error_remedy(error, "for an age or a time of day, give %s", sibling);
    return error;
}

static struct pv_error *parse_from(struct pv_settings *settings, const char *value)
{
    PV_TRY(parse_offset(value, "--since", &settings->filter.from));
    return check_span(&settings->filter);
}

static struct pv_error *parse_to(struct pv_settings *settings, const char *value)
{
    PV_TRY(parse_offset(value, "--until", &settings->filter.to));
    if (settings->filter.to == 0)
        return pv_error_new(PV_USAGE, "expected a number of seconds above 0");
    return check_span(&settings->filter);
}

static struct pv_error *parse_since(struct pv_settings *settings, const char *value)
{
    return pv_window_ends_add(&settings->window_ends, false, value);
}

static struct pv_error *parse_until(struct pv_settings *settings, const char *value)
{
    return pv_window_ends_add(&settings->window_ends, true, value);
}

static struct pv_error *parse_mode(struct pv_settings *settings, const char *value)
{
    size_t mode;
    PV_TRY(pv_operand_choice(value, pv_mode_names, PV_MODE_COUNT, &mode));
    settings->filter.mode = (enum pv_mode)mode;
    settings->filter.has_mode = true;
    return NULL;
}

static struct pv_error *parse_my_code(struct pv_settings *settings, const char *value)
{
    if (!*value || *value == '/' || strpbrk(value, " *"))
        return pv_error_new(PV_USAGE, "expected a package as it is imported, such as shop.cart");
    pv_text_printf(&settings->my_code, "%s%s", pv_text_length(&settings->my_code) ? "," : "",
                   value);
    settings->filter.my_code = settings->record.my_code = pv_text_string(&settings->my_code);
    return NULL;
}

static struct pv_error *parse_stall_threshold(struct pv_settings *settings, const char *value)
{
    const uint64_t hour = 3600UL * 1000;
    size_t digits = strspn(value, "0123456789");
    PV_AUTO_FREE char *number = pv_strndup(value, strcmp(value + digits, "ms") ? SIZE_MAX : digits);
    uint64_t milliseconds;
    PV_TRY(pv_operand_count(number, hour, &milliseconds));
    settings->record.stall_threshold = (int64_t)milliseconds * PV_MILLISECOND;
    return NULL;
}

#define READING (PV_FOR_CONVERT | PV_FOR_REPORT | PV_FOR_DIFF)

// clang-format off
const struct pv_option pv_reading_options[] = {
    {"threads", 't', PV_FOR_CONVERT | PV_FOR_REPORT, NULL, "keep threads apart", PV_FLAG(record.view.threads)},
    {"subprocesses", 's', PV_FOR_CONVERT | PV_FOR_REPORT, NULL, "keep processes apart", PV_FLAG(record.view.processes)},
    {"function", 'F', READING & ~PV_FOR_REPORT, NULL, "group by function rather than by line", PV_FLAG(function)},
    {"nolineno", 0, READING, NULL, "show no line numbers", PV_FLAG(nolineno)},
    {"full-filenames", 0, READING, NULL, "show whole paths", PV_FLAG(record.view.full_filenames)},
    {"my-code", 0, READING | PV_FOR_RECORD | PV_FOR_TOP, "PACKAGE",
     "count this installed package as your code; may be repeated", .parse = parse_my_code},
    {"stall-threshold", 0, PV_FOR_RECORD | PV_FOR_CONVERT | PV_FOR_REPORT, "MILLISECONDS",
     "how long an event loop may go without polling (default: 100)", .parse = parse_stall_threshold},
    {"value", 0, READING, "NAME", "add up this value, such as memory_growth (default: samples)",
     PV_TEXT(filter.value)},
    {"since", 0, READING, "TIME", "only from this age, time or date on, such as 5m or 14:03", .parse = parse_since},
    {"until", 0, READING, "TIME", "only up to this age, time or date", .parse = parse_until},
    {"from", 0, READING, "SECONDS", "leave out so many seconds at the start", .parse = parse_from},
    {"to", 0, READING, "SECONDS", "stop so many seconds after the start", .parse = parse_to},
    {"process", 0, READING, "PATTERN", "only processes with this pid, command or container",
     .parse = parse_process},
    {"thread", 0, READING, "PATTERN", "only threads with this id or name", .parse = parse_thread},
    {"label", 0, READING | PV_FOR_RECORD | PV_FOR_TOP, "KEY=PATTERN",
     "only samples with such a label, as in request=/orders", .parse = parse_label},
    {"by-label", 0, READING | PV_FOR_RECORD, "KEY", "put this label's value at the root of each stack",
     .parse = parse_by_label},
    {"by-label", 0, PV_FOR_TOP, "KEY", "start with a row for each value of this label", .parse = parse_by_label},
    {"mode", 0, READING, "MODE", "narrow a wall recording to cpu or gil", .parse = parse_mode},
    {"focus", 0, READING, "PATTERN", "only stacks with such a function, file or library",
     .parse = parse_focus},
    {"ignore", 0, READING, "PATTERN", "no stacks with such a function, file or library",
     .parse = parse_ignore},
    {"hide-native", 0, READING, NULL, "count native and kernel frames as their Python caller",
     PV_FLAG(filter.hides_native)},
    {"no-attribution", 0, READING, NULL, "do not charge native workers to their caller",
     PV_FLAG(filter.drops_attribution)},
    {0},
};
// clang-format on
