/* Reads a pprof file, whoever wrote it. Its count of samples, or else its time over its period,
 * gives the weights. Each sample type becomes a value unless it only repeats them. */
#include "base/alloc.h"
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
    ENOUGH_FIELDS = 3,       /* to recognise a file by */
    SHORTEST_PERIOD = 10000, /* nanoseconds; some profilers write 1, for want of any */
};

#define NO_PLACE SIZE_MAX

struct type {
    const char *name, *unit;
    uint64_t nanoseconds; /* in its unit; 0 if that is no time */
};

struct parser {
    struct pv_pprof_index index;
    struct pv_pprof_frames frames;
    struct pv_pprof_labels labels;
    size_t count_place, time_place, shown_place; /* among a sample's values, or NO_PLACE */
    bool *is_used;                               /* by place */
    uint64_t per_sample;         /* how much of the counted value makes one sample */
    uint64_t period;             /* nanoseconds */
    PV_ARRAY(pv_value_id) types; /* by place; PV_VALUE_SAMPLES for those that are not stored */
    PV_ARRAY(uint64_t) values;   /* of the sample at hand */
    bool has_too_many, has_negative;
};

static void parser_release(struct parser *parser)
{
    pv_pprof_labels_release(&parser->labels);
    pv_pprof_frames_release(&parser->frames);
    pv_pprof_index_release(&parser->index);
    free(parser->is_used);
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

/* Which of the sample types have an amount in some sample. Damage is left for the pass that reads
 * the samples. */
static void find_used_types(struct parser *parser, struct pv_cursor message)
{
    size_t count = parser->index.types.count, unused = count;
    parser->is_used = pv_alloc(count, sizeof(*parser->is_used));
    for (struct pv_wire_field sample, field; unused && pv_wire_next(&message, &sample);) {
        size_t place = 0;
        while (sample.number == PV_PPROF_SAMPLE && pv_wire_next(&sample.bytes, &field))
            for (uint64_t value; field.number == PV_PPROF_SAMPLE_VALUES && place < count &&
                                 pv_cursor_varint(&field.bytes, &value);
                 place++) {
                unused -= value && !parser->is_used[place];
                parser->is_used[place] |= value != 0;
            }
    }
}

static bool is_samples(const struct type *type)
{
    return strcmp(type->name, "samples") == 0 || strcmp(type->name, "sample") == 0;
}

/* Of types with the same merit, pprof shows the last. But the first time is the main one. */
enum merit {
    UNUSED,
    OTHER,
    TIME,
    SAMPLES,
    DEFAULT
};

/* Sets the places of the type to show, and of a count of samples. */
static struct pv_error *choose_types(struct parser *parser, struct type *shown)
{
    struct pv_pprof_index *index = &parser->index;
    if (index->types.count == 0)
        return pv_pprof_damage("it does not say what its values are");
    pv_string_id wanted;
    PV_TRY(pv_pprof_index_string(index, index->numbers[PV_PPROF_DEFAULT_TYPE], &wanted));
    enum merit best = UNUSED;
    parser->count_place = NO_PLACE;
    for (size_t i = 0; i < index->types.count; i++) {
        struct type type;
        PV_TRY(read_type(index, index->types.items[i], &type));
        bool is_default = wanted && type.name == pv_profile_string(index->profile, wanted);
        enum merit merit = is_default && parser->labels.is_pitvipers ? DEFAULT
                           : !parser->is_used[i]                     ? UNUSED
                           : is_default                              ? DEFAULT
                           : is_samples(&type)                       ? SAMPLES
                           : type.nanoseconds                        ? TIME
                                                                     : OTHER;
        if (i == 0 || merit > best || (merit == best && merit == OTHER)) {
            best = merit;
            *shown = type;
            parser->shown_place = i;
        }
        if (is_samples(&type) && parser->is_used[i] && parser->count_place == NO_PLACE)
            parser->count_place = i;
    }
    return NULL;
}

static struct pv_error *read_run(struct parser *parser, const char *input_name)
{
    struct pv_pprof_index *index = &parser->index;
    struct pv_run *run = &index->profile->run;
    struct type shown = {"", "", 0}, clock;
    PV_TRY(choose_types(parser, &shown));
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
    bool needs_count = parser->count_place == NO_PLACE && parser->is_used[parser->shown_place];
    if (needs_count && shown.nanoseconds && run->rate && period >= SHORTEST_PERIOD &&
        period % shown.nanoseconds == 0 && !parser->labels.is_pitvipers) {
        parser->count_place = parser->shown_place;
        parser->per_sample = period / shown.nanoseconds;
    } else if (needs_count) {
        run->rate = 0;
        pv_log_note("%s holds no count of samples; its main value is %s (%s)", input_name,
                    shown.name, shown.unit);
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
    parser->time_place = NO_PLACE;
    for (size_t i = 0; i < parser->index.types.count; i++) {
        struct type type;
        PV_TRY(read_type(&parser->index, parser->index.types.items[i], &type));
        bool is_time =
            has_time && type.nanoseconds == 1 && strcmp(type.name, pv_mode_names[run->mode]) == 0;
        if (is_time && parser->time_place == NO_PLACE)
            parser->time_place = i;
        bool is_weight =
            (i == parser->count_place || !parser->is_used[i]) && strcmp(type.name, "samples") == 0;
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
    if (parser->time_place == NO_PLACE ||
        parser->values.items[parser->time_place] == count * parser->period)
        return;
    pv_value_id type = define(parser, pv_mode_names[profile->run.mode], "nanoseconds");
    for (uint32_t i = 0; i < profile->totals.count; i++)
        pv_values_add(profile, i,
                      (struct pv_value){type, profile->totals.items[i].count * parser->period});
    parser->types.items[parser->time_place] = type;
    parser->time_place = NO_PLACE;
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
    uint64_t count =
        parser->count_place == NO_PLACE ? 0 : parser->values.items[parser->count_place];
    if (count > INT64_MAX || parser->values.items[parser->shown_place] > INT64_MAX)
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

/* Whether the type is only the samples' time, in its own unit. */
static bool repeats_counts(const struct pv_profile *profile, pv_value_id type)
{
    if (!profile->run.samples || !pv_values_nanoseconds_in(pv_values_type(profile, type).unit))
        return false;
    uint64_t each = pv_values_sum(profile, type) / profile->run.samples;
    PV_EACH (total, &profile->totals)
        if (pv_values_of_total(profile, total, type) != each * total->count)
            return false;
    return true;
}

/* Counts are shown where they say the same, as only they tell their noise. */
static void show_chosen_type(struct parser *parser)
{
    struct pv_profile *profile = parser->index.profile;
    pv_value_id type = parser->types.items[parser->shown_place];
    if (parser->shown_place != parser->count_place && !repeats_counts(profile, type))
        profile->shown_value = type;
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
    PV_TRY(pv_pprof_labels_read_comments(&parser.labels));
    find_used_types(&parser, message);
    PV_TRY(read_run(&parser, pv_input_name(reading->input)));
    PV_TRY(define_values(&parser));
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number == PV_PPROF_SAMPLE)
            PV_TRY(read_sample(&parser, field.bytes));
    note_omissions(&parser, pv_input_name(reading->input));
    show_chosen_type(&parser);
    return NULL;
}

const struct pv_reader pv_pprof_reader = {recognises, read_pprof, .is_guess = true};
