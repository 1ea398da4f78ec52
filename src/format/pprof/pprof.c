#include "format/pprof/pprof.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "format/io/gzip.h"
#include "format/pprof/labels.h"
#include "format/pprof/protobuf.h"
#include "format/pprof/schema.h"
#include "format/pprof/tables.h"
#include "format/table.h"
#include "profile/model/labels.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/view/captions.h"

struct encoder {
    const struct pv_profile *profile;
    bool has_time;
    struct pv_captions captions; /* of linked stacks */
    struct pv_pprof_tables tables;
    struct pv_text *thread_labels; /* by thread, each encoded at its first use; NULL for none */
    struct pv_text field, state;
};

static void encoder_release(struct encoder *encoder)
{
    pv_pprof_tables_release(&encoder->tables);
    pv_captions_release(&encoder->captions);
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

static void put_thread(struct encoder *encoder, pv_thread_id thread)
{
    struct pv_text *labels = &encoder->thread_labels[thread];
    if (pv_text_length(labels) == 0)
        put_thread_labels(encoder, labels, thread);
    pv_text_add_bytes(&encoder->field, pv_text_string(labels), pv_text_length(labels));
}

static void put_link(struct encoder *encoder, const struct pv_link *link)
{
    struct pv_text *out = &encoder->field;
    PV_AUTO(pv_text) text = {0};
    pv_captions_join(&encoder->captions, link->stack, PV_LONGEST_LABEL_TEXT, &text);
    put_label(encoder, out, PV_PPROF_KEY_LINK, PV_PPROF_LABEL_STRING,
              index_of(encoder, pv_text_string(&text)));
    size_t start = pv_wire_begin(out, PV_PPROF_SAMPLE_LINK);
    pv_pprof_tables_put_stack(&encoder->tables, link->stack, out);
    if (link->thread != PV_NO_THREAD)
        put_thread(encoder, link->thread);
    pv_wire_end(out, start);
}

static void put_own_label(struct encoder *encoder, const struct pv_label *label)
{
    const struct pv_profile *profile = encoder->profile;
    struct pv_text *out = &encoder->field;
    const char *key = pv_profile_string(profile, label->key);
    PV_AUTO_FREE char *escaped = encoder->thread_labels && pv_pprof_labels_is_reserved(key)
                                     ? pv_sprintf(PV_PPROF_KEY_ESCAPE "%s", key)
                                     : NULL;
    size_t start = pv_wire_begin(out, PV_PPROF_SAMPLE_LABEL);
    pv_wire_put_number(out, PV_PPROF_LABEL_KEY, index_of(encoder, escaped ?: key));
    pv_wire_put_number(out, PV_PPROF_LABEL_STRING,
                       index_of(encoder, pv_profile_string(profile, label->text)));
    pv_wire_put_number(out, PV_PPROF_LABEL_NUMBER, (uint64_t)label->number);
    pv_wire_put_number(out, PV_PPROF_LABEL_UNIT,
                       index_of(encoder, pv_profile_string(profile, label->unit)));
    pv_wire_end(out, start);
}

static void put_own_labels(struct encoder *encoder, pv_label_set_id id)
{
    struct pv_labels labels = pv_labels_get(encoder->profile, id);
    for (size_t i = 0; i < labels.count; i++)
        put_own_label(encoder, &labels.items[i]);
}

static void put_labels(struct encoder *encoder, const struct pv_total *total)
{
    struct pv_text *out = &encoder->field;
    put_thread(encoder, total->thread);
    put_label(encoder, out, PV_PPROF_KEY_STATE, PV_PPROF_LABEL_STRING,
              index_of_state(encoder, total->state));
    if (total->category != PV_CATEGORY_UNKNOWN)
        put_label(encoder, out, PV_PPROF_KEY_CATEGORY, PV_PPROF_LABEL_STRING,
                  index_of(encoder, pv_category_names[total->category]));
    if (total->link)
        put_link(encoder, pv_profile_link(encoder->profile, total->link));
}

static void put_sample(struct encoder *encoder, const struct pv_total *total)
{
    struct pv_text *out = &encoder->field;
    size_t sample = pv_wire_begin(out, PV_PPROF_SAMPLE);
    pv_pprof_tables_put_stack(&encoder->tables, total->stack, out);
    size_t values = pv_wire_begin(out, PV_PPROF_SAMPLE_VALUES);
    for (pv_value_id id = 0; id < pv_values_end(encoder->profile); id++)
        if (id != PV_VALUE_TIME || encoder->has_time)
            pv_wire_put_varint(out, pv_values_of_total(encoder->profile, total, id));
    pv_wire_end(out, values);
    if (total->labels)
        put_own_labels(encoder, total->labels);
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

static void put_types(struct encoder *encoder, const struct pv_pprof_part *part)
{
    const struct pv_profile *profile = encoder->profile;
    for (pv_value_id id = 0; id < pv_values_end(profile); id++) {
        struct pv_value_type type = pv_values_type(profile, id);
        if (type.name)
            put_type(encoder, PV_PPROF_SAMPLE_TYPE, type.name, type.unit);
    }
    if (part->period) {
        put_type(encoder, PV_PPROF_PERIOD_TYPE, part->period_type, part->period_unit);
        put_number(encoder, PV_PPROF_PERIOD, part->period);
    }
    /* Time has the proportions of the count, and is what pprof's users expect. */
    pv_value_id shown = profile->shown_value == PV_VALUE_SAMPLES && encoder->has_time
                            ? PV_VALUE_TIME
                            : profile->shown_value;
    put_number(encoder, PV_PPROF_DEFAULT_TYPE,
               index_of(encoder, pv_values_type(profile, shown).name));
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
    if (run->is_complete)
        put_comment(encoder, PV_PPROF_FACT "complete");
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        if (run->losses[loss])
            put_comment(encoder, PV_PPROF_FACT "%s=%" PRIu64, pv_loss_causes[loss].key,
                        run->losses[loss]);
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        put_comment(encoder, "Lost: %s.", pv_text_string(&losses));
}

static void begin(struct encoder *encoder, FILE *out, const struct pv_view *view,
                  const struct pv_pprof_part *part)
{
    const struct pv_run *run = &encoder->profile->run;
    encoder->has_time = pv_values_type(encoder->profile, PV_VALUE_TIME).name != NULL;
    pv_captions_init(&encoder->captions, encoder->profile, view, PV_ESCAPE_COLLAPSED);
    pv_pprof_tables_init(&encoder->tables, out, encoder->profile, view);
    put_types(encoder, part);
    put_number(encoder, PV_PPROF_TIME, (uint64_t)part->started);
    put_number(encoder, PV_PPROF_DURATION, (uint64_t)run->duration);
}

void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile,
                          const struct pv_pprof_part *part)
{
    const struct pv_view view = {0};
    PV_AUTO(encoder) encoder = {.profile = profile};
    begin(&encoder, out, &view, part);
    for (size_t i = 0; i < part->count; i++)
        put_sample(&encoder, &profile->totals.items[part->totals[i]]);
}

/* Of the view only `lines` counts: file names are whole, and threads and processes are labels. */
static void encode(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(encoder) encoder = {
        .profile = profile,
        .thread_labels = pv_alloc(profile->threads.count, sizeof(struct pv_text)),
    };

    const struct pv_pprof_part whole = {
        .started = profile->run.started,
        .period_type = pv_mode_names[profile->run.mode],
        .period_unit = "nanoseconds",
        .period = (uint64_t)pv_run_period(&profile->run),
    };
    begin(&encoder, out, view, &whole);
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
