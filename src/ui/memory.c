#include "ui/memory.h"

#include <inttypes.h>

#include "profile/analysis/memory.h"
#include "profile/analysis/top_stacks.h"
#include "profile/model/resident.h"
#include "profile/model/values.h"

enum {
    MIB = 1 << 20,
    LEAST_ROWS = 5,
    SMALLEST_PARTS = 200, /* of the first row */
    LEAST_SHOWN = MIB / 20,
};

static void print_escaped(FILE *out, const char *string, const char *end)
{
    PV_AUTO(pv_text) shown = {0};
    pv_text_add_escaped(&shown, string, PV_ESCAPE_TERMINAL);
    if (*string)
        fprintf(out, "%s%s", pv_text_string(&shown), end);
}

static void print_resident(FILE *out, const struct pv_profile *profile, pv_process_id process)
{
    struct pv_resident_span span = pv_resident_span_of(profile, process);
    fputs("Resident size", out);
    if (profile->processes.count > 1)
        fprintf(out, " of the largest process, %" PRId32, profile->processes.items[process].pid);
    fprintf(out, ": %.1f MiB at first, %.1f at most, %.1f at last.\n", (double)span.first / MIB,
            (double)span.peak / MIB, (double)span.last / MIB);
}

static void rank(struct pv_top_stacks *stacks, struct pv_captions *captions, const char *name)
{
    pv_value_id value, variance = PV_VALUE_SAMPLES;
    pv_values_find(captions->profile, PV_MEMORY_VARIANCE, &variance);
    if (pv_values_find(captions->profile, name, &value))
        pv_top_stacks_init_estimated(stacks, captions, value, variance);
}

static void print_growers(FILE *out, const struct pv_captions *captions,
                          const struct pv_top_stacks *growers, size_t rows)
{
    const struct pv_top_stack *stacks = growers->ranked.items;
    size_t count = 1;
    while (count < PV_MIN(growers->ranked.count, rows) &&
           stacks[count].weight >= PV_MAX(stacks[0].weight / SMALLEST_PARTS, LEAST_SHOWN))
        count++;
    bool has_margins = false;
    for (size_t i = 0; i < count; i++)
        has_margins |= stacks[i].variance != 0;
    fputs("Memory grew under:\n", out);
    for (size_t i = 0; i < count; i++) {
        PV_AUTO(pv_text) row = {0};
        if (stacks[i].variance)
            pv_text_printf(&row, "  ± %-5.1f", pv_memory_margin(stacks[i].variance) / MIB);
        else if (has_margins)
            pv_text_add(&row, "         ");
        pv_text_add(&row, "  ");
        pv_top_stacks_describe(captions, &stacks[i], &row);
        fprintf(out, "  %8.1f MiB%s\n", (double)stacks[i].weight / MIB, pv_text_string(&row));
    }
}

static void print_scratch(FILE *out, const struct pv_captions *captions,
                          const struct pv_top_stacks *takers)
{
    const struct pv_top_stack *first = takers->ranked.items;
    PV_AUTO(pv_text) text = {0};
    pv_values_format("bytes", (double)takers->weight, &text);
    pv_text_printf(&text, ", %.0f%% of it by %s",
                   100.0 * (double)first->weight / (double)takers->weight,
                   pv_captions_get(captions, first->path[first->depth - 1])->text);
    fprintf(out, "Scratch, taken and given back: %s.\n", pv_text_string(&text));
}

static void print_types(FILE *out, const struct pv_profile *profile,
                        const struct pv_memory_findings *findings, size_t rows)
{
    print_escaped(out, pv_text_string(&findings->types_title), ":\n");
    for (size_t i = 0; i < PV_MIN(findings->types.count, rows); i++) {
        const struct pv_grown_type *type = &findings->types.items[i];
        PV_AUTO(pv_text) size = {0};
        pv_values_format("bytes", (double)type->bytes, &size);
        fprintf(out, "  %12s  %+10" PRId64 "  ", pv_text_string(&size), type->count);
        print_escaped(out, pv_profile_string(profile, (pv_string_id)type->name), "");
        fputs("\n", out);
    }
}

void pv_memory_print(FILE *out, struct pv_captions *captions, size_t rows)
{
    const struct pv_profile *profile = captions->profile;
    rows = PV_MAX(rows, LEAST_ROWS);
    PV_AUTO(pv_top_stacks) growers = {0}, takers = {0};
    rank(&growers, captions, PV_MEMORY_GROWTH);
    rank(&takers, captions, PV_MEMORY_SCRATCH);
    PV_AUTO(pv_memory_findings) findings;
    pv_memory_findings_init(&findings, profile);
    pv_process_id largest = pv_resident_largest(profile);
    if (largest == PV_NO_PROCESS && !growers.weight && !profile->memory.count)
        return;

    print_escaped(out, pv_text_string(&findings.kill), "\n");
    if (largest != PV_NO_PROCESS)
        print_resident(out, profile, largest);
    if (growers.weight) {
        print_growers(out, captions, &growers, rows);
        print_escaped(out, pv_text_string(&findings.basis), "\n");
        print_escaped(out, pv_text_string(&findings.limitation), "\n");
    }
    if (takers.weight >= LEAST_SHOWN)
        print_scratch(out, captions, &takers);
    print_types(out, profile, &findings, rows);
    print_escaped(out, pv_text_string(&findings.advice), "\n");
    fputs("\n", out);
}
