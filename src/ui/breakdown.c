#include "ui/breakdown.h"

#include <inttypes.h>
#include <string.h>

#include "profile/analysis/split.h"
#include "profile/analysis/top_stacks.h"
#include "profile/model/resident.h"

enum {
    STACK_WIDTH = 86, /* bytes; callers are shown as far as they fit a line of 100 */
    KIB = 1024,
};

/* In percent. Less would be shown as 0. */
#define LEAST_SHARE 0.5
/* In percent. Less changes nothing in how the split is read. */
#define LEAST_ROUGH_SHARE 10

static double percent(uint64_t part, uint64_t whole)
{
    return 100.0 * (double)part / (double)whole;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (KIB * KIB);
}

static void print_split(FILE *out, const struct pv_split *split)
{
    const char *separator = "Time: ";
    /* What is unknown comes last. */
    for (int i = 1; i <= PV_CATEGORY_COUNT; i++) {
        int category = i % PV_CATEGORY_COUNT;
        double share = percent(split->counts[category], split->total);
        if (share <= LEAST_SHARE)
            continue;
        fprintf(out, "%s%.0f%% %s", separator, share, pv_category_names[category]);
        separator = ", ";
    }
    fputs(".\n", out);
    if (percent(split->rough, split->total) >= LEAST_ROUGH_SHARE)
        fprintf(out, "In %.0f%% of the samples only the GIL told Python from native code.\n",
                percent(split->rough, split->total));
    fputs("\n", out);
}

static void print_stack(FILE *out, const struct pv_labels *labels, const struct pv_culprit *culprit)
{
    size_t width = 0;
    for (size_t i = culprit->depth; i-- > 0;) {
        const char *separator = width ? " < " : "  ";
        const char *text = pv_labels_get(labels, culprit->path[i])->text;
        width += strlen(separator) + strlen(text);
        if (width > STACK_WIDTH && i + 1 < culprit->depth)
            break;
        fprintf(out, "%s%s", separator, text);
    }
    fputs("\n", out);
}

/* Leaves out those that are nothing beside the worst. */
static size_t count_shown(const struct pv_culprits *culprits, size_t rows)
{
    size_t count = 0;
    while (count < PV_MIN(culprits->ranked.count, rows) &&
           percent(culprits->ranked.items[count].weight, culprits->ranked.items[0].weight) >
               LEAST_SHARE)
        count++;
    return count;
}

static void print_holders(FILE *out, struct pv_labels *labels, size_t rows)
{
    PV_AUTO(pv_culprits) holders = {0};
    pv_culprits_init(&holders, labels, PV_BLAME_GIL);
    if (!holders.weight)
        return;
    fputs("Held the GIL while another thread waited:\n", out);
    for (size_t i = 0; i < count_shown(&holders, rows); i++) {
        fprintf(out, "  %5.1f%%", percent(holders.ranked.items[i].weight, holders.weight));
        print_stack(out, labels, &holders.ranked.items[i]);
    }
    fputs("\n", out);
}

static void print_resident(FILE *out, const struct pv_profile *profile, pv_process_id process)
{
    struct pv_resident_span span = pv_resident_span_of(profile, process);
    fputs("Resident size", out);
    if (profile->processes.count > 1)
        fprintf(out, " of the largest process, %" PRId32, profile->processes.items[process].pid);
    fprintf(out, ": %.1f MiB at first, %.1f at most, %.1f at last.\n", mebibytes(span.first),
            mebibytes(span.peak), mebibytes(span.last));
}

static void print_memory(FILE *out, struct pv_labels *labels, size_t rows)
{
    PV_AUTO(pv_culprits) growers = {0};
    pv_culprits_init(&growers, labels, PV_BLAME_GROWTH);
    pv_process_id largest = pv_resident_largest(labels->profile);
    if (largest != PV_NO_PROCESS)
        print_resident(out, labels->profile, largest);
    if (growers.weight)
        fputs("Memory grew under:\n", out);
    for (size_t i = 0; i < count_shown(&growers, rows); i++) {
        fprintf(out, "  %8.1f MiB", mebibytes(growers.ranked.items[i].weight * KIB));
        print_stack(out, labels, &growers.ranked.items[i]);
    }
    if (largest != PV_NO_PROCESS || growers.weight)
        fputs("\n", out);
}

void pv_breakdown_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                        size_t rows)
{
    struct pv_split split = pv_split_of(profile);
    if (pv_split_is_known(&split))
        print_split(out, &split);
    PV_AUTO(pv_labels) labels = {0};
    pv_labels_init(&labels, profile, view, PV_ESCAPE_TERMINAL);
    if (percent(split.counts[PV_CATEGORY_GIL_WAIT], PV_MAX(split.total, UINT64_C(1))) > LEAST_SHARE)
        print_holders(out, &labels, rows);
    print_memory(out, &labels, rows);
}
