#include "format/pprof/pprof.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "format/io/gzip.h"
#include "format/pprof/schema.h"
#include "format/pprof/tables.h"
#include "format/pprof/wire_out.h"
#include "format/writers.h"
#include "profile/model/run.h"

struct encoder {
    const struct pv_profile *profile;
    uint64_t period; /* nanoseconds; 0 if the rate is not known */
    bool has_growth;
    struct pv_pprof_tables tables;
    struct pv_text *thread_labels; /* by thread, each encoded at its first use; NULL for none */
    struct pv_text field, state;
};

static void encoder_release(struct encoder *encoder)
{
    pv_pprof_tables_release(&encoder->tables);
    for (size_t i = 0; encoder->thread_labels && i < encoder->profile->threads.count; i++)
        pv_text_release(&encoder->thread_labels[i]);
    free(encoder->thread_labels);
    pv_text_release(&encoder->field);
    pv_text_release(&encoder->state);
}

static void flush(struct encoder *encoder)
{
    struct pv_text *field = &encoder->field;
    fwrite(pv_text_string(field), 1, pv_text_length(field), encoder->tables.out);
    pv_text_cut(field, 0);
}

static void put_number(struct encoder *encoder, uint32_t field, uint64_t value)
{
    pv_wire_put_number(&encoder->field, field, value);
    flush(encoder);
}

static uint32_t index_of(struct encoder *encoder, const char *string)
{
    return pv_pprof_tables_string(&encoder->tables, string);
}

/* `field` says whether the value is a number or a string's index. 0 makes no label. */
static void put_label(struct encoder *encoder, struct pv_text *out, const char *key, uint32_t field,
                      uint64_t value)
{
    if (value == 0)
        return;
    size_t label = pv_wire_begin(out, PV_PPROF_SAMPLE_LABEL);
    pv_wire_put_number(out, PV_PPROF_LABEL_KEY, index_of(encoder, key));
    pv_wire_put_number(out, field, value);
    pv_wire_end(out, label);
}

static void put_string_label(struct encoder *encoder, struct pv_text *out, const char *key,
                             pv_string_id value)
{
    put_label(encoder, out, key, PV_PPROF_LABEL_STRING,
              index_of(encoder, pv_profile_string(encoder->profile, value)));
}

static int32_t parent_pid(const struct pv_profile *profile,
                          const struct pv_profile_process *process)
{
    return process->parent == PV_NO_PROCESS ? 0 : profile->processes.items[process->parent].pid;
}

static void put_thread_labels(struct encoder *encoder, struct pv_text *out, pv_thread_id id)
{
    const struct pv_profile *profile = encoder->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[id];
    const struct pv_profile_process *process = &profile->processes.items[thread->process];
    int32_t parent = parent_pid(profile, process);
    put_label(encoder, out, PV_PPROF_KEY_PID, PV_PPROF_LABEL_NUMBER, (uint64_t)process->pid);
    put_label(encoder, out, PV_PPROF_KEY_PARENT, PV_PPROF_LABEL_NUMBER, (uint64_t)parent);
    put_string_label(encoder, out, PV_PPROF_KEY_COMMAND, process->command);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        put_string_label(encoder, out, pv_tag_names[tag], process->tags[tag]);
    put_label(encoder, out, PV_PPROF_KEY_TID, PV_PPROF_LABEL_NUMBER, (uint64_t)thread->tid);
    put_string_label(encoder, out, PV_PPROF_KEY_THREAD_NAME, thread->name);
    put_string_label(encoder, out, PV_PPROF_KEY_HOST, profile->run.host);
    put_string_label(encoder, out, PV_PPROF_KEY_SERVICE, profile->run.service);
}

static uint32_t index_of_state(struct encoder *encoder, uint16_t state)
{
    pv_text_cut(&encoder->state, 0);
    pv_text_add(&encoder->state, state & PV_SAMPLE_ACTIVE ? "active" : "idle");
    for (size_t i = 0; i < PV_COUNT(pv_pprof_states); i++)
        if (state & pv_pprof_states[i].bit)
            pv_text_add(&encoder->state, pv_pprof_states[i].suffix);
    return index_of(encoder, pv_text_string(&encoder->state));
}

static void put_labels(struct encoder *encoder, const struct pv_total *total)
{
    struct pv_text *out = &encoder->field, *of_thread = &encoder->thread_labels[total->thread];
    if (pv_text_length(of_thread) == 0)
        put_thread_labels(encoder, of_thread, total->thread);
    pv_text_add_bytes(out, pv_text_string(of_thread), pv_text_length(of_thread));
    put_label(encoder, out, PV_PPROF_KEY_STATE, PV_PPROF_LABEL_STRING,
              index_of_state(encoder, total->state));
    if (total->category != PV_CATEGORY_UNKNOWN)
        put_label(encoder, out, PV_PPROF_KEY_CATEGORY, PV_PPROF_LABEL_STRING,
                  index_of(encoder, pv_category_names[total->category]));
}

/* pprof's values are signed. */
static uint64_t product(uint64_t count, uint64_t each)
{
    return count > INT64_MAX / each ? INT64_MAX : count * each;
}

static void put_sample(struct encoder *encoder, const struct pv_total *total)
{
    struct pv_text *out = &encoder->field;
    size_t sample = pv_wire_begin(out, PV_PPROF_SAMPLE);
    pv_pprof_tables_put_stack(&encoder->tables, total->stack, out);
    size_t values = pv_wire_begin(out, PV_PPROF_SAMPLE_VALUES);
    pv_wire_put_varint(out, total->count);
    if (encoder->period)
        pv_wire_put_varint(out, product(total->count, encoder->period));
    if (encoder->has_growth)
        pv_wire_put_varint(out, product(total->growth, 1024));
    pv_wire_end(out, values);
    if (encoder->thread_labels)
        put_labels(encoder, total);
    pv_wire_end(out, sample);
    flush(encoder);
}

static void put_type(struct encoder *encoder, uint32_t field, const char *name, const char *unit)
{
    struct pv_text *out = &encoder->field;
    size_t type = pv_wire_begin(out, field);
    pv_wire_put_number(out, PV_PPROF_TYPE_NAME, index_of(encoder, name));
    pv_wire_put_number(out, PV_PPROF_TYPE_UNIT, index_of(encoder, unit));
    pv_wire_end(out, type);
    flush(encoder);
}

static void put_types(struct encoder *encoder)
{
    const char *time = pv_mode_names[encoder->profile->run.mode];
    put_type(encoder, PV_PPROF_SAMPLE_TYPE, "samples", "count");
    if (encoder->period) {
        put_type(encoder, PV_PPROF_SAMPLE_TYPE, time, "nanoseconds");
        put_type(encoder, PV_PPROF_PERIOD_TYPE, time, "nanoseconds");
        put_number(encoder, PV_PPROF_PERIOD, encoder->period);
    }
    if (encoder->has_growth)
        put_type(encoder, PV_PPROF_SAMPLE_TYPE, PV_PPROF_GROWTH_TYPE, "bytes");
    put_number(encoder, PV_PPROF_DEFAULT_TYPE,
               index_of(encoder, encoder->period ? time : "samples"));
}

static PV_PRINTF(2, 3) void put_comment(struct encoder *encoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PV_AUTO_FREE char *comment = pv_vsprintf(format, arguments);
    va_end(arguments);
    put_number(encoder, PV_PPROF_COMMENT, index_of(encoder, comment));
}

static void put_parents(struct encoder *encoder)
{
    const struct pv_profile *profile = encoder->profile;
    PV_AUTO_FREE bool *is_parent = pv_alloc(profile->processes.count, sizeof(bool));
    PV_EACH (process, &profile->processes)
        if (process->parent != PV_NO_PROCESS)
            is_parent[process->parent] = true;
    PV_EACH (process, &profile->processes)
        if (is_parent[process - profile->processes.items])
            put_comment(encoder, PV_PPROF_FACT "parent=%d %d %s", process->pid,
                        parent_pid(profile, process), pv_profile_string(profile, process->command));
}

static void put_run(struct encoder *encoder)
{
    const struct pv_profile *profile = encoder->profile;
    const struct pv_run *run = &profile->run;
    put_comment(encoder, PV_PPROF_FACT "command=%s", pv_profile_string(profile, run->command));
    put_comment(encoder, PV_PPROF_FACT "engine=%s", pv_profile_string(profile, run->engine));
    put_comment(encoder, PV_PPROF_FACT "ticks=%" PRIu64, run->ticks);
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        if (run->losses[loss])
            put_comment(encoder, PV_PPROF_FACT "%s=%" PRIu64, pv_loss_causes[loss].key,
                        run->losses[loss]);
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        put_comment(encoder, "Lost: %s.", pv_text_string(&losses));
}

static void begin(struct encoder *encoder, FILE *out, const struct pv_view *view, int64_t started)
{
    const struct pv_run *run = &encoder->profile->run;
    encoder->period = run->rate ? PV_SECOND / run->rate : 0;
    pv_pprof_tables_init(&encoder->tables, out, encoder->profile, view);
    put_types(encoder);
    put_number(encoder, PV_PPROF_TIME, (uint64_t)started);
    put_number(encoder, PV_PPROF_DURATION, (uint64_t)run->duration);
}

void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile,
                          const struct pv_total *totals, size_t count, int64_t started)
{
    const struct pv_view view = {0};
    PV_AUTO(encoder) encoder = {.profile = profile};
    begin(&encoder, out, &view, started);
    for (size_t i = 0; i < count; i++)
        put_sample(&encoder, &totals[i]);
}

/* Of the view only `lines` counts: file names are whole, and threads and processes are labels. */
static void encode(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(encoder) encoder = {
        .profile = profile,
        .thread_labels = pv_alloc(profile->threads.count, sizeof(struct pv_text)),
    };
    PV_EACH (total, &profile->totals)
        encoder.has_growth |= total->growth != 0;
    begin(&encoder, out, view, profile->run.started);
    put_run(&encoder);
    put_parents(&encoder);
    PV_EACH (total, &profile->totals)
        put_sample(&encoder, total);
}

struct subject {
    const struct pv_profile *profile;
    const struct pv_view *view;
};

static void encode_subject(FILE *out, const void *context)
{
    const struct subject *subject = context;
    encode(out, subject->profile, subject->view);
}

void pv_pprof_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    pv_gzip_write(out, &(struct pv_producer){encode_subject, &(struct subject){profile, view}});
}
