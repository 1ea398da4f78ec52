/* Reads speedscope's format: "sampled" and "evented" profiles, over one table of frames. Each
 * profile becomes a thread. The format has amounts but no counts of samples, so those are known
 * only where the weights show a period. */
#include <math.h>

#include "base/json_lookup.h"
#include "base/log.h"
#include "format/frame_text.h"
#include "format/table.h"
#include "format/weights.h"
#include "profile/model/dedup.h"
#include "profile/model/values.h"

enum {
    /* Round totals look like a few samples at a low rate. */
    LOW_RATE = 10,
    FEW_SAMPLES = 10,
    LARGEST_FILE = 1 << 30, /* it is held in memory, as its frames may come last */
    MOST_FRAMES = 10000000,
    HIGHEST_RATE = 100000,
};

static const double TOLERANCE = 1e-3; /* of a period, for weights that were rounded */
static const double LARGEST_AMOUNT = 0x1p62;

enum profile_member {
    TYPE,
    NAME,
    UNIT,
    SAMPLES,
    WEIGHTS,
    EVENTS,
    MEMBER_COUNT
};

static const char *const profile_keys[MEMBER_COUNT] = {"type",    "name",    "unit",
                                                       "samples", "weights", "events"};

enum quantity {
    NO_UNIT,
    TIME,
    BYTES
};

static const struct pv_value_type value_types[] = {
    [NO_UNIT] = {PV_WEIGHT, "count"},
    [TIME] = {"time", "nanoseconds"},
    [BYTES] = {"space", "bytes"},
};

/* One of the file's profiles. */
struct part {
    struct pv_cursor members[MEMBER_COUNT];
    enum quantity quantity;
    double scale; /* from its unit to that of its type of value */
    bool is_evented;
};

struct listed_frame {
    pv_frame_id id;
    bool is_owner; /* it stands for a process or a thread, which the profile's name tells too */
};

struct parser {
    struct pv_profile *profile;
    struct pv_dedup dedup;
    struct pv_cursor parts;
    PV_ARRAY(struct listed_frame) frames;
    struct pv_map commands; /* by pid */
    enum quantity quantity;
    double period; /* the amount of one sample; 0 if amounts are stored as a value */
    double scale;  /* besides a part's, so that fractions survive */
    double carry;  /* what rounding has left over */
};

/* What a pass over all amounts finds. */
struct spread {
    double least;
    uint64_t count, at_least; /* how many are not 0, and how many of them are the least */
    bool has_events, has_fractions;
};

static void parser_release(struct parser *parser)
{
    pv_dedup_release(&parser->dedup);
    PV_ARRAY_RELEASE(&parser->frames);
    pv_map_release(&parser->commands);
}

static bool recognises(struct pv_cursor start)
{
    pv_reader_skip_space(&start);
    return pv_cursor_literal(&start, "{") &&
           (pv_cursor_past(&start, "speedscope.app/") || pv_cursor_past(&start, "\"startValue\"") ||
            (pv_cursor_past(&start, "\"shared\"") && pv_cursor_past(&start, "\"frames\"")));
}

static struct pv_error *damage(const char *what)
{
    return pv_error_remedy(pv_error_new(PV_MALFORMED, "it is in speedscope's format, but %s", what),
                           "have the profiler write it again");
}

/* With -s and -t, py-spy starts stacks with `process PID:"COMMAND"` and `thread (ID): NAME`. */
static bool read_owner(struct parser *parser, const char *name)
{
    struct pv_cursor text = pv_cursor_over(name, strlen(name));
    uint64_t id;
    if (pv_cursor_literal(&text, "thread ("))
        return pv_cursor_number(&text, 10, &id);
    if (!pv_cursor_literal(&text, "process ") || !pv_cursor_number(&text, 10, &id) ||
        !pv_cursor_literal(&text, ":\"") || !pv_cursor_literal_at_end(&text, "\""))
        return false;
    *pv_map_slot(&parser->commands, id) = pv_reader_string(parser->profile, text);
    return true;
}

static struct pv_error *read_frames(struct parser *parser, struct pv_cursor shared)
{
    struct pv_cursor items = pv_json_lookup_items(pv_json_lookup_member(shared, "frames"));
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        if (parser->frames.count == MOST_FRAMES)
            return pv_error_new(PV_MALFORMED, "it is past the limit of %d frames", MOST_FRAMES);
        struct pv_frame frame = {0};
        frame.name = pv_reader_json_string(parser->profile, pv_json_lookup_member(item, "name"));
        frame.file = pv_reader_json_string(parser->profile, pv_json_lookup_member(item, "file"));
        uint64_t line = 0;
        pv_json_lookup_uint(pv_json_lookup_member(item, "line"), &line);
        frame.line = line <= INT32_MAX ? (int32_t)line : 0;
        struct listed_frame listed = {.id = pv_frame_text_add_guessing(parser->profile, frame)};
        listed.is_owner =
            !frame.file && read_owner(parser, pv_profile_string(parser->profile, frame.name));
        PV_PUSH(&parser->frames, listed);
    }
    return pv_reader_check_limits(parser->profile);
}

static struct pv_error *open_part(struct pv_cursor object, struct part *part)
{
    *part = (struct part){.scale = 1};
    pv_json_lookup_members(object, profile_keys, MEMBER_COUNT, part->members);
    part->is_evented = pv_json_lookup_equals(part->members[TYPE], "evented");
    if (!part->is_evented && !pv_json_lookup_equals(part->members[TYPE], "sampled"))
        return damage("a profile's type is neither \"sampled\" nor \"evented\"");
    PV_AUTO(pv_text) unit = {0};
    pv_json_lookup_text(part->members[UNIT], &unit);
    uint64_t nanoseconds = pv_values_nanoseconds_in(pv_text_string(&unit));
    part->scale = nanoseconds ? (double)nanoseconds : 1;
    part->quantity = nanoseconds                                   ? TIME
                     : strcmp(pv_text_string(&unit), "bytes") == 0 ? BYTES
                                                                   : NO_UNIT;
    return NULL;
}

static struct pv_error *read_amount(const struct part *part, struct pv_cursor value, double *amount)
{
    if (!pv_json_lookup_real(value, amount) || *amount < 0 ||
        *amount * part->scale > LARGEST_AMOUNT)
        return damage("a weight or a time is missing, negative or too large");
    *amount *= part->scale;
    return NULL;
}

static struct pv_error *measure_part(const struct part *part, struct spread *spread)
{
    spread->has_events |= part->is_evented;
    struct pv_cursor items =
        pv_json_lookup_items(part->members[part->is_evented ? EVENTS : WEIGHTS]);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        double amount;
        PV_TRY(read_amount(part, part->is_evented ? pv_json_lookup_member(item, "at") : item,
                           &amount));
        if (amount == 0)
            continue;
        if (spread->count++ == 0 || amount < spread->least * (1 - TOLERANCE)) {
            spread->least = amount;
            spread->at_least = 0;
        }
        spread->at_least += amount < spread->least * (1 + TOLERANCE);
        spread->has_fractions |= amount != round(amount);
    }
    return NULL;
}

static struct pv_error *measure(struct parser *parser, struct spread *spread)
{
    struct pv_cursor items = parser->parts;
    bool is_first = true;
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left; is_first = false) {
        struct part part;
        PV_TRY(open_part(item, &part));
        if (!is_first && part.quantity != parser->quantity)
            return pv_error_remedy(
                pv_error_new(PV_UNSUPPORTED, "its profiles have units that cannot be added up"),
                "keep only profiles of one unit in the file");
        parser->quantity = part.quantity;
        PV_TRY(measure_part(&part, spread));
    }
    return NULL;
}

static bool is_whole(double number)
{
    return fabs(number - round(number)) <= TOLERANCE;
}

static bool are_multiples(const struct parser *parser, double period)
{
    struct pv_cursor items = parser->parts;
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct part part;
        PV_AUTO_PTR(pv_error) error = open_part(item, &part);
        struct pv_cursor weights = pv_json_lookup_items(part.members[WEIGHTS]);
        for (double weight; !error && pv_json_lookup_real(pv_json_lookup_next(&weights), &weight);)
            if (!is_whole(weight * part.scale / period))
                return false;
    }
    return true;
}

/* A list of samples has one period in most entries. A list of each stack's total does not. */
static uint32_t find_rate(const struct parser *parser, const struct spread *spread)
{
    if (parser->quantity != TIME || spread->has_events || spread->at_least <= spread->count / 2)
        return 0;
    double exact = PV_SECOND / spread->least, rate = round(exact);
    bool is_rate = rate >= 1 && rate <= HIGHEST_RATE && is_whole(exact / rate);
    bool are_totals = spread->count == 1 || (rate < LOW_RATE && spread->at_least < FEW_SAMPLES);
    return is_rate && !are_totals &&
                   (spread->at_least == spread->count || are_multiples(parser, PV_SECOND / rate))
               ? (uint32_t)rate
               : 0;
}

static void choose_counting(struct parser *parser, const struct spread *spread, const char *name)
{
    struct pv_profile *profile = parser->profile;
    profile->run.rate = find_rate(parser, spread);
    parser->scale = 1;
    if (profile->run.rate) {
        parser->period = (double)PV_SECOND / profile->run.rate;
    } else if (!spread->count ||
               (parser->quantity == NO_UNIT && !spread->has_events && !spread->has_fractions)) {
        parser->period = 1;
    } else {
        struct pv_value_type type = value_types[parser->quantity];
        if (parser->quantity == NO_UNIT && spread->has_fractions) {
            type.unit = "millionths";
            parser->scale = 1e6;
        }
        profile->shown_value = pv_values_define(profile, type.name, type.unit);
        pv_log_note("%s does not tell its number of samples, so its %s is shown", name, type.name);
    }
}

/* py-spy and pitviper write `[Process PID ]Thread ID "NAME"`. Any other text is the name. */
static pv_thread_id read_thread(struct parser *parser, const struct part *part)
{
    PV_AUTO(pv_text) name = {0};
    pv_json_lookup_text(part->members[NAME], &name);
    struct pv_cursor whole = pv_cursor_over(pv_text_string(&name), pv_text_length(&name));
    struct pv_cursor text = whole;
    struct pv_profile_process process = {.parent = PV_NO_PROCESS};
    struct pv_profile_thread thread = {0};
    uint64_t pid = 0, id;
    if (pv_cursor_literal(&text, "Process ") && pv_cursor_number(&text, 10, &pid))
        pv_cursor_skip_blanks(&text);
    if (pid <= INT32_MAX && pv_cursor_literal(&text, "Thread ") &&
        pv_cursor_number(&text, pv_cursor_literal(&text, "0x") ? 16 : 10, &id) &&
        pv_cursor_literal(&text, " \"") && pv_cursor_literal_at_end(&text, "\"")) {
        process.pid = (int32_t)pid;
        process.command = (pv_string_id)*pv_map_slot(&parser->commands, pid);
        pv_reader_set_thread_id(&thread, id);
        whole = text;
    }
    thread.name = pv_reader_string(parser->profile, whole);
    thread.process = pv_dedup_process(&parser->dedup, process);
    return pv_dedup_thread(&parser->dedup, thread);
}

static struct pv_error *add_amount(struct parser *parser, struct pv_total total, double amount)
{
    amount = parser->period ? amount / parser->period : amount * parser->scale + parser->carry;
    uint64_t whole = (uint64_t)llround(PV_MIN(PV_MAX(amount, 0), LARGEST_AMOUNT));
    parser->carry = amount < LARGEST_AMOUNT ? amount - (double)whole : 0;
    if (whole == 0)
        return NULL;
    total.count = parser->period ? whole : 0;
    pv_values_add(parser->profile, pv_profile_add_total(parser->profile, &total),
                  (struct pv_value){parser->profile->shown_value, whole});
    return pv_reader_check_limits(parser->profile);
}

static struct pv_error *read_frame(const struct parser *parser, struct pv_cursor value,
                                   struct listed_frame *frame)
{
    uint64_t index;
    if (!pv_json_lookup_uint(value, &index) || index >= parser->frames.count)
        return damage("it refers to a frame that it does not have");
    *frame = parser->frames.items[index];
    return NULL;
}

static struct pv_error *read_stack(struct parser *parser, struct pv_cursor array,
                                   pv_stack_id *stack)
{
    struct pv_cursor items = pv_json_lookup_items(array);
    if (!items.left)
        return damage("a sample is not a list of frames");
    size_t depth = 0;
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct listed_frame frame = {0};
        PV_TRY(pv_reader_check_depth(++depth));
        PV_TRY(read_frame(parser, item, &frame));
        if (*stack || !frame.is_owner)
            *stack = pv_profile_add_stack(parser->profile, *stack, frame.id);
    }
    return pv_reader_check_limits(parser->profile);
}

static struct pv_error *read_samples(struct parser *parser, const struct part *part)
{
    pv_thread_id thread = read_thread(parser, part);
    struct pv_cursor samples = pv_json_lookup_items(part->members[SAMPLES]);
    struct pv_cursor weights = pv_json_lookup_items(part->members[WEIGHTS]);
    for (struct pv_cursor item; (item = pv_json_lookup_next(&samples)).left;) {
        struct pv_total total = {.thread = thread};
        double amount;
        PV_TRY(read_amount(part, pv_json_lookup_next(&weights), &amount));
        PV_TRY(read_stack(parser, item, &total.stack));
        PV_TRY(add_amount(parser, total, amount));
    }
    return pv_json_lookup_next(&weights).left ? damage("it has more weights than samples") : NULL;
}

/* The time between two events is that of the frames which were open. */
static struct pv_error *read_events(struct parser *parser, const struct part *part)
{
    struct pv_profile *profile = parser->profile;
    struct pv_total total = {.thread = read_thread(parser, part)};
    struct pv_cursor events = pv_json_lookup_items(part->members[EVENTS]);
    double last = 0, now;
    for (struct pv_cursor event; (event = pv_json_lookup_next(&events)).left; last = now) {
        struct listed_frame frame = {0};
        PV_TRY(read_amount(part, pv_json_lookup_member(event, "at"), &now));
        PV_TRY(read_frame(parser, pv_json_lookup_member(event, "frame"), &frame));
        if (now < last)
            return damage("its events are not in order of time");
        if (total.stack)
            PV_TRY(add_amount(parser, total, now - last));
        if (pv_json_lookup_equals(pv_json_lookup_member(event, "type"), "O"))
            total.stack = pv_profile_add_stack(profile, total.stack, frame.id);
        else if (total.stack && profile->stacks.items[total.stack].frame == frame.id)
            total.stack = profile->stacks.items[total.stack].caller;
        else
            return damage("an event closes a frame that is not the innermost open one");
        PV_TRY(pv_reader_check_limits(profile));
    }
    return NULL;
}

static struct pv_error *read_speedscope(struct pv_reading *reading)
{
    enum {
        PROFILES,
        SHARED,
        TITLE,
        KEY_COUNT
    };
    static const char *const keys[KEY_COUNT] = {"profiles", "shared", "name"};
    struct pv_cursor text = pv_input_read_rest(reading->input, LARGEST_FILE), members[KEY_COUNT];
    pv_reader_skip_space(&text);
    if (!pv_json_lookup_members(text, keys, KEY_COUNT, members))
        return damage("it is cut short");
    struct pv_profile *profile = reading->profile;
    PV_AUTO(parser) parser = {.profile = profile, .dedup.profile = profile};
    parser.parts = pv_json_lookup_items(members[PROFILES]);
    if (!parser.parts.left)
        return damage("it has no list of profiles");
    profile->run.command = pv_reader_json_string(profile, members[TITLE]);
    PV_TRY(read_frames(&parser, members[SHARED]));
    struct spread spread = {0};
    PV_TRY(measure(&parser, &spread));
    choose_counting(&parser, &spread, pv_input_name(reading->input));
    for (struct pv_cursor item; (item = pv_json_lookup_next(&parser.parts)).left;) {
        struct part part;
        PV_TRY(open_part(item, &part));
        PV_TRY(part.is_evented ? read_events(&parser, &part) : read_samples(&parser, &part));
        PV_TRY(pv_reader_check_limits(profile));
    }
    if (!profile->run.rate)
        pv_weights_interpret(profile, pv_input_name(reading->input));
    return NULL;
}

const struct pv_reader pv_speedscope_reader = {.recognises = recognises, .read = read_speedscope};
