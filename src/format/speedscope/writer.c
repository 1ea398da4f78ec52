/* speedscope's file format: a "sampled" profile for each thread, over one table of frames. */
#include "base/alloc.h"
#include "base/json_writer.h"
#include "format/table.h"
#include "profile/model/values.h"
#include "profile/view/captions.h"
#include <string.h>

/* One thread's entries, as a list. Those of its suspended tasks are another, as they overlap. */
struct chain {
    size_t first, count;
    uint64_t amount;
};

struct writer {
    struct pv_json_writer json;
    const struct pv_profile *profile;
    struct pv_captions captions; /* their ids are the indexes of the file's frames */
    struct chain *chains;        /* two for each thread */
    size_t *next;                /* by entry */
};

static void writer_release(struct writer *writer)
{
    pv_captions_release(&writer->captions);
    pv_json_writer_release(&writer->json);
    free(writer->chains);
    free(writer->next);
}

/* The entries are the samples, or else the totals of a profile that has no times. */
static size_t entry_count(const struct pv_profile *profile)
{
    return pv_profile_is_timed(profile) ? profile->timeline.count : profile->totals.count;
}

/* Its `count` is the amount of the value that is shown. */
static struct pv_total entry_at(const struct pv_profile *profile, size_t index)
{
    if (!pv_profile_is_timed(profile)) {
        struct pv_total total = profile->totals.items[index];
        total.count = pv_values_shown(profile, &profile->totals.items[index]);
        return total;
    }
    struct pv_sample sample = pv_timeline_get(&profile->timeline, &profile->timeline.items[index]);
    return (struct pv_total){sample.thread, sample.stack, sample.state,
                             .count = pv_values_of_sample(profile, &sample, profile->shown_value)};
}

/* Callers of py-spy count the entries, so under its name a wait has one for each of its ticks. */
static uint64_t repeats_of(const struct writer *writer, struct pv_total entry)
{
    bool counts_ticks =
        pv_profile_is_timed(writer->profile) && writer->profile->shown_value == PV_VALUE_SAMPLES;
    return writer->captions.view.is_strict && counts_ticks ? entry.count : 1;
}

/* One of the format's units, and how much of it an amount of 1 is. */
struct unit {
    const char *name;
    double scale;
};

static struct unit unit_of(const struct pv_profile *profile)
{
    if (profile->shown_value == PV_VALUE_SAMPLES && profile->run.rate)
        return (struct unit){"seconds", 1.0 / profile->run.rate};
    const char *name = pv_values_type(profile, profile->shown_value).unit;
    bool is_known = pv_values_nanoseconds_in(name) || strcmp(name, "bytes") == 0;
    return (struct unit){is_known ? name : "none", 1};
}

static void chain_entries(struct writer *writer)
{
    const struct pv_profile *profile = writer->profile;
    writer->chains = pv_alloc(2 * profile->threads.count, sizeof(*writer->chains));
    writer->next = pv_alloc(entry_count(profile), sizeof(*writer->next));
    for (size_t i = entry_count(profile); i-- > 0;) {
        struct pv_total entry = entry_at(profile, i);
        if (entry.count == 0)
            continue;
        struct chain *chain =
            &writer->chains[2 * (size_t)entry.thread + !!(entry.state & PV_SAMPLE_SUSPENDED)];
        writer->next[i] = chain->first;
        chain->first = i;
        chain->count++;
        chain->amount += entry.count;
    }
}

static void put_name(struct writer *writer, size_t row)
{
    const struct pv_profile *profile = writer->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[row / 2];
    PV_AUTO(pv_text) name = {0};
    if (writer->captions.view.processes)
        pv_text_printf(&name, "Process %d ", profile->processes.items[thread->process].pid);
    pv_text_printf(&name, "Thread %d \"%s\"%s", thread->tid,
                   pv_profile_string(profile, thread->name), row % 2 ? ": suspended tasks" : "");
    pv_json_put_string(&writer->json, "name", pv_text_string(&name));
}

/* A thread often keeps its stack, which is then encoded once. */
static void put_samples(struct writer *writer, struct chain chain)
{
    PV_AUTO(pv_json_writer) stack = {0};
    PV_AUTO(pv_path) path = {0};
    pv_stack_id previous = 0;
    pv_json_begin_array(&writer->json, "samples");
    for (size_t n = 0, at = chain.first; n < chain.count; n++, at = writer->next[at]) {
        struct pv_total entry = entry_at(writer->profile, at);
        if (n == 0 || entry.stack != previous) {
            pv_captions_trace(&writer->captions, entry.thread, entry.stack, &path);
            pv_json_restart(&stack);
            PV_JSON_COLUMN(&stack, NULL, path.captions.count, path.captions.items[i]);
        }
        for (uint64_t left = repeats_of(writer, entry); left; left--)
            pv_json_put_encoded(&writer->json, NULL, pv_text_string(&stack.text));
        previous = entry.stack;
    }
    pv_json_end_array(&writer->json);
}

static void put_weights(struct writer *writer, struct chain chain, double scale)
{
    PV_AUTO(pv_json_writer) weight = {0};
    uint64_t previous = 0;
    pv_json_begin_array(&writer->json, "weights");
    for (size_t i = 0, at = chain.first; i < chain.count; i++, at = writer->next[at]) {
        struct pv_total entry = entry_at(writer->profile, at);
        uint64_t repeats = repeats_of(writer, entry), count = entry.count / repeats;
        if (count != previous) {
            pv_json_restart(&weight);
            pv_json_put_real(&weight, NULL, (double)count * scale, -1);
        }
        for (; repeats; repeats--)
            pv_json_put_encoded(&writer->json, NULL, pv_text_string(&weight.text));
        previous = count;
    }
    pv_json_end_array(&writer->json);
}

static void put_profile(struct writer *writer, size_t row)
{
    struct pv_json_writer *json = &writer->json;
    struct chain chain = writer->chains[row];
    struct unit unit = unit_of(writer->profile);
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "type", "sampled");
    put_name(writer, row);
    pv_json_put_string(json, "unit", unit.name);
    pv_json_put_real(json, "startValue", 0, 1);
    pv_json_put_real(json, "endValue", (double)chain.amount * unit.scale, -1);
    put_samples(writer, chain);
    put_weights(writer, chain, unit.scale);
    pv_json_end_object(json);
}

/* Callers of py-spy unpack a frame into a record, so all four keys are always there. */
static void put_frames(struct pv_json_writer *json, const struct pv_captions *captions)
{
    pv_json_begin_array(json, "frames");
    PV_EACH (caption, &captions->all) {
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "name", caption->name);
        pv_json_put_string(json, "file", caption->place);
        if (captions->view.lines == PV_LINES_NONE)
            pv_json_put_null(json, "line");
        else
            pv_json_put_int(json, "line", caption->line);
        pv_json_put_null(json, "col");
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_speedscope_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(writer) writer = {.json = {.out = out, .wrap_depth = 3}, .profile = profile};
    struct pv_view with_full_names = *view;
    with_full_names.full_filenames = true;
    pv_captions_init(&writer.captions, profile, &with_full_names, PV_ESCAPE_NOTHING);
    chain_entries(&writer);

    struct pv_json_writer *json = &writer.json;
    pv_json_begin_object(json, NULL);
    pv_json_put_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    pv_json_begin_array(json, "profiles");
    for (size_t row = 0; row < 2 * profile->threads.count; row++)
        if (writer.chains[row].count)
            put_profile(&writer, row);
    pv_json_end_array(json);
    pv_json_begin_object(json, "shared");
    put_frames(json, &writer.captions);
    pv_json_end_object(json);
    pv_json_put_null(json, "activeProfileIndex");
    pv_json_put_string(json, "exporter", "pitviper@" PV_VERSION);
    pv_json_put_string(json, "name", pv_profile_string(profile, profile->run.command));
    pv_json_end_object(json);
}
