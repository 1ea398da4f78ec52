#include "format/recording/decoder.h"

#include <inttypes.h>

#include "format/recording/fields.h"
#include "profile/model/labels.h"
#include "profile/model/ongoing.h"
#include "profile/model/values.h"

/* Leaves room to add a run's length to it. */
#define LATEST_START (INT64_MAX - PV_LONGEST_RUN)

enum {
    MOST_ONGOING_WAITS = 1 << 20 /* far more than the threads that are watched at once */
};

static uint32_t take_id(struct pv_fields *fields, const struct pv_id_table *table)
{
    uint32_t index = pv_fields_index(fields, table->ids.count);
    return fields->is_bad ? 0 : table->ids.items[index];
}

static bool spells(struct pv_cursor text, const char *name)
{
    return pv_cursor_literal(&text, name) && text.left == 0;
}

/* Gives `count` for a name that is none of them. */
static size_t take_name(struct pv_fields *fields, const char *const *names, size_t count)
{
    struct pv_cursor text = pv_fields_bytes(fields);
    size_t index = 0;
    while (index < count && !spells(text, names[index]))
        index++;
    return index;
}

/* Bits that are not known would make totals that nothing tells apart. */
static uint16_t take_state(struct pv_fields *fields)
{
    return pv_fields_number(fields, UINT16_MAX) & PV_SAMPLE_ANY_STATE;
}

static uint16_t take_category(struct pv_fields *fields)
{
    uint64_t category = pv_fields_number(fields, UINT16_MAX);
    return category < PV_CATEGORY_COUNT ? (uint16_t)category : PV_CATEGORY_UNKNOWN;
}

static void read_string(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_cursor text = pv_fields_bytes(fields);
    fields->is_bad |= memchr(text.next, 0, text.left) != NULL;
    PV_PUSH(&decoder->strings.ids, pv_intern_add(&decoder->profile->strings, text.next, text.left));
}

static void read_frame(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_frame frame = {0};
    frame.name = take_id(fields, &decoder->strings);
    frame.file = take_id(fields, &decoder->strings);
    frame.short_file = take_id(fields, &decoder->strings);
    frame.module = take_id(fields, &decoder->strings);
    frame.build_id = take_id(fields, &decoder->strings);
    frame.line = (int32_t)pv_fields_signed(fields, INT32_MAX);
    frame.first_line = (int32_t)pv_fields_signed(fields, INT32_MAX);
    uint64_t kind = pv_fields_number(fields, UINT16_MAX);
    frame.kind = kind < PV_FRAME_KIND_COUNT ? (uint16_t)kind : PV_FRAME_NATIVE;
    frame.is_entry = (uint16_t)pv_fields_number(fields, 1);
    PV_PUSH(&decoder->frames.ids, pv_profile_add_frame(decoder->profile, &frame));
}

static void read_stack(struct pv_decoder *decoder, struct pv_fields *fields)
{
    size_t id = decoder->stacks.ids.count;
    size_t distance = pv_fields_number(fields, id);
    pv_frame_id frame = take_id(fields, &decoder->frames);
    fields->is_bad |= distance == 0;
    if (fields->is_bad)
        return;
    pv_stack_id caller = decoder->stacks.ids.items[id - distance];
    PV_PUSH(&decoder->stacks.ids, pv_profile_add_stack(decoder->profile, caller, frame));
}

static void read_process(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_profile *profile = decoder->profile;
    struct pv_profile_process process = {0};
    size_t id = pv_fields_number(fields, profile->processes.count);
    process.pid = (int32_t)pv_fields_signed(fields, INT32_MAX);
    size_t parent = pv_fields_number(fields, id);
    process.parent = parent ? (pv_process_id)parent - 1 : PV_NO_PROCESS;
    process.command = take_id(fields, &decoder->strings);
    process.executable = take_id(fields, &decoder->strings);
    process.runtime = take_id(fields, &decoder->strings);
    for (uint64_t left = pv_fields_number(fields, fields->rest.left); left; left--) {
        size_t tag = take_name(fields, pv_tag_names, PV_TAG_COUNT);
        pv_string_id value = take_id(fields, &decoder->strings);
        if (tag < PV_TAG_COUNT)
            process.tags[tag] = value;
    }
    if (id < profile->processes.count)
        profile->processes.items[id] = process;
    else
        pv_profile_add_process(profile, process);
}

static pv_thread_id enter_thread(struct pv_decoder *decoder, struct pv_profile_thread thread)
{
    if (pv_profile_keeps_threads(decoder->profile))
        return pv_profile_add_thread(decoder->profile, thread);
    uint64_t *entry = pv_map_slot(&decoder->whole_processes, thread.process);
    if (*entry == 0)
        *entry = 1 + pv_profile_add_thread(decoder->profile,
                                           (struct pv_profile_thread){.process = thread.process});
    return (pv_thread_id)*entry - 1;
}

static void read_thread(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_profile_thread thread = {0};
    size_t id = pv_fields_number(fields, decoder->threads.ids.count);
    thread.process = pv_fields_index(fields, decoder->profile->processes.count);
    thread.tid = (int32_t)pv_fields_signed(fields, INT32_MAX);
    thread.runtime_id = pv_fields_number(fields, UINT64_MAX);
    thread.name = take_id(fields, &decoder->strings);
    thread.blocked_in = take_id(fields, &decoder->strings);
    thread.blocked_on = take_id(fields, &decoder->strings);
    if (id == decoder->threads.ids.count)
        PV_PUSH(&decoder->threads.ids, enter_thread(decoder, thread));
    else if (pv_profile_keeps_threads(decoder->profile))
        decoder->profile->threads.items[decoder->threads.ids.items[id]] = thread;
}

static void read_value_type(struct pv_decoder *decoder, struct pv_fields *fields)
{
    const char *name = pv_profile_string(decoder->profile, take_id(fields, &decoder->strings));
    const char *unit = pv_profile_string(decoder->profile, take_id(fields, &decoder->strings));
    pv_value_id type = pv_values_define(decoder->profile, name, unit);
    fields->is_bad |= decoder->types.ids.count == PV_FIRST_STORED_VALUE + PV_MOST_VALUES;
    PV_PUSH(&decoder->types.ids, type);
}

static void read_labels(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_labels labels = {0};
    for (uint64_t left = pv_fields_number(fields, PV_MOST_LABELS); left; left--) {
        struct pv_label label = {.key = take_id(fields, &decoder->strings)};
        label.text = take_id(fields, &decoder->strings);
        label.number = pv_fields_signed(fields, INT64_MAX);
        label.unit = take_id(fields, &decoder->strings);
        pv_labels_add(&labels, label);
    }
    PV_PUSH(&decoder->label_sets.ids, pv_labels_intern(decoder->profile, &labels));
}

static void read_link(struct pv_decoder *decoder, struct pv_fields *fields)
{
    size_t thread = pv_fields_number(fields, decoder->threads.ids.count);
    struct pv_link link = {thread ? decoder->threads.ids.items[thread - 1] : PV_NO_THREAD,
                           take_id(fields, &decoder->stacks)};
    PV_PUSH(&decoder->links.ids, pv_profile_add_link(decoder->profile, link));
}

/* Returns how many it has put into `values`, which has room for `most`. */
static uint32_t take_values(struct pv_decoder *decoder, struct pv_fields *fields,
                            struct pv_value *values, uint32_t most)
{
    if (decoder->version < 2) {
        uint64_t kibibytes = pv_fields_number(fields, UINT64_MAX);
        if (kibibytes == 0)
            return 0;
        values->type = pv_values_define(decoder->profile, PV_MEMORY_GROWTH, "bytes");
        values->amount = PV_MIN(kibibytes, UINT64_MAX / 1024) * 1024;
        return 1;
    }
    uint32_t count = (uint32_t)pv_fields_number(fields, most);
    for (uint32_t i = 0; i < count; i++) {
        values[i].type = take_id(fields, &decoder->types);
        values[i].amount = pv_fields_number(fields, UINT64_MAX);
        fields->is_bad |= values[i].type < PV_FIRST_STORED_VALUE;
    }
    return fields->is_bad ? 0 : count;
}

/* The columns of a record of samples. */
struct columns {
    struct pv_fields all[PV_COLUMN_COUNT];
    bool has[PV_COLUMN_COUNT];
    int64_t time, period; /* the first is that of the last sample taken */
    uint32_t request;     /* likewise */
};

static bool has_bad_column(const struct columns *columns)
{
    bool is_bad = false;
    for (int column = 0; column < PV_COLUMN_COUNT; column++)
        is_bad |= columns->all[column].is_bad;
    return is_bad;
}

/* False if its time is bad. The caller checks the other columns, once for a batch. */
static bool take_sample(struct pv_decoder *decoder, struct columns *columns,
                        struct pv_sample *sample)
{
    struct pv_fields *all = columns->all;
    const bool *has = columns->has;
    sample->time = columns->time += pv_fields_signed(&all[PV_COLUMN_TIME], PV_LONGEST_RUN);
    sample->thread = take_id(&all[PV_COLUMN_THREAD], &decoder->threads);
    sample->stack = take_id(&all[PV_COLUMN_STACK], &decoder->stacks);
    uint64_t state = pv_fields_number(&all[PV_COLUMN_STATE], UINT16_MAX);
    sample->state = state & PV_SAMPLE_ANY_STATE;
    sample->continuity = state >> PV_CONTINUITY_SHIFT & PV_CONTINUITY_UNMOVED;
    sample->tid = 0;
    sample->category = take_category(&all[PV_COLUMN_CATEGORY]);
    sample->value_count = has[PV_COLUMN_VALUES] ? take_values(decoder, &all[PV_COLUMN_VALUES],
                                                              sample->values, PV_MOST_SAMPLE_VALUES)
                                                : 0;
    sample->weight =
        has[PV_COLUMN_WEIGHT] ? (uint32_t)pv_fields_number(&all[PV_COLUMN_WEIGHT], UINT32_MAX) : 1;
    sample->labels =
        has[PV_COLUMN_LABELS] ? take_id(&all[PV_COLUMN_LABELS], &decoder->label_sets) : 0;
    sample->link = has[PV_COLUMN_LINK] ? take_id(&all[PV_COLUMN_LINK], &decoder->links) : 0;
    sample->waits =
        has[PV_COLUMN_WAITS] ? (uint32_t)pv_fields_number(&all[PV_COLUMN_WAITS], UINT32_MAX) : 0;
    if (has[PV_COLUMN_REQUEST])
        columns->request += (uint32_t)pv_fields_signed(&all[PV_COLUMN_REQUEST], INT32_MAX);
    sample->request = columns->request;
    if (all[PV_COLUMN_TIME].is_bad || llabs(sample->time) > PV_LONGEST_RUN)
        return false;
    int64_t last_tick = sample->time + (PV_MAX(sample->weight, 1) - 1) * columns->period;
    decoder->last_time = PV_MAX(decoder->last_time, last_tick);
    return last_tick <= PV_LONGEST_RUN;
}

static void read_samples(struct pv_decoder *decoder, struct pv_fields *fields)
{
    uint64_t count = pv_fields_number(fields, UINT64_MAX);
    struct columns columns = {.period = pv_run_period(&decoder->profile->run)};
    int required = decoder->version < 2 ? PV_COLUMN_WEIGHT : PV_COLUMN_WAITS;
    int known = decoder->version < 2 ? required : PV_COLUMN_COUNT;
    for (int column = 0; column < required || (column < known && fields->rest.left); column++) {
        columns.all[column].rest = pv_fields_bytes(fields);
        columns.has[column] = columns.all[column].rest.left > 0;
    }
    struct pv_span span = decoder->reading->span;
    struct pv_sample batch[PV_SAMPLE_BATCH];
    size_t batched = 0;
    for (; count && take_sample(decoder, &columns, &batch[batched]); count--) {
        batched += pv_sample_clip(&batch[batched], columns.period, span.from, span.to);
        if (batched == PV_SAMPLE_BATCH || count == 1) {
            if (has_bad_column(&columns))
                break;
            pv_profile_add_samples(decoder->profile, batch, batched);
            batched = 0;
        }
    }
    fields->is_bad |= count > 0;
}

static void read_total(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_total total = {0};
    total.thread = take_id(fields, &decoder->threads);
    total.stack = take_id(fields, &decoder->stacks);
    total.state = take_state(fields);
    total.category = take_category(fields);
    total.count = pv_fields_number(fields, UINT64_MAX);
    struct pv_value values[PV_MOST_VALUES];
    uint32_t value_count = take_values(decoder, fields, values, PV_MOST_VALUES);
    if (decoder->version >= 2) {
        total.labels = take_id(fields, &decoder->label_sets);
        total.link = take_id(fields, &decoder->links);
        total.waits = fields->rest.left ? pv_fields_number(fields, UINT64_MAX) : 0;
    }
    uint32_t index = pv_profile_add_total(decoder->profile, &total);
    for (uint32_t i = 0; i < value_count; i++)
        pv_values_add(decoder->profile, index, values[i]);
    decoder->reading->has_times = false;
}

static void read_resident(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_resident resident = {0};
    resident.time = pv_fields_signed(fields, PV_LONGEST_RUN);
    resident.process = pv_fields_index(fields, decoder->profile->processes.count);
    resident.bytes = pv_fields_number(fields, UINT64_MAX);
    PV_PUSH(&decoder->profile->resident, resident);
}

static void read_memory(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_profile *profile = decoder->profile;
    struct pv_memory_summary summary = {0};
    size_t id = pv_fields_number(fields, profile->memory.count);
    summary.process = pv_fields_index(fields, profile->processes.count);
    summary.limitation = take_id(fields, &decoder->strings);
    summary.is_of_peak = (uint16_t)pv_fields_number(fields, 1);
    summary.kill = (uint16_t)pv_fields_number(fields, PV_OOM_KILL_CERTAIN);
    summary.limit = pv_fields_number(fields, UINT64_MAX);
    summary.counted_span = (int64_t)pv_fields_number(fields, PV_LONGEST_RUN);
    summary.type_count = (uint32_t)pv_fields_number(fields, PV_MOST_GROWN_TYPES);
    for (size_t i = 0; i < summary.type_count; i++) {
        summary.types[i].name = take_id(fields, &decoder->strings);
        summary.types[i].count = pv_fields_signed(fields, PV_LARGEST_TYPE_GROWTH - 1);
        summary.types[i].bytes = pv_fields_number(fields, PV_LARGEST_TYPE_GROWTH);
    }
    if (id == profile->memory.count)
        PV_PUSH(&profile->memory, summary);
    profile->memory.items[id] = summary;
}

static void read_interim_growth(struct pv_decoder *decoder, struct pv_fields *fields)
{
    size_t id = pv_fields_index(fields, decoder->profile->memory.count);
    pv_interim_clear(&decoder->interim, id);
    for (uint64_t left = pv_fields_number(fields, UINT64_MAX); left && !fields->is_bad; left--) {
        struct pv_sample sample = {.time = pv_fields_signed(fields, PV_LONGEST_RUN)};
        sample.thread = take_id(fields, &decoder->threads);
        sample.stack = take_id(fields, &decoder->stacks);
        sample.state = take_state(fields);
        sample.value_count = take_values(decoder, fields, sample.values, PV_MOST_SAMPLE_VALUES);
        decoder->last_time = PV_MAX(decoder->last_time, sample.time);
        fields->is_bad |= !pv_interim_add(&decoder->interim, id, &sample);
    }
}

static void read_source(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_source_file source = {0};
    source.file = take_id(fields, &decoder->strings);
    source.text = take_id(fields, &decoder->strings);
    uint64_t *place = pv_map_slot(&decoder->sources, source.file);
    if (*place == 0) {
        PV_PUSH(&decoder->profile->sources, source);
        *place = decoder->profile->sources.count;
    }
    decoder->profile->sources.items[*place - 1] = source;
}

static void read_run(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_run *run = &decoder->profile->run;
    run->command = take_id(fields, &decoder->strings);
    run->engine = take_id(fields, &decoder->strings);
    run->host = take_id(fields, &decoder->strings);
    run->service = take_id(fields, &decoder->strings);
    run->mode = (enum pv_mode)take_name(fields, pv_mode_names, PV_MODE_UNKNOWN);
    run->rate = (uint32_t)pv_fields_number(fields, UINT32_MAX);
    run->started = pv_fields_signed(fields, LATEST_START);
    decoder->profile->shows_threads = pv_fields_number(fields, 1);
    decoder->profile->shows_processes = pv_fields_number(fields, 1);
    if (decoder->version >= 2)
        decoder->profile->shown_value = take_id(fields, &decoder->types);
}

static void read_my_code(struct pv_decoder *decoder, struct pv_fields *fields)
{
    /* The command line's goes first. */
    pv_string_id packages = take_id(fields, &decoder->strings);
    decoder->profile->run.my_code = decoder->profile->run.my_code ?: packages;
}

static void read_progress(struct pv_decoder *decoder, struct pv_fields *fields)
{
    decoder->profile->run.duration = (int64_t)pv_fields_number(fields, PV_LONGEST_RUN);
    decoder->profile->run.ticks = pv_fields_number(fields, INT64_MAX);
}

static void read_loss(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_cursor key = pv_fields_bytes(fields);
    int loss = 0;
    while (loss < PV_LOSS_COUNT && !spells(key, pv_loss_causes[loss].key))
        loss++;
    uint64_t count = pv_fields_number(fields, INT64_MAX);
    if (loss < PV_LOSS_COUNT)
        decoder->profile->run.losses[loss] = count;
    else
        decoder->has_unknown_loss = true;
}

static void read_fork(struct pv_decoder *decoder, struct pv_fields *fields)
{
    pv_process_id process = pv_fields_index(fields, decoder->profile->processes.count);
    struct pv_function_name function = {0};
    function.name = take_id(fields, &decoder->strings);
    function.file = take_id(fields, &decoder->strings);
    if (!fields->is_bad)
        decoder->profile->processes.items[process].forked_in = function;
}

static void read_ongoing_wait(struct pv_decoder *decoder, struct pv_fields *fields)
{
    size_t id = pv_fields_number(fields, decoder->ongoing.count);
    struct pv_ongoing_wait wait = {.is_open = fields->rest.left != 0};
    if (wait.is_open) {
        wait.time = pv_fields_signed(fields, PV_LONGEST_RUN);
        wait.thread = take_id(fields, &decoder->threads);
        wait.stack = take_id(fields, &decoder->stacks);
        wait.state = take_state(fields);
        wait.category = take_category(fields);
        wait.labels = take_id(fields, &decoder->label_sets);
        wait.request = (uint32_t)pv_fields_number(fields, UINT32_MAX);
    }
    fields->is_bad |= id >= MOST_ONGOING_WAITS;
    if (id == decoder->ongoing.count)
        PV_PUSH(&decoder->ongoing, wait);
    decoder->ongoing.items[id] = wait;
}

static void read_quota(struct pv_decoder *decoder, struct pv_fields *fields)
{
    struct pv_quota_use *quota = &decoder->profile->run.quota;
    quota->periods = pv_fields_number(fields, INT64_MAX);
    quota->throttled_periods = pv_fields_number(fields, INT64_MAX);
    quota->millicpus = pv_fields_number(fields, INT64_MAX);
}

static void read_complete(struct pv_decoder *decoder, struct pv_fields *fields)
{
    (void)fields;
    decoder->profile->run.is_complete = true;
}

static void read_end(struct pv_decoder *decoder, struct pv_fields *fields)
{
    (void)fields;
    decoder->has_ended = true;
}

static void (*const readers[PV_RECORD_KIND_COUNT])(struct pv_decoder *, struct pv_fields *) = {
    [PV_RECORD_STRING] = read_string,
    [PV_RECORD_FRAME] = read_frame,
    [PV_RECORD_STACK] = read_stack,
    [PV_RECORD_PROCESS] = read_process,
    [PV_RECORD_THREAD] = read_thread,
    [PV_RECORD_SAMPLES] = read_samples,
    [PV_RECORD_TOTAL] = read_total,
    [PV_RECORD_RESIDENT] = read_resident,
    [PV_RECORD_SOURCE] = read_source,
    [PV_RECORD_RUN] = read_run,
    [PV_RECORD_PROGRESS] = read_progress,
    [PV_RECORD_LOSS] = read_loss,
    [PV_RECORD_END] = read_end,
    [PV_RECORD_VALUE_TYPE] = read_value_type,
    [PV_RECORD_LABELS] = read_labels,
    [PV_RECORD_LINK] = read_link,
    [PV_RECORD_COMPLETE] = read_complete,
    [PV_RECORD_MY_CODE] = read_my_code,
    [PV_RECORD_FORK] = read_fork,
    [PV_RECORD_ONGOING_WAIT] = read_ongoing_wait,
    [PV_RECORD_QUOTA] = read_quota,
    [PV_RECORD_MEMORY] = read_memory,
    [PV_RECORD_INTERIM_GROWTH] = read_interim_growth,
};

void pv_decoder_init(struct pv_decoder *decoder, struct pv_reading *reading, uint32_t version)
{
    *decoder =
        (struct pv_decoder){.reading = reading, .profile = reading->profile, .version = version};
    PV_PUSH(&decoder->strings.ids, 0);
    PV_PUSH(&decoder->stacks.ids, 0);
    PV_PUSH(&decoder->label_sets.ids, 0);
    PV_PUSH(&decoder->links.ids, 0);
    PV_PUSH(&decoder->types.ids, PV_VALUE_SAMPLES);
    PV_PUSH(&decoder->types.ids, PV_VALUE_TIME);
    reading->has_times = true;
}

struct pv_error *pv_decoder_take(struct pv_decoder *decoder, struct pv_cursor records)
{
    uint64_t kinds = decoder->version < 2 ? PV_RECORD_END + 1 : PV_RECORD_KIND_COUNT;
    for (struct pv_fields chunk = {.rest = records}; chunk.rest.left;) {
        uint64_t kind = pv_fields_number(&chunk, UINT64_MAX);
        struct pv_fields fields = {.rest = pv_fields_bytes(&chunk)};
        if (kind < kinds && readers[kind])
            readers[kind](decoder, &fields);
        if (chunk.is_bad || fields.is_bad)
            return pv_error_remedy(
                pv_error_new(PV_MALFORMED, "a record of kind %" PRIu64 " is not valid", kind),
                "its checksum is right, so the fault is in the program that wrote it");
    }
    return pv_reader_check_limits(decoder->profile);
}

struct pv_error *pv_decoder_add_ongoing_waits(struct pv_decoder *decoder)
{
    struct pv_profile *profile = decoder->profile;
    struct pv_span span = decoder->reading->span;
    PV_EACH (wait, &decoder->ongoing) {
        struct pv_sample sample = pv_ongoing_waits_sample(&profile->run, wait);
        if (sample.weight &&
            pv_sample_clip(&sample, pv_run_period(&profile->run), span.from, span.to))
            pv_profile_add_sample(profile, &sample);
        PV_TRY(pv_reader_check_limits(profile));
    }
    return NULL;
}

struct pv_error *pv_decoder_add_interim_growth(struct pv_decoder *decoder)
{
    struct pv_span span = decoder->reading->span;
    PV_EACH (growth, &decoder->interim.list) {
        PV_EACH (sample, &growth->samples)
            if (pv_sample_clip(sample, 0, span.from, span.to))
                pv_profile_add_sample(decoder->profile, sample);
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    return NULL;
}

void pv_decoder_release(struct pv_decoder *decoder)
{
    pv_interim_table_release(&decoder->interim);
    PV_ARRAY_RELEASE(&decoder->ongoing);
    PV_ARRAY_RELEASE(&decoder->strings.ids);
    PV_ARRAY_RELEASE(&decoder->frames.ids);
    PV_ARRAY_RELEASE(&decoder->stacks.ids);
    PV_ARRAY_RELEASE(&decoder->threads.ids);
    PV_ARRAY_RELEASE(&decoder->label_sets.ids);
    PV_ARRAY_RELEASE(&decoder->links.ids);
    PV_ARRAY_RELEASE(&decoder->types.ids);
    pv_map_release(&decoder->whole_processes);
    pv_map_release(&decoder->sources);
}
