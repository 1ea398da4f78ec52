/* speedscope's file format: a "sampled" profile for each thread, over one table of frames. */
#include "base/alloc.h"
#include "format/put.h"
#include "format/writers.h"
#include "profile/labels.h"

/* One thread's samples, as a list through the timeline. */
struct chain {
    size_t first, count;
};

struct writer {
    FILE *out;
    const struct pv_profile *profile;
    struct pv_labels labels; /* their ids are the indexes of the file's frames */
    struct chain *chains;    /* by thread */
    size_t *next;            /* by sample */
};

static void writer_release(struct writer *writer)
{
    pv_labels_release(&writer->labels);
    free(writer->chains);
    free(writer->next);
}

static void chain_samples(struct writer *writer)
{
    const struct pv_profile *profile = writer->profile;
    writer->chains = pv_alloc(profile->threads.count, sizeof(*writer->chains));
    writer->next = pv_alloc(profile->timeline.count, sizeof(*writer->next));
    for (size_t i = profile->timeline.count; i-- > 0;) {
        struct chain *chain = &writer->chains[profile->timeline.items[i].thread];
        writer->next[i] = chain->first;
        chain->first = i;
        chain->count++;
    }
}

static void put_thread_name(const struct writer *writer, pv_thread_id id)
{
    const struct pv_profile *profile = writer->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[id];
    PV_AUTO(pv_text) name = {0};
    if (writer->labels.view.processes)
        pv_text_printf(&name, "Process %d ", profile->processes.items[thread->process].pid);
    pv_text_printf(&name, "Thread %d \"%s\"", thread->tid,
                   pv_profile_string(profile, thread->name));
    pv_put_json(writer->out, "\"name\":", pv_text_string(&name));
}

static void spell_stack(struct writer *writer, const struct pv_sample *sample, struct pv_text *text)
{
    PV_AUTO(pv_path) path = {0};
    pv_labels_trace(&writer->labels, sample->thread, sample->stack, &path);
    pv_text_cut(text, 0);
    for (size_t i = 0; i < path.labels.count; i++)
        pv_text_printf(text, i ? ",%u" : "%u", path.labels.items[i]);
}

static void put_samples(struct writer *writer, struct chain chain)
{
    PV_AUTO(pv_text) stack = {0};
    const struct pv_sample *previous = NULL;
    for (size_t i = 0, at = chain.first; i < chain.count; i++, at = writer->next[at]) {
        const struct pv_sample *sample = &writer->profile->timeline.items[at];
        if (!previous || sample->stack != previous->stack)
            spell_stack(writer, sample, &stack);
        fprintf(writer->out, "%s[%s]", previous ? "," : "", pv_text_string(&stack));
        previous = sample;
    }
}

static void put_profile(struct writer *writer, pv_thread_id thread)
{
    FILE *out = writer->out;
    struct chain chain = writer->chains[thread];
    double period = 1.0 / PV_MAX(writer->profile->run.rate, 1);
    fputs("{\"type\":\"sampled\",", out);
    put_thread_name(writer, thread);
    fprintf(out, ",\"unit\":\"seconds\",\"startValue\":0.0,\"endValue\":%.15g,\"samples\":[",
            (double)chain.count * period);
    put_samples(writer, chain);
    fputs("],\"weights\":[", out);
    PV_AUTO_FREE char *weight = pv_sprintf("%.15g", period);
    for (size_t i = 0; i < chain.count; i++)
        fprintf(out, "%s%s", i ? "," : "", weight);
    fputs("]}", out);
}

/* Callers of py-spy unpack a frame into a record, so all four keys are always there. */
static void put_frames(FILE *out, const struct pv_labels *labels)
{
    PV_EACH (label, &labels->all) {
        fputs(label == labels->all.items ? "\n" : ",\n", out);
        pv_put_json(out, "{\"name\":", label->name);
        pv_put_json(out, ",\"file\":", label->place);
        if (labels->view.lines == PV_LINES_NONE)
            fputs(",\"line\":null", out);
        else
            fprintf(out, ",\"line\":%d", label->line);
        fputs(",\"col\":null}", out);
    }
}

void pv_speedscope_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(writer) writer = {.out = out, .profile = profile};
    struct pv_view with_full_names = *view;
    with_full_names.full_filenames = true;
    pv_labels_init(&writer.labels, profile, &with_full_names, PV_ESCAPE_NOTHING);
    chain_samples(&writer);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"profiles\":[",
          out);
    const char *separator = "\n";
    for (pv_thread_id thread = 0; thread < profile->threads.count; thread++) {
        if (writer.chains[thread].count == 0)
            continue;
        fputs(separator, out);
        put_profile(&writer, thread);
        separator = ",\n";
    }
    fputs("],\n\"shared\":{\"frames\":[", out);
    put_frames(out, &writer.labels);
    fputs("]},\n\"activeProfileIndex\":null,\"exporter\":\"pitviper@" PV_VERSION "\"", out);
    pv_put_json(out, ",\"name\":", pv_profile_string(profile, profile->run.command));
    fputs("}\n", out);
}
