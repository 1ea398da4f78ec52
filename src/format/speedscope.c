/* speedscope's file format: a "sampled" profile for each thread, over one table of frames. */
#include "base/alloc.h"
#include "format/io/escaped.h"
#include "format/writers.h"
#include "profile/model/values.h"
#include "profile/view/captions.h"
#include <string.h>

/* One thread's entries, as a list. Those of its suspended tasks are another, as they overlap. */
struct chain {
    size_t first, count;
    uint64_t amount;
};

struct writer {
    FILE *out;
    const struct pv_profile *profile;
    struct pv_captions captions; /* their ids are the indexes of the file's frames */
    struct chain *chains;        /* two for each thread */
    size_t *next;                /* by entry */
};

static void writer_release(struct writer *writer)
{
    pv_captions_release(&writer->captions);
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

static void put_name(const struct writer *writer, size_t row)
{
    const struct pv_profile *profile = writer->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[row / 2];
    PV_AUTO(pv_text) name = {0};
    if (writer->captions.view.processes)
        pv_text_printf(&name, "Process %d ", profile->processes.items[thread->process].pid);
    pv_text_printf(&name, "Thread %d \"%s\"%s", thread->tid,
                   pv_profile_string(profile, thread->name), row % 2 ? ": suspended tasks" : "");
    pv_put_json(writer->out, "\"name\":", pv_text_string(&name));
}

static void spell_stack(struct writer *writer, const struct pv_total *entry, struct pv_text *text)
{
    PV_AUTO(pv_path) path = {0};
    pv_captions_trace(&writer->captions, entry->thread, entry->stack, &path);
    pv_text_cut(text, 0);
    for (size_t i = 0; i < path.captions.count; i++)
        pv_text_printf(text, i ? ",%u" : "%u", path.captions.items[i]);
}

static void put_samples(struct writer *writer, struct chain chain)
{
    PV_AUTO(pv_text) stack = {0};
    pv_stack_id previous = 0;
    for (size_t i = 0, at = chain.first; i < chain.count; i++, at = writer->next[at]) {
        struct pv_total entry = entry_at(writer->profile, at);
        if (i == 0 || entry.stack != previous)
            spell_stack(writer, &entry, &stack);
        fprintf(writer->out, "%s[%s]", i ? "," : "", pv_text_string(&stack));
        previous = entry.stack;
    }
}

static void put_weights(const struct writer *writer, struct chain chain, double period)
{
    PV_AUTO_FREE char *of_one = pv_sprintf("%.15g", period);
    for (size_t i = 0, at = chain.first; i < chain.count; i++, at = writer->next[at]) {
        uint64_t count = entry_at(writer->profile, at).count;
        fputs(i ? "," : "", writer->out);
        if (count == 1)
            fputs(of_one, writer->out);
        else
            fprintf(writer->out, "%.16g", (double)count * period);
    }
}

static void put_profile(struct writer *writer, size_t row)
{
    FILE *out = writer->out;
    struct chain chain = writer->chains[row];
    struct unit unit = unit_of(writer->profile);
    fputs("{\"type\":\"sampled\",", out);
    put_name(writer, row);
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0.0,\"endValue\":%.15g,\"samples\":[", unit.name,
            (double)chain.amount * unit.scale);
    put_samples(writer, chain);
    fputs("],\"weights\":[", out);
    put_weights(writer, chain, unit.scale);
    fputs("]}", out);
}

/* Callers of py-spy unpack a frame into a record, so all four keys are always there. */
static void put_frames(FILE *out, const struct pv_captions *captions)
{
    PV_EACH (caption, &captions->all) {
        fputs(caption == captions->all.items ? "\n" : ",\n", out);
        pv_put_json(out, "{\"name\":", caption->name);
        pv_put_json(out, ",\"file\":", caption->place);
        if (captions->view.lines == PV_LINES_NONE)
            fputs(",\"line\":null", out);
        else
            fprintf(out, ",\"line\":%d", caption->line);
        fputs(",\"col\":null}", out);
    }
}

void pv_speedscope_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(writer) writer = {.out = out, .profile = profile};
    struct pv_view with_full_names = *view;
    with_full_names.full_filenames = true;
    pv_captions_init(&writer.captions, profile, &with_full_names, PV_ESCAPE_NOTHING);
    chain_entries(&writer);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"profiles\":[",
          out);
    const char *separator = "\n";
    for (size_t row = 0; row < 2 * profile->threads.count; row++) {
        if (writer.chains[row].count == 0)
            continue;
        fputs(separator, out);
        put_profile(&writer, row);
        separator = ",\n";
    }
    fputs("],\n\"shared\":{\"frames\":[", out);
    put_frames(out, &writer.captions);
    fputs("]},\n\"activeProfileIndex\":null,\"exporter\":\"pitviper@" PV_VERSION "\"", out);
    pv_put_json(out, ",\"name\":", pv_profile_string(profile, profile->run.command));
    fputs("}\n", out);
}
