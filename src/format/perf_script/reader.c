/* Reads the text of `perf script`: for each sample a heading, then its frames from the leaf, each
 * on an indented line. */
#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "format/perf_script/lines.h"
#include "format/table.h"
#include "profile/model/dedup.h"
#include "profile/model/values.h"

/* The part of a profile that may lie elsewhere by its samples than by their periods. */
#define TOLERATED_SHIFT 0.1

enum {
    HEAVIEST_SAMPLE = 1000 /* ticks of a clock */
};

struct parser {
    struct pv_reading *reading;
    struct pv_profile *profile;
    struct pv_dedup dedup;
    struct pv_map commands; /* by pid: 1 + the first that it had */
    /* Of the first sample. Other events do not add up with its. */
    bool has_begun;
    pv_string_id event;
    pv_value_id periods; /* the type that stores them, unless they are a clock's */
    int64_t start;
    uint64_t other_events;
    /* The sample whose frames are being read. */
    bool is_open, is_wanted;
    struct pv_sample sample;
    PV_ARRAY(pv_frame_id) frames;
    bool has_only_leaf; /* from the heading; a call chain replaces it */
};

static void parser_release(struct parser *parser)
{
    pv_dedup_release(&parser->dedup);
    pv_map_release(&parser->commands);
    PV_ARRAY_RELEASE(&parser->frames);
}

static void trim(struct pv_cursor *line)
{
    pv_cursor_literal(line, "\xef\xbb\xbf");
    while (pv_cursor_literal_at_end(line, "\r") || pv_cursor_literal_at_end(line, " ") ||
           pv_cursor_literal_at_end(line, "\t"))
        continue;
}

/* perf aligns an address in 16 columns, after a tab. */
static bool starts_call_chain(struct pv_cursor text)
{
    const size_t width = 16;
    struct pv_cursor rest = text;
    uint64_t address;
    return pv_cursor_literal(&rest, "\t") && pv_cursor_number(&rest, 16, &address) &&
           text.left - rest.left == 1 + width;
}

/* Also what has other fields than those needed, so that the error can say so. */
static bool recognises(struct pv_cursor start)
{
    pv_reader_skip_space(&start);
    if (pv_cursor_literal(&start, "# ========") && pv_cursor_past(&start, "# captured on"))
        return true;
    struct pv_cursor line;
    do {
        if (!pv_cursor_until(&start, '\n', &line))
            return false;
        trim(&line);
    } while (!line.left || pv_cursor_literal(&line, "#"));
    struct pv_perf_heading heading;
    return pv_perf_parse_heading(line, &heading) || starts_call_chain(start);
}

static void close_sample(struct parser *parser)
{
    struct pv_sample *sample = &parser->sample;
    struct pv_span span = parser->reading->span;
    if (parser->is_open && parser->is_wanted && pv_sample_clip(sample, 0, span.from, span.to)) {
        for (size_t i = parser->frames.count; i-- > 0;)
            sample->stack =
                pv_profile_add_stack(parser->profile, sample->stack, parser->frames.items[i]);
        pv_profile_add_sample(parser->profile, sample);
    }
    parser->is_open = false;
    parser->frames.count = 0;
}

static void begin(struct parser *parser, const struct pv_perf_heading *heading, pv_string_id event)
{
    struct pv_run *run = &parser->profile->run;
    const char *name = pv_profile_string(parser->profile, event);
    parser->has_begun = true;
    parser->event = event;
    parser->start = heading->time;
    bool is_clock = strcmp(name, "cpu-clock") == 0 || strcmp(name, "task-clock") == 0;
    if (is_clock || strcmp(name, "cycles") == 0 || strcmp(name, "cpu-cycles") == 0)
        run->mode = PV_MODE_CPU;
    if (is_clock && heading->period && heading->period <= PV_SECOND)
        run->rate = (uint32_t)pv_reader_samples_in(PV_SECOND, heading->period);
    else if (heading->period)
        parser->periods = pv_values_define(parser->profile, *name ? name : "period", "count");
}

static pv_thread_id thread_of(struct parser *parser, const struct pv_perf_heading *heading)
{
    pv_string_id name = pv_reader_string(parser->profile, heading->command);
    struct pv_profile_process process = {heading->pid, PV_NO_PROCESS, .command = name};
    if (heading->pid) {
        uint64_t *command = pv_map_slot(&parser->commands, (uint64_t)heading->pid);
        if (!*command || heading->tid == heading->pid)
            *command = 1 + (uint64_t)name;
        process.command = (pv_string_id)(*command - 1);
    }
    return pv_dedup_thread(&parser->dedup,
                           (struct pv_profile_thread){pv_dedup_process(&parser->dedup, process),
                                                      heading->tid, .name = name});
}

/* A file may have been joined from recordings at several rates. */
static uint32_t ticks_in(const struct pv_run *run, uint64_t period)
{
    if (!run->rate || !period)
        return 1;
    uint64_t ticks = pv_reader_samples_in(period, (uint64_t)pv_run_period(run));
    return (uint32_t)PV_MIN(ticks, (uint64_t)HEAVIEST_SAMPLE);
}

static void open_sample(struct parser *parser, const struct pv_perf_heading *heading)
{
    struct pv_run *run = &parser->profile->run;
    parser->is_open = true;
    parser->is_wanted = false;
    struct pv_cursor name = heading->event;
    if (pv_cursor_literal(&name, "PERF_RECORD_"))
        return;
    pv_string_id event = pv_reader_string(parser->profile, heading->event);
    if (!parser->has_begun)
        begin(parser, heading, event);
    parser->is_wanted = event == parser->event;
    parser->other_events += !parser->is_wanted;
    if (!parser->is_wanted)
        return;
    /* perf sorts by time. Where it could not, a sample takes the time of the one before. */
    parser->sample = (struct pv_sample){
        .time = PV_MAX(heading->time - parser->start, parser->sample.time),
        .thread = thread_of(parser, heading),
        .state = run->mode == PV_MODE_CPU ? PV_SAMPLE_ACTIVE : 0,
        .weight = ticks_in(run, heading->period),
    };
    run->duration = PV_MAX(
        run->duration, parser->sample.time + PV_MAX(pv_run_period(run) * parser->sample.weight, 1));
    if (parser->periods)
        pv_sample_add_value(&parser->sample, parser->periods, PV_MIN(heading->period, INT64_MAX));
    parser->has_only_leaf = pv_perf_is_frame(heading->rest);
    if (parser->has_only_leaf)
        PV_PUSH(&parser->frames, pv_perf_parse_frame(parser->profile, heading->rest));
}

static struct pv_error *add_frame(struct parser *parser, struct pv_cursor line)
{
    if (parser->has_only_leaf)
        parser->frames.count = 0;
    parser->has_only_leaf = false;
    PV_PUSH(&parser->frames, pv_perf_parse_frame(parser->profile, line));
    return pv_reader_check_depth(parser->frames.count);
}

/* An indented line that is no frame has what other fields add, such as a line of source. */
static struct pv_error *read_line(void *context, struct pv_cursor line)
{
    struct parser *parser = context;
    trim(&line);
    struct pv_cursor content = line;
    pv_cursor_skip_blanks(&content);
    struct pv_perf_heading heading;
    if (!content.left || pv_cursor_literal(&line, "#"))
        return NULL;
    if (pv_perf_parse_heading(content, &heading)) {
        close_sample(parser);
        open_sample(parser, &heading);
    } else if (!parser->is_open || content.left == line.left) {
        return pv_error_remedy(
            pv_error_new(PV_MALFORMED, "it is the text of 'perf script', but this line has no "
                                       "command, thread and time"),
            "run 'perf script' without -F, and keep its standard error out of the file");
    } else if (parser->is_wanted && pv_perf_is_frame(content)) {
        PV_TRY(add_frame(parser, content));
    }
    return pv_reader_check_limits(parser->profile);
}

/* perf finds the period for its frequency by starting each thread with tiny ones. Samples are shown
 * where they can be, as only they tell their noise. */
static bool counts_mislead(const struct pv_profile *profile, pv_value_id periods)
{
    double sum = (double)pv_values_sum(profile, periods), shift = 0;
    PV_EACH (total, &profile->totals)
        shift += fabs((double)pv_values_of_total(profile, total, periods) / sum -
                      (double)total->count / (double)profile->run.samples);
    return shift / 2 > TOLERATED_SHIFT;
}

static struct pv_error *read_perf_script(struct pv_reading *reading)
{
    struct pv_profile *profile = reading->profile;
    PV_AUTO(parser) parser = {reading, profile, .dedup.profile = profile};
    reading->has_times = true;
    PV_TRY(pv_reader_each_line(reading->input, read_line, &parser));
    close_sample(&parser);
    if (parser.periods && counts_mislead(profile, parser.periods)) {
        profile->shown_value = parser.periods;
        pv_log_note("the samples of %s have very unequal periods, so the sum of those is shown; "
                    "--value samples counts them",
                    pv_input_name(reading->input));
    }
    if (parser.other_events)
        pv_log_note("%s has several events: '%s' is read, and %" PRIu64
                    " samples of others are left out",
                    pv_input_name(reading->input), pv_profile_string(profile, parser.event),
                    parser.other_events);
    return NULL;
}

const struct pv_reader pv_perf_script_reader = {.recognises = recognises, .read = read_perf_script};
