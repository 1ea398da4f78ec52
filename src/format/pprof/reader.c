/* Reads a pprof file, whoever wrote it. One of its sample types gives the weights, and each becomes
 * a value unless it only repeats them. */
#include "base/clock.h"
#include "base/log.h"
#include "format/pprof/frames.h"
#include "format/pprof/labels.h"
#include "format/table.h"
#include "profile/model/labels.h"
#include "profile/model/values.h"

enum {
    LARGEST_MESSAGE = 1 << 30, /* it is held in memory, as its strings may come last */
    LAST_FIELD = 16,
    ENOUGH_FIELDS = 3, /* to recognise a file by */
};

struct type {
    const char *name, *unit;
    uint64_t nanoseconds; /* in its unit; 0 if that is no time */
};

struct parser {
    struct pv_pprof_index index;
    struct pv_pprof_frames frames;
    struct pv_pprof_labels labels;
    size_t count_place, time_place; /* among a sample's values */
    uint64_t per_sample;            /* how much of the counted value makes one sample */
    uint64_t period;                /* nanoseconds */
    PV_ARRAY(pv_value_id) types;    /* by place; PV_VALUE_SAMPLES for those that are not stored */
    PV_ARRAY(uint64_t) values;      /* of the sample at hand */
    bool has_too_many, has_negative;
};

static void parser_release(struct parser *parser)
{
    pv_pprof_labels_release(&parser->labels);
    pv_pprof_frames_release(&parser->frames);
    pv_pprof_index_release(&parser->index);
    PV_ARRAY_RELEASE(&parser->types);
    PV_ARRAY_RELEASE(&parser->values);
}

static bool is_plausible(struct pv_wire_field field)
{
    bool is_message = field.number <= PV_PPROF_STRING || field.number == PV_PPROF_PERIOD_TYPE;
    if (field.type != PV_WIRE_BYTES)
        return field.type == PV_WIRE_VARINT && !is_message && field.number <= LAST_FIELD;
    uint64_t id;
    return field.number == PV_PPROF_STRING || field.number == PV_PPROF_COMMENT ||
           (is_message && pv_wire_numbers(field.bytes, &id, 1));
}

/* There is no magic number. Text can look like a few fields, but holds no byte as low as ids are.
 */
static bool recognises(struct pv_cursor start)
{
    bool has_low_byte = false;
    for (size_t i = 0; i < start.left; i++)
        has_low_byte |= start.next[i] < '\t';
    int count = 0;
    for (struct pv_wire_field field; count < ENOUGH_FIELDS && pv_wire_next(&start, &field); count++)
        if (!is_plausible(field))
            return false;
    return has_low_byte && count > 0;
}

static struct pv_error *read_type(struct pv_pprof_index *index, struct pv_cursor bytes,
                                  struct type *type)
{

    *type = (struct type){"", "", 0};
    uint64_t numbers[PV_PPROF_TYPE_UNIT + 1];
    if (!pv_wire_numbers(bytes, numbers, PV_COUNT(numbers)))
        return pv_pprof_damage("a type of value is malformed");
    pv_string_id name, unit;
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_TYPE_NAME], &name));
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_TYPE_UNIT], &unit));
    type->name = pv_profile_string(index->profile, name);
    type->unit = pv_profile_string(index->profile, unit);
    type->nanoseconds = pv_values_nanoseconds_in(type->unit);
    return NULL;
}

/* The first count, else the first time, else the first value of any kind. */
static int merit_of(const struct type *type)
{
    return strcmp(type->unit, "count") == 0 ? 2 : type->nanoseconds ? 1 : 0;
}

static struct pv_error *choose_value(struct parser *parser, struct type *chosen)
{
    if (parser->index.types.count == 0)
        return pv_pprof_damage("it does not say what its values are");

    for (size_t i = 0; i < parser->index.types.count; i++) {
        struct type type;
        PV_TRY(read_type(&parser->index, parser->index.types.items[i], &type));
        if (i == 0 || merit_of(&type) > merit_of(chosen)) {
            *chosen = type;
            parser->count_place = i;
        }
    }
    return NULL;
}

static struct pv_error *read_run(struct parser *parser, const char *input_name)
{
    struct pv_pprof_index *index = &parser->index;
    struct pv_run *run = &index->profile->run;
    struct type counted = {"", "", 0}, clock;
    PV_TRY(choose_value(parser, &counted));
    PV_TRY(read_type(index, index->period_type, &clock));
    uint64_t period = index->numbers[PV_PPROF_PERIOD];
    period = period <= PV_SECOND ? period * clock.nanoseconds : 0;
    if (period && period <= PV_SECOND)
        run->rate = (PV_SECOND + period / 2) / period;
    for (int mode = 0; mode < PV_MODE_COUNT; mode++)
        if (strcmp(clock.name, pv_mode_names[mode]) == 0)
            run->mode = (enum pv_mode)mode;

    parser->period = period;
    parser->per_sample = 1;
    if (counted.nanoseconds && run->rate && period % counted.nanoseconds == 0) {
        parser->per_sample = period / counted.nanoseconds;
    } else if (strcmp(counted.name, "samples") != 0 && strcmp(counted.name, "sample") != 0) {
        run->rate = 0;
        pv_log_note("%s holds no count of samples, so its values of %s (%s) stand for one",
                    input_name, counted.name, counted.unit);
    }
    if (index->numbers[PV_PPROF_TIME] <= INT64_MAX / 2)
        run->started = (int64_t)index->numbers[PV_PPROF_TIME];
    run->duration = (int64_t)index->numbers[PV_PPROF_DURATION];
    return NULL;
}

/* A type that the file has twice is stored once. */
static pv_value_id define(struct parser *parser, const char *name, const char *unit)
{
    pv_value_id next = pv_values_end(parser->index.profile);
    pv_value_id type = pv_values_define(parser->index.profile, name, unit);
    parser->has_too_many |= type == PV_VALUE_SAMPLES;
    return type == next ? type : PV_VALUE_SAMPLES;
}

static struct pv_error *define_values(struct parser *parser)
{
    const struct pv_run *run = &parser->index.profile->run;
    /* pitviper writes the name of an unknown mode too, and rounds a period down. */
    bool has_time = run->rate &&
                    (parser->labels.is_pitvipers || parser->period == (uint64_t)pv_run_period(run));
    parser->time_place = SIZE_MAX;
    for (size_t i = 0; i < parser->index.types.count; i++) {
        struct type type;
        PV_TRY(read_type(&parser->index, parser->index.types.items[i], &type));
        bool is_time =
            has_time && type.nanoseconds == 1 && strcmp(type.name, pv_mode_names[run->mode]) == 0;
        if (is_time && parser->time_place == SIZE_MAX)
            parser->time_place = i;
        bool is_weight = i == parser->count_place && strcmp(type.name, "samples") == 0;
        pv_value_id id =
            is_time || is_weight ? PV_VALUE_SAMPLES : define(parser, type.name, type.unit);
        PV_PUSH(&parser->types, id);
    }
    return NULL;
}

/* Most files' time is the count times the period, which PV_VALUE_TIME gives. It is stored from the
 * first sample that says otherwise. */
static void check_time(struct parser *parser, uint64_t count)
{
    struct pv_profile *profile = parser->index.profile;
    if (parser->time_place == SIZE_MAX ||
        parser->values.items[parser->time_place] == count * parser->period)
        return;
    pv_value_id type = define(parser, pv_mode_names[profile->run.mode], "nanoseconds");
    for (uint32_t i = 0; i < profile->totals.count; i++)
        pv_values_add(profile, i,
                      (struct pv_value){type, profile->totals.items[i].count * parser->period});
    parser->types.items[parser->time_place] = type;
    parser->time_place = SIZE_MAX;
}

static void add_total(struct parser *parser, const struct pv_total *total)
{
    check_time(parser, total->count);
    bool has_any = total->count != 0;
    for (size_t i = 0; i < parser->values.count; i++) {
        uint64_t *amount = &parser->values.items[i];
        parser->has_negative |= *amount > INT64_MAX;
        *amount = *amount > INT64_MAX ? 0 : *amount;
        has_any |= *amount && parser->types.items[i] != PV_VALUE_SAMPLES;
    }
    if (!has_any)
        return;
    uint32_t index = pv_profile_add_total(parser->index.profile, total);
    for (size_t i = 0; i < parser->values.count; i++)
        pv_values_add(parser->index.profile, index,
                      (struct pv_value){parser->types.items[i], parser->values.items[i]});
}

struct sample {
    size_t value_count;
    struct pv_cursor labels;
};

static struct pv_error *add_values(struct parser *parser, struct pv_cursor list,
                                   struct sample *sample)
{
    for (uint64_t value; pv_cursor_varint(&list, &value); sample->value_count++)
        if (sample->value_count < parser->types.count)
            PV_PUSH(&parser->values, value);
    return list.left ? pv_pprof_damage("a list of values is malformed") : NULL;
}

static struct pv_error *split_sample(struct parser *parser, struct pv_cursor bytes,
                                     struct sample *sample)
{
    *sample = (struct sample){.labels = {bytes.next, 0}};
    parser->values.count = 0;
    struct pv_wire_field field;
    for (struct pv_cursor from = bytes; pv_wire_next(&bytes, &field); from = bytes) {
        if (field.number == PV_PPROF_SAMPLE_LOCATIONS) {
            PV_TRY(pv_pprof_frames_add(&parser->frames, field.bytes));
        } else if (field.number == PV_PPROF_SAMPLE_VALUES) {
            PV_TRY(add_values(parser, field.bytes, sample));
        } else if (field.number == PV_PPROF_SAMPLE_LABEL || field.number == PV_PPROF_SAMPLE_LINK) {
            sample->labels.next = sample->labels.left ? sample->labels.next : from.next;
            sample->labels.left = (size_t)(bytes.next - sample->labels.next);
        }
    }
    if (bytes.left)
        return pv_pprof_damage("a sample is malformed");
    if (sample->value_count != parser->index.types.count)
        return pv_pprof_damage("a sample has %zu values, not %zu", sample->value_count,
                               parser->index.types.count);
    return NULL;
}

static struct pv_error *read_sample(struct parser *parser, struct pv_cursor bytes)
{
    struct sample sample;
    PV_TRY(split_sample(parser, bytes, &sample));
    uint64_t count = parser->values.items[parser->count_place];
    if (count > INT64_MAX)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "it has negative values, as a difference of profiles has"),
            "give the two profiles to 'pitviper diff'");
    pv_stack_id stack = pv_pprof_frames_take_stack(&parser->frames);
    struct pv_total total;
    PV_TRY(pv_pprof_labels_read(&parser->labels, sample.labels, &total));
    total.stack = stack;
    total.count = pv_reader_samples_in(count, parser->per_sample);
    add_total(parser, &total);
    return pv_reader_check_limits(parser->index.profile);
}

/* Other tools' files show their count, whatever default they name. */
static struct pv_error *read_default(struct parser *parser)
{
    struct pv_profile *profile = parser->index.profile;
    if (!parser->labels.is_pitvipers)
        return NULL;
    pv_string_id name;
    PV_TRY(
        pv_pprof_index_string(&parser->index, parser->index.numbers[PV_PPROF_DEFAULT_TYPE], &name));
    pv_value_id type;
    if (pv_values_find(profile, pv_profile_string(profile, name), &type) && type != PV_VALUE_TIME)
        profile->shown_value = type;
    return NULL;
}

static void note_omissions(const struct parser *parser, const char *input_name)
{
    if (parser->has_too_many)
        pv_log_note("%s has more than %d types of value; the rest are left out", input_name,
                    PV_MOST_VALUES);
    if (parser->labels.has_too_many)
        pv_log_note("%s has samples with more than %d labels; the rest are left out", input_name,
                    PV_MOST_LABELS);
    if (parser->has_negative)
        pv_log_note("%s has negative values besides its counts; they are taken as 0", input_name);
}

static struct pv_error *read_pprof(struct pv_reading *reading)
{
    struct pv_cursor message = pv_input_read_rest(reading->input, LARGEST_MESSAGE);
    PV_AUTO(parser) parser = {0};
    parser.frames.index = parser.labels.index = &parser.index;
    parser.labels.frames = &parser.frames;
    parser.labels.dedup.profile = reading->profile;
    PV_TRY(pv_pprof_index_init(&parser.index, message, reading->profile));
    PV_TRY(read_run(&parser, pv_input_name(reading->input)));
    PV_TRY(pv_pprof_labels_read_comments(&parser.labels));
    PV_TRY(define_values(&parser));
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number == PV_PPROF_SAMPLE)
            PV_TRY(read_sample(&parser, field.bytes));
    note_omissions(&parser, pv_input_name(reading->input));
    return read_default(&parser);
}

const struct pv_reader pv_pprof_reader = {recognises, read_pprof};
