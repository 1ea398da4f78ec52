#include "profile/analysis/memory.h"

#include <math.h>

#include "profile/model/values.h"

enum {
    KIB = 1024,
    LEAST_TYPE_GROWTH = 16 * KIB, /* less comes and goes in any program */
    SMALLEST_TYPE_PARTS = 200,    /* of the first */
};

static int by_bytes(const void *left, const void *right)
{
    const struct pv_grown_type *a = left, *b = right;
    return PV_COMPARE(b->bytes, a->bytes) ?: PV_COMPARE(a->name, b->name);
}

static void rank_types(struct pv_memory_findings *findings, const struct pv_profile *profile)
{
    PV_AUTO(pv_map) indexes = {0};
    PV_EACH (summary, &profile->memory) {
        for (size_t i = 0; i < summary->type_count; i++) {
            const struct pv_grown_type *type = &summary->types[i];
            uint64_t *index = pv_map_slot(&indexes, type->name);
            if (!*index) {
                PV_PUSH(&findings->types, (struct pv_grown_type){.name = type->name});
                *index = findings->types.count;
            }
            struct pv_grown_type *sum = &findings->types.items[*index - 1];
            sum->bytes = PV_MIN(sum->bytes + type->bytes, (uint64_t)PV_LARGEST_TYPE_GROWTH);
            sum->count = PV_MAX(PV_MIN(sum->count + type->count, PV_LARGEST_TYPE_GROWTH - 1),
                                -PV_LARGEST_TYPE_GROWTH);
        }
    }
    PV_SORT(&findings->types, by_bytes);
    const struct pv_grown_type *types = findings->types.items;
    size_t count = 0;
    while (count < PV_MIN(findings->types.count, (size_t)PV_MOST_GROWN_TYPES) &&
           types[count].bytes >= PV_MAX(types[0].bytes / SMALLEST_TYPE_PARTS, LEAST_TYPE_GROWTH))
        count++;
    findings->types.count = count;
}

static void describe_kill(const struct pv_profile *profile, const struct pv_memory_summary *killed,
                          size_t count, struct pv_text *text)
{
    int pid = profile->processes.items[killed->process].pid;
    if (killed->kill == PV_OOM_KILL_CERTAIN)
        pv_text_printf(text, "Out of memory: the kernel killed process %d", pid);
    else
        pv_text_printf(text,
                       "Out of memory: the kernel killed a process just as process %d ended, "
                       "so most likely that one",
                       pid);
    if (count > 1)
        pv_text_printf(text, ", and %zu more", count - 1);
    pv_text_add(text, ".");
    if (killed->limit) {
        pv_text_add(text, " The limit of its cgroup was ");
        pv_values_format("bytes", (double)killed->limit, text);
        pv_text_add(text, ".");
    }
}

/* The process whose types grew most or, without any, the first. */
static const struct pv_memory_summary *most_grown(const struct pv_profile *profile)
{
    const struct pv_memory_summary *most = profile->memory.items;
    PV_EACH (summary, &profile->memory)
        if (summary->types[0].bytes > most->types[0].bytes)
            most = summary;
    return most;
}

static void describe_types(struct pv_memory_findings *findings, const struct pv_profile *profile)
{
    const struct pv_memory_summary *most = most_grown(profile);
    if (findings->types.count)
        pv_text_printf(&findings->types_title, "Types that grew, between two counts %.1f s apart",
                       (double)most->counted_span / PV_SECOND);
    else if (most->counted_span)
        pv_text_add(&findings->advice, "No type of Python object grew. ");
    pv_text_add(&findings->advice, "To see what holds the memory, run 'pitviper heap -p ");
    if (most->is_of_peak)
        pv_text_add(&findings->advice, "PID");
    else
        pv_text_printf(&findings->advice, "%d", profile->processes.items[most->process].pid);
    pv_text_add(&findings->advice, "' while the program runs.");
}

void pv_memory_findings_init(struct pv_memory_findings *findings, const struct pv_profile *profile)
{
    *findings = (struct pv_memory_findings){0};
    if (!profile->memory.count)
        return;
    rank_types(findings, profile);
    describe_types(findings, profile);
    const struct pv_memory_summary *killed = NULL;
    size_t kills = 0, peaks = 0;
    PV_EACH (summary, &profile->memory) {
        kills += summary->kill != PV_OOM_KILL_NONE;
        peaks += summary->is_of_peak;
        if (summary->kill > (killed ? killed->kill : PV_OOM_KILL_NONE))
            killed = summary;
        if (!pv_text_length(&findings->limitation))
            pv_text_add(&findings->limitation, pv_profile_string(profile, summary->limitation));
    }
    if (killed)
        describe_kill(profile, killed, kills, &findings->kill);
    if (peaks)
        pv_text_add(&findings->basis,
                    profile->memory.count == 1
                        ? "The program has ended, so this is what it held at its peak."
                        : "For a program that has ended, this is what it held at its peak.");
}

void pv_memory_findings_release(struct pv_memory_findings *findings)
{
    PV_ARRAY_RELEASE(&findings->types);
    struct pv_text *texts[] = {&findings->types_title, &findings->kill, &findings->basis,
                               &findings->limitation, &findings->advice};
    for (size_t i = 0; i < PV_COUNT(texts); i++)
        pv_text_release(texts[i]);
}

double pv_memory_margin(uint64_t variance)
{
    return 2 * sqrt((double)variance) * KIB;
}
