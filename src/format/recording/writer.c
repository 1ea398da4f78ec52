#include "format/recording/writer.h"

#include <string.h>

#include "format/table.h"
#include "profile/model/labels.h"
#include "profile/model/values.h"

enum {
    CHUNK_SIZE = 256 * 1024, /* a chunk ends with the record that takes it past this */
    SAMPLES_PER_RECORD = 8192,
    LONGEST_STRING = PV_LARGEST_CHUNK / 2,
};

static void put_number(struct pv_recording_writer *writer, uint64_t number)
{
    pv_text_add_varint(&writer->fields, number);
}

static void put_signed(struct pv_recording_writer *writer, int64_t number)
{
    put_number(writer, pv_zigzag_encode(number));
}

static void put_bytes(struct pv_recording_writer *writer, const void *bytes, size_t size)
{
    put_number(writer, size);
    pv_text_add_bytes(&writer->fields, bytes, size);
}

static void put_text(struct pv_recording_writer *writer, const char *text)
{
    put_bytes(writer, text, strnlen(text, LONGEST_STRING));
}

static void end_chunk(struct pv_recording_writer *writer)
{
    pv_chunk_write(&writer->chunks, writer->out, &writer->records);
    pv_text_cut(&writer->records, 0);
}

/* Makes a record of the fields that have been put. */
static void end_record(struct pv_recording_writer *writer, enum pv_record_kind kind)
{
    if (pv_text_length(&writer->records) >= CHUNK_SIZE)
        end_chunk(writer);
    size_t size = pv_text_length(&writer->fields);
    pv_text_add_varint(&writer->records, kind);
    pv_text_add_varint(&writer->records, size);
    pv_text_add_bytes(&writer->records, pv_text_string(&writer->fields), size);
    pv_text_cut(&writer->fields, 0);
}

/* Whether a table's entry differs from its copy in `written`, which is brought up to date. */
static bool is_news(struct pv_text *written, size_t index, const void *entry, size_t size)
{
    if (index * size == pv_text_length(written)) {
        pv_text_add_bytes(written, entry, size);
        return true;
    }
    char *copy = written->bytes.items + index * size;
    if (memcmp(copy, entry, size) == 0)
        return false;
    memcpy(copy, entry, size);
    return true;
}

static void write_frame(struct pv_recording_writer *writer, const struct pv_frame *frame)
{
    put_number(writer, frame->name);
    put_number(writer, frame->file);
    put_number(writer, frame->short_file);
    put_number(writer, frame->module);
    put_number(writer, frame->build_id);
    put_signed(writer, frame->line);
    put_signed(writer, frame->first_line);
    put_number(writer, frame->kind);
    put_number(writer, frame->is_entry);
    end_record(writer, PV_RECORD_FRAME);
}

static void write_labels(struct pv_recording_writer *writer, struct pv_labels labels)
{
    put_number(writer, labels.count);
    for (const struct pv_label *label = labels.items; label < labels.items + labels.count;
         label++) {
        put_number(writer, label->key);
        put_number(writer, label->text);
        put_signed(writer, label->number);
        put_number(writer, label->unit);
    }
    end_record(writer, PV_RECORD_LABELS);
}

/* They come after the threads that they refer to. */
static void write_links(struct pv_recording_writer *writer, const struct pv_profile *profile)
{
    while (writer->link_count + 1 < pv_intern_count(&profile->links)) {
        const struct pv_link *link = pv_profile_link(profile, ++writer->link_count);
        put_number(writer, link->thread == PV_NO_THREAD ? 0 : link->thread + 1);
        put_number(writer, link->stack);
        end_record(writer, PV_RECORD_LINK);
    }
}

/* The string, stack and set of labels with the id 0 are the empty ones, which are not stored. */
static void write_tables(struct pv_recording_writer *writer, const struct pv_profile *profile)
{
    while (writer->string_count + 1 < pv_intern_count(&profile->strings)) {
        put_text(writer, pv_profile_string(profile, ++writer->string_count));
        end_record(writer, PV_RECORD_STRING);
    }
    while (writer->frame_count < pv_intern_count(&profile->frames))
        write_frame(writer, pv_profile_frame(profile, writer->frame_count++));
    while (writer->stack_count + 1 < profile->stacks.count) {
        struct pv_stack stack = profile->stacks.items[++writer->stack_count];
        put_number(writer, writer->stack_count - stack.caller);
        put_number(writer, stack.frame);
        end_record(writer, PV_RECORD_STACK);
    }
    for (; writer->type_count < profile->values.count; writer->type_count++) {
        put_number(writer, profile->values.items[writer->type_count].name);
        put_number(writer, profile->values.items[writer->type_count].unit);
        end_record(writer, PV_RECORD_VALUE_TYPE);
    }
    while (writer->label_set_count + 1 < pv_intern_count(&profile->label_sets))
        write_labels(writer, pv_labels_get(profile, ++writer->label_set_count));
}

static void write_process(struct pv_recording_writer *writer, size_t id,
                          const struct pv_profile_process *process)
{
    put_number(writer, id);
    put_signed(writer, process->pid);
    put_number(writer, process->parent == PV_NO_PROCESS ? 0 : process->parent + 1);
    put_number(writer, process->command);
    put_number(writer, process->executable);
    put_number(writer, process->runtime);
    size_t tag_count = 0;
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        tag_count += process->tags[tag] != 0;
    put_number(writer, tag_count);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++) {
        if (process->tags[tag]) {
            put_text(writer, pv_tag_names[tag]);
            put_number(writer, process->tags[tag]);
        }
    }
    end_record(writer, PV_RECORD_PROCESS);
    if (process->forked_in.name) {
        put_number(writer, id);
        put_number(writer, process->forked_in.name);
        put_number(writer, process->forked_in.file);
        end_record(writer, PV_RECORD_FORK);
    }
}

static void write_thread(struct pv_recording_writer *writer, size_t id,
                         const struct pv_profile_thread *thread)
{
    put_number(writer, id);
    put_number(writer, thread->process);
    put_signed(writer, thread->tid);
    put_number(writer, thread->runtime_id);
    put_number(writer, thread->name);
    put_number(writer, thread->blocked_in);
    put_number(writer, thread->blocked_on);
    end_record(writer, PV_RECORD_THREAD);
}

static void write_source(struct pv_recording_writer *writer, size_t id,
                         const struct pv_source_file *source)
{
    (void)id;
    put_number(writer, source->file);
    put_number(writer, source->text);
    end_record(writer, PV_RECORD_SOURCE);
}

static void write_memory(struct pv_recording_writer *writer, size_t id,
                         const struct pv_memory_summary *summary)
{
    put_number(writer, id);
    put_number(writer, summary->process);
    put_number(writer, summary->limitation);
    put_number(writer, summary->is_of_peak);
    put_number(writer, summary->kill);
    put_number(writer, summary->limit);
    put_number(writer, (uint64_t)summary->counted_span);
    put_number(writer, summary->type_count);
    for (size_t i = 0; i < summary->type_count; i++) {
        put_number(writer, summary->types[i].name);
        put_signed(writer, summary->types[i].count);
        put_number(writer, summary->types[i].bytes);
    }
    end_record(writer, PV_RECORD_MEMORY);
}

static void write_ongoing(struct pv_recording_writer *writer, size_t id,
                          const struct pv_ongoing_wait *wait)
{
    put_number(writer, id);
    if (wait->is_open) {
        put_signed(writer, wait->time);
        put_number(writer, wait->thread);
        put_number(writer, wait->stack);
        put_number(writer, wait->state);
        put_number(writer, wait->category);
        put_number(writer, wait->labels);
        put_number(writer, wait->request);
    }
    end_record(writer, PV_RECORD_ONGOING_WAIT);
}

#define WRITE_NEWS(writer, profile, table, write)                                                  \
    for (size_t id = 0; id < (profile)->table.count; id++)                                         \
        if (is_news(&(writer)->table, id, &(profile)->table.items[id],                             \
                    sizeof(*(profile)->table.items)))                                              \
    write(writer, id, &(profile)->table.items[id])

static void write_facts(struct pv_recording_writer *writer, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    const int64_t facts[] = {run->command, run->engine, run->host,    run->service,
                             run->mode,    run->rate,   run->started, profile->shown_value,
                             run->my_code};
    if (!is_news(&writer->facts, 0, facts, sizeof(facts)))
        return;
    put_number(writer, run->command);
    put_number(writer, run->engine);
    put_number(writer, run->host);
    put_number(writer, run->service);
    put_text(writer, pv_mode_names[run->mode]);
    put_number(writer, run->rate);
    put_signed(writer, run->started);
    put_number(writer, profile->shows_threads);
    put_number(writer, profile->shows_processes);
    put_number(writer, profile->shown_value);
    end_record(writer, PV_RECORD_RUN);
    if (run->my_code) {
        put_number(writer, run->my_code);
        end_record(writer, PV_RECORD_MY_CODE);
    }
}

static void write_counters(struct pv_recording_writer *writer, const struct pv_run *run)
{
    put_number(writer, (uint64_t)run->duration);
    put_number(writer, run->ticks);
    end_record(writer, PV_RECORD_PROGRESS);
    if (run->is_complete)
        end_record(writer, PV_RECORD_COMPLETE);
    if (run->quota.throttled_periods) {
        put_number(writer, run->quota.periods);
        put_number(writer, run->quota.throttled_periods);
        put_number(writer, run->quota.millicpus);
        end_record(writer, PV_RECORD_QUOTA);
    }
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        if (run->losses[loss] == writer->losses[loss])
            continue;
        writer->losses[loss] = run->losses[loss];
        put_text(writer, pv_loss_causes[loss].key);
        put_number(writer, run->losses[loss]);
        end_record(writer, PV_RECORD_LOSS);
    }
}

static void add_values(struct pv_text *out, const struct pv_value *values, uint32_t count)
{
    pv_text_add_varint(out, count);
    for (uint32_t i = 0; i < count; i++) {
        pv_text_add_varint(out, values[i].type);
        pv_text_add_varint(out, values[i].amount);
    }
}

/* Fills the columns that may be empty, and leaves those that would say nothing so. */
static void fill_extra_columns(struct pv_text *columns, const struct pv_timeline *timeline,
                               const struct pv_timeline_row *rows, size_t count)
{
    bool is_needed[PV_COLUMN_COUNT] = {0};
    uint32_t request = 0;
    for (size_t i = 0; i < count; i++) {
        struct pv_sample sample = pv_timeline_get(timeline, &rows[i]);
        add_values(&columns[PV_COLUMN_VALUES], sample.values, sample.value_count);
        pv_text_add_varint(&columns[PV_COLUMN_WEIGHT], sample.weight);
        pv_text_add_varint(&columns[PV_COLUMN_LABELS], sample.labels);
        pv_text_add_varint(&columns[PV_COLUMN_LINK], sample.link);
        pv_text_add_varint(&columns[PV_COLUMN_WAITS], sample.waits);
        pv_text_add_varint(&columns[PV_COLUMN_REQUEST],
                           pv_zigzag_encode((int32_t)(sample.request - request)));
        request = sample.request;
        is_needed[PV_COLUMN_REQUEST] |= request != 0;
        is_needed[PV_COLUMN_WAITS] |= sample.waits != 0;
        is_needed[PV_COLUMN_VALUES] |= sample.value_count != 0;
        is_needed[PV_COLUMN_WEIGHT] |= sample.weight != 1;
        is_needed[PV_COLUMN_LABELS] |= sample.labels != 0;
        is_needed[PV_COLUMN_LINK] |= sample.link != 0;
    }
    for (int column = PV_COLUMN_VALUES; column < PV_COLUMN_COUNT; column++)
        if (!is_needed[column])
            pv_text_cut(&columns[column], 0);
}

static void write_samples(struct pv_recording_writer *writer, const struct pv_timeline *timeline,
                          size_t first, size_t count)
{
    const struct pv_timeline_row *rows = timeline->items + first;
    bool has_extras = false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t numbers[PV_COLUMN_VALUES] = {
            [PV_COLUMN_TIME] = pv_zigzag_encode(rows[i].time - (i ? rows[i - 1].time : 0)),
            [PV_COLUMN_THREAD] = rows[i].thread,
            [PV_COLUMN_STACK] = rows[i].stack,
            [PV_COLUMN_STATE] = rows[i].state | (unsigned)rows[i].continuity << PV_CONTINUITY_SHIFT,
            [PV_COLUMN_CATEGORY] = rows[i].category,
        };
        for (int column = 0; column < PV_COLUMN_VALUES; column++)
            pv_text_add_varint(&writer->columns[column], numbers[column]);
        has_extras |= rows[i].extra != 0;
    }
    if (has_extras)
        fill_extra_columns(writer->columns, timeline, rows, count);
    put_number(writer, count);
    for (struct pv_text *column = writer->columns; column < writer->columns + PV_COLUMN_COUNT;
         column++) {
        put_bytes(writer, pv_text_string(column), pv_text_length(column));
        pv_text_cut(column, 0);
    }
    end_record(writer, PV_RECORD_SAMPLES);
}

static void write_total(struct pv_recording_writer *writer, const struct pv_profile *profile,
                        const struct pv_total *total)
{
    put_number(writer, total->thread);
    put_number(writer, total->stack);
    put_number(writer, total->state);
    put_number(writer, total->category);
    put_number(writer, total->count);
    struct pv_value values[PV_MOST_VALUES];
    uint32_t count = 0;
    for (pv_value_id type = PV_FIRST_STORED_VALUE; type < pv_values_end(profile); type++) {
        uint64_t amount = pv_values_of_total(profile, total, type);
        if (amount)
            values[count++] = (struct pv_value){type, amount};
    }
    add_values(&writer->fields, values, count);
    put_number(writer, total->labels);
    put_number(writer, total->link);
    put_number(writer, total->waits);
    end_record(writer, PV_RECORD_TOTAL);
}

static void write_interim(struct pv_recording_writer *writer, const struct pv_interim_table *table)
{
    PV_EACH (growth, &table->list) {
        size_t id = (size_t)(growth - table->list.items);
        if (!is_news(&writer->interim, id, &growth->edition, sizeof(growth->edition)))
            continue;
        put_number(writer, id);
        put_number(writer, growth->samples.count);
        PV_EACH (sample, &growth->samples) {
            put_signed(writer, sample->time);
            put_number(writer, sample->thread);
            put_number(writer, sample->stack);
            put_number(writer, sample->state);
            add_values(&writer->fields, sample->values, sample->value_count);
        }
        end_record(writer, PV_RECORD_INTERIM_GROWTH);
    }
}

/* A long run's readings are thinned out, so the new ones are told by their time. */
static void write_resident(struct pv_recording_writer *writer, const struct pv_profile *profile)
{
    PV_EACH (reading, &profile->resident) {
        const uint64_t *until = pv_map_find(&writer->resident_until, reading->process);
        if (until && reading->time < (int64_t)*until)
            continue;
        put_signed(writer, reading->time);
        put_number(writer, reading->process);
        put_number(writer, reading->bytes);
        end_record(writer, PV_RECORD_RESIDENT);
    }
    PV_EACH (reading, &profile->resident)
        *pv_map_slot(&writer->resident_until, reading->process) = (uint64_t)reading->time + 1;
}

static void write_all_but_samples(struct pv_recording_writer *writer,
                                  const struct pv_profile *profile)
{
    write_tables(writer, profile);
    write_facts(writer, profile);
    write_counters(writer, &profile->run);
    WRITE_NEWS(writer, profile, processes, write_process);
    WRITE_NEWS(writer, profile, threads, write_thread);
    WRITE_NEWS(writer, profile, sources, write_source);
    WRITE_NEWS(writer, profile, memory, write_memory);
    write_interim(writer, &profile->interim);
    WRITE_NEWS(writer, profile, ongoing, write_ongoing);
    write_links(writer, profile);
    write_resident(writer, profile);
}

static void write_news(struct pv_recording_writer *writer, const struct pv_profile *profile)
{
    write_all_but_samples(writer, profile);
    for (size_t done = 0; done < profile->timeline.count; done += SAMPLES_PER_RECORD)
        write_samples(writer, &profile->timeline, done,
                      PV_MIN(profile->timeline.count - done, (size_t)SAMPLES_PER_RECORD));
}

static void end_file(struct pv_recording_writer *writer)
{
    end_record(writer, PV_RECORD_END);
    end_chunk(writer);
}

void pv_recording_append(struct pv_recording_writer *writer, FILE *out,
                         const struct pv_profile *profile)
{
    writer->out = out;
    write_news(writer, profile);
    end_chunk(writer);
}

void pv_recording_finish(struct pv_recording_writer *writer, FILE *out,
                         const struct pv_profile *profile)
{
    writer->out = out;
    write_news(writer, profile);
    end_file(writer);
}

void pv_recording_finish_copy(struct pv_recording_writer *writer, FILE *copy)
{
    uint32_t checksum = writer->chunks.checksum;
    writer->out = copy;
    end_file(writer);
    writer->chunks.checksum = checksum;
}

void pv_recording_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    (void)view;
    PV_AUTO(pv_recording_writer) writer = {.out = out};
    if (pv_profile_is_timed(profile)) {
        write_news(&writer, profile);
    } else {
        write_all_but_samples(&writer, profile);
        PV_EACH (total, &profile->totals)
            write_total(&writer, profile, total);
    }
    end_file(&writer);
}

void pv_recording_writer_release(struct pv_recording_writer *writer)
{
    pv_chunk_writer_release(&writer->chunks);
    pv_map_release(&writer->resident_until);
    struct pv_text *texts[] = {&writer->records, &writer->fields,  &writer->processes,
                               &writer->threads, &writer->sources, &writer->facts,
                               &writer->memory,  &writer->ongoing, &writer->interim};
    for (size_t i = 0; i < PV_COUNT(texts); i++)
        pv_text_release(texts[i]);
    for (int column = 0; column < PV_COLUMN_COUNT; column++)
        pv_text_release(&writer->columns[column]);
}
