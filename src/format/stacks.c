/* The totals as JSON tables, for programs to read. Its keys are released: keep them. */
#include <inttypes.h>

#include "format/io/escaped.h"
#include "format/stats.h"
#include "format/writers.h"
#include "profile/model/values.h"

static const char *const kind_names[] = {
    [PV_FRAME_PYTHON] = "python", [PV_FRAME_NATIVE] = "native",
    [PV_FRAME_KERNEL] = "kernel", [PV_FRAME_MARKER] = "marker",
    [PV_FRAME_JAVA] = "java",     [PV_FRAME_JAVASCRIPT] = "javascript",
};

static void begin_row(FILE *out, size_t index)
{
    fputs(index ? ",\n" : "\n", out);
}

static void put_frames(FILE *out, const struct pv_profile *profile)
{
    for (pv_frame_id id = 0; id < pv_intern_count(&profile->frames); id++) {
        const struct pv_frame *frame = pv_profile_frame(profile, id);
        begin_row(out, id);
        pv_put_json(out, "{\"name\":", pv_profile_string(profile, frame->name));
        pv_put_json(out, ",\"file\":", pv_profile_string(profile, frame->file));
        pv_put_json(out, ",\"library\":", pv_profile_string(profile, frame->module));
        fprintf(out, ",\"line\":%d,\"first_line\":%d,\"kind\":\"%s\"}", frame->line,
                frame->first_line, kind_names[frame->kind]);
    }
}

static void put_stacks(FILE *out, const struct pv_profile *profile)
{
    fputs("null", out);
    for (size_t id = 1; id < profile->stacks.count; id++)
        fprintf(out, ",\n{\"caller\":%" PRIu32 ",\"frame\":%" PRIu32 "}",
                profile->stacks.items[id].caller, profile->stacks.items[id].frame);
}

static void put_threads(FILE *out, const struct pv_profile *profile)
{
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct pv_profile_thread *thread = &profile->threads.items[id];
        begin_row(out, id);
        fprintf(out, "{\"pid\":%d,\"tid\":%d", profile->processes.items[thread->process].pid,
                thread->tid);
        pv_put_json(out, ",\"name\":", pv_profile_string(profile, thread->name));
        fputs("}", out);
    }
}

static void put_totals(FILE *out, const struct pv_profile *profile)
{
    pv_value_id growth;
    bool has_growth = pv_values_find(profile, PV_MEMORY_GROWTH, &growth);
    for (size_t i = 0; i < profile->totals.count; i++) {
        const struct pv_total *total = &profile->totals.items[i];
        begin_row(out, i);
        fprintf(out,
                "{\"thread\":%" PRIu32 ",\"stack\":%" PRIu32 ",\"samples\":%" PRIu64
                ",\"growth_kib\":%" PRIu64 "}",
                total->thread, total->stack, total->count,
                has_growth ? pv_values_of_total(profile, total, growth) / 1024 : 0);
    }
}

void pv_stacks_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    (void)view;
    fputs("{\"stats\":", out);
    pv_stats_write(out, profile);
    fputs(",\"frames\":[", out);
    put_frames(out, profile);
    fputs("],\n\"stacks\":[", out);
    put_stacks(out, profile);
    fputs("],\n\"threads\":[", out);
    put_threads(out, profile);
    fputs("],\n\"totals\":[", out);
    put_totals(out, profile);
    fputs("]}\n", out);
}
