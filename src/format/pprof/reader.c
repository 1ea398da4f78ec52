/* Reads a pprof file, whoever wrote it: which of its values counts, and its samples. */
#include "base/clock.h"
#include "base/log.h"
#include "format/pprof/frames.h"
#include "format/pprof/labels.h"
#include "format/readers.h"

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
    size_t count_place, growth_place; /* among a sample's values */
    uint64_t per_sample;              /* how much of the counted value makes one sample */
};

static void parser_release(struct parser *parser)
{
    pv_pprof_labels_release(&parser->labels);
    pv_pprof_frames_release(&parser->frames);
    pv_pprof_index_release(&parser->index);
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
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    *type = (struct type){"", "", 0};
    uint64_t numbers[PV_PPROF_TYPE_UNIT + 1];
    if (!pv_wire_numbers(bytes, numbers, PV_COUNT(numbers)))
        return pv_pprof_damage("a type of value is malformed");
    pv_string_id name, unit;
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_TYPE_NAME], &name));
    PV_TRY(pv_pprof_index_string(index, numbers[PV_PPROF_TYPE_UNIT], &unit));
    type->name = pv_profile_string(index->profile, name);
    type->unit = pv_profile_string(index->profile, unit);
    for (uint64_t i = 0, size = 1; i < PV_COUNT(units); i++, size *= 1000)
        if (strcmp(type->unit, units[i]) == 0)
            type->nanoseconds = size;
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
    parser->growth_place = SIZE_MAX;
    for (size_t i = 0; i < parser->index.types.count; i++) {
        struct type type;
        PV_TRY(read_type(&parser->index, parser->index.types.items[i], &type));
        if (i == 0 || merit_of(&type) > merit_of(chosen)) {
            *chosen = type;
            parser->count_place = i;
        }
        if (strcmp(type.name, PV_PPROF_GROWTH_TYPE) == 0)
            parser->growth_place = i;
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

struct sample {
    size_t value_count;
    uint64_t count, growth;
    struct pv_cursor labels;
};

static struct pv_error *add_values(const struct parser *parser, struct pv_cursor list,
                                   struct sample *sample)
{
    for (uint64_t value; pv_cursor_varint(&list, &value); sample->value_count++) {
        if (sample->value_count == parser->count_place)
            sample->count = value;
        if (sample->value_count == parser->growth_place && value <= INT64_MAX)
            sample->growth = value / 1024;
    }
    return list.left ? pv_pprof_damage("a list of values is malformed") : NULL;
}

static struct pv_error *split_sample(struct parser *parser, struct pv_cursor bytes,
                                     struct sample *sample)
{
    *sample = (struct sample){.labels = {bytes.next, 0}};
    struct pv_wire_field field;
    for (struct pv_cursor from = bytes; pv_wire_next(&bytes, &field); from = bytes) {
        if (field.number == PV_PPROF_SAMPLE_LOCATIONS) {
            PV_TRY(pv_pprof_frames_add(&parser->frames, field.bytes));
        } else if (field.number == PV_PPROF_SAMPLE_VALUES) {
            PV_TRY(add_values(parser, field.bytes, sample));
        } else if (field.number == PV_PPROF_SAMPLE_LABEL) {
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
    if (sample.count > INT64_MAX)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "it has negative values, as a difference of profiles has"),
            "give the two profiles to 'pitviper diff'");
    struct pv_total total;
    PV_TRY(pv_pprof_labels_read(&parser->labels, sample.labels, &total));
    total.stack = pv_pprof_frames_take_stack(&parser->frames);
    total.count = pv_reader_samples_in(sample.count, parser->per_sample);
    total.growth = sample.growth;
    if (total.count)
        pv_profile_add_total(parser->index.profile, &total);
    return pv_reader_check_limits(parser->index.profile);
}

static struct pv_error *read_pprof(struct pv_reading *reading)
{
    struct pv_cursor message = pv_input_read_rest(reading->input, LARGEST_MESSAGE);
    PV_AUTO(parser) parser = {0};
    parser.frames.index = parser.labels.index = &parser.index;
    parser.labels.dedup.profile = reading->profile;
    PV_TRY(pv_pprof_index_init(&parser.index, message, reading->profile));
    PV_TRY(read_run(&parser, pv_input_name(reading->input)));
    PV_TRY(pv_pprof_labels_read_comments(&parser.labels));
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number == PV_PPROF_SAMPLE)
            PV_TRY(read_sample(&parser, field.bytes));
    return NULL;
}

const struct pv_reader pv_pprof_reader = {recognises, read_pprof};
