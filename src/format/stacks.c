/* The totals as JSON tables, for programs to read. Its keys are released: keep them. */
#include "base/json_writer.h"
#include "format/stats.h"
#include "format/table.h"
#include "profile/model/labels.h"
#include "profile/model/values.h"

static const char *const kind_names[] = {
    [PV_FRAME_PYTHON] = "python", [PV_FRAME_NATIVE] = "native",
    [PV_FRAME_KERNEL] = "kernel", [PV_FRAME_MARKER] = "marker",
    [PV_FRAME_JAVA] = "java",     [PV_FRAME_JAVASCRIPT] = "javascript",
    [PV_FRAME_RUBY] = "ruby",
};

static void put_frames(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "frames");
    for (pv_frame_id id = 0; id < pv_intern_count(&profile->frames); id++) {
        const struct pv_frame *frame = pv_profile_frame(profile, id);
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", pv_profile_string(profile, frame->name));
        pv_json_put_string(json, "file", pv_profile_string(profile, frame->file));
        pv_json_put_string(json, "library", pv_profile_string(profile, frame->module));
        pv_json_put_int(json, "line", frame->line);
        pv_json_put_int(json, "first_line", frame->first_line);
        pv_json_put_string(json, "kind", kind_names[frame->kind]);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_stacks(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "stacks");
    pv_json_put_null(json, NULL);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "caller", profile->stacks.items[id].caller);
        pv_json_put_uint(json, "frame", profile->stacks.items[id].frame);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_threads(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "threads");
    PV_EACH (thread, &profile->threads) {
        pv_json_begin_object(json, NULL);
        pv_json_put_int(json, "pid", profile->processes.items[thread->process].pid);
        pv_json_put_int(json, "tid", thread->tid);
        pv_json_put_string(json, "name", pv_profile_string(profile, thread->name));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_value_types(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "value_types");
    PV_EACH (column, &profile->values) {
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", pv_profile_string(profile, column->name));
        pv_json_put_string(json, "unit", pv_profile_string(profile, column->unit));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
    pv_json_put_string(json, "shown_value", pv_values_type(profile, profile->shown_value).name);
}

static void put_label(struct pv_json_writer *json, const struct pv_profile *profile,
                      const struct pv_label *label)
{
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "key", pv_profile_string(profile, label->key));
    if (label->text)
        pv_json_put_string(json, "value", pv_profile_string(profile, label->text));
    else
        pv_json_put_int(json, "value", label->number);
    pv_json_put_string(json, "unit", pv_profile_string(profile, label->unit));
    pv_json_end_object(json);
}

static void put_label_sets(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_json_begin_array(json, "label_sets");
    for (pv_label_set_id id = 0; id < pv_intern_count(&profile->label_sets); id++) {
        struct pv_labels labels = pv_labels_get(profile, id);
        pv_json_begin_array(json, NULL);
        for (size_t i = 0; i < labels.count; i++)
            put_label(json, profile, &labels.items[i]);
        pv_json_end_array(json);
    }
    pv_json_end_array(json);
}

static void put_link(struct pv_json_writer *json, const struct pv_link *link)
{
    pv_json_begin_object(json, "link");
    if (link->thread == PV_NO_THREAD)
        pv_json_put_null(json, "thread");
    else
        pv_json_put_uint(json, "thread", link->thread);
    pv_json_put_uint(json, "stack", link->stack);
    pv_json_end_object(json);
}

static void put_totals(struct pv_json_writer *json, const struct pv_profile *profile)
{
    pv_value_id growth;
    bool has_growth = pv_values_find(profile, PV_MEMORY_GROWTH, &growth);
    pv_json_begin_array(json, "totals");
    PV_EACH (total, &profile->totals) {
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "thread", total->thread);
        pv_json_put_uint(json, "stack", total->stack);
        pv_json_put_uint(json, "samples", total->count);
        pv_json_put_uint(json, "growth_kib",
                         has_growth ? pv_values_of_total(profile, total, growth) / 1024 : 0);
        if (profile->values.count)
            PV_JSON_COLUMN(json, "values", profile->values.count,
                           pv_values_of_total(profile, total, PV_FIRST_STORED_VALUE + i));
        if (total->labels)
            pv_json_put_uint(json, "labels", total->labels);
        if (total->link)
            put_link(json, pv_profile_link(profile, total->link));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_stacks_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    (void)view;
    PV_AUTO(pv_json_writer) writer = {.out = out, .wrap_depth = 2};
    struct pv_json_writer *json = &writer;
    pv_json_begin_object(json, NULL);
    pv_stats_put(json, "stats", profile);
    put_frames(json, profile);
    put_stacks(json, profile);
    put_threads(json, profile);
    put_value_types(json, profile);
    put_label_sets(json, profile);
    put_totals(json, profile);
    pv_json_end_object(json);
}
