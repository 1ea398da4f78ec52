#include "ui/breakdown.h"

#include <inttypes.h>
#include <string.h>

#include "profile/analysis/split.h"
#include "profile/analysis/top_stacks.h"
#include "profile/model/values.h"
#include "profile/view/notes.h"
#include "ui/memory.h"

/* In percent. Less would be shown as 0. */
#define LEAST_SHARE 0.5
/* In percent. Less changes nothing in how the split is read. */
#define LEAST_ROUGH_SHARE 10

static double percent(uint64_t part, uint64_t whole)
{
    return 100.0 * (double)part / (double)whole;
}

static void print_split(FILE *out, const struct pv_split *split)
{
    static const enum pv_category order[PV_CATEGORY_COUNT] = {
        PV_CATEGORY_PYTHON, PV_CATEGORY_JAVA,   PV_CATEGORY_JAVASCRIPT, PV_CATEGORY_RUBY,
        PV_CATEGORY_NATIVE, PV_CATEGORY_KERNEL, PV_CATEGORY_GIL_WAIT,   PV_CATEGORY_LOCK,
        PV_CATEGORY_IO,     PV_CATEGORY_SLEEP,  PV_CATEGORY_CPU_WAIT,   PV_CATEGORY_UNKNOWN,
    };
    const char *separator = "Time: ";
    for (int i = 0; i < PV_CATEGORY_COUNT; i++) {
        enum pv_category category = order[i];
        double share = percent(split->counts[category], split->total);
        if (share <= LEAST_SHARE)
            continue;
        fprintf(out, "%s%.0f%% %s", separator, share, pv_category_names[category]);
        separator = ", ";
    }
    fputs(".\n", out);
    if (percent(split->rough, split->total) >= LEAST_ROUGH_SHARE)
        fprintf(out, "In %.0f%% of the samples only the GIL told %s from native code.\n",
                percent(split->rough, split->total),
                split->counts[PV_CATEGORY_RUBY] > split->counts[PV_CATEGORY_PYTHON] ? "Ruby"
                                                                                    : "Python");
}

static void print_stack(FILE *out, const struct pv_captions *captions,
                        const struct pv_top_stack *top_stack)
{
    PV_AUTO(pv_text) text = {0};
    pv_top_stacks_describe(captions, top_stack, &text);
    fprintf(out, "  %s\n", pv_text_string(&text));
}

/* Leaves out those that are nothing beside the worst. */
static size_t count_shown(const struct pv_top_stacks *top_stacks, size_t rows)
{
    size_t count = 0;
    while (count < PV_MIN(top_stacks->ranked.count, rows) &&
           percent(top_stacks->ranked.items[count].weight, top_stacks->ranked.items[0].weight) >
               LEAST_SHARE)
        count++;
    return count;
}

static void print_holders(FILE *out, struct pv_captions *captions, size_t rows)
{
    PV_AUTO(pv_top_stacks) holders = {0};
    pv_top_stacks_init(&holders, captions, PV_VALUE_SAMPLES, PV_SAMPLE_BLOCKS_OTHERS);
    if (!holders.weight)
        return;
    fputs("Held the GIL while another thread waited:\n", out);
    for (size_t i = 0; i < count_shown(&holders, rows); i++) {
        fprintf(out, "  %5.1f%%", percent(holders.ranked.items[i].weight, holders.weight));
        print_stack(out, captions, &holders.ranked.items[i]);
    }
    fputs("\n", out);
}

static void print_idle(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view)
{
    PV_AUTO(pv_text) note = {0}, shown = {0};
    pv_notes_idle(hot, view, &note);
    pv_text_add_escaped(&shown, pv_text_string(&note), PV_ESCAPE_TERMINAL);
    if (pv_text_length(&shown))
        fprintf(out, "%s\n", pv_text_string(&shown));
}

static void print_quota(FILE *out, const struct pv_run *run)
{
    PV_AUTO(pv_text) note = {0};
    pv_notes_quota(run, &note);
    if (pv_text_length(&note))
        fprintf(out, "%s\n", pv_text_string(&note));
}

void pv_breakdown_print(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view,
                        size_t rows)
{
    const struct pv_profile *profile = hot->blame.profile;
    struct pv_split split = pv_split_of(profile, &hot->idle);
    if (pv_split_is_known(&split))
        print_split(out, &split);
    print_idle(out, hot, view);
    print_quota(out, &profile->run);
    if (pv_split_is_known(&split) || hot->idle.samples || profile->run.quota.throttled_periods)
        fputs("\n", out);
    PV_AUTO(pv_captions) captions = {0};
    pv_captions_init(&captions, profile, view, PV_ESCAPE_TERMINAL);
    if (percent(split.counts[PV_CATEGORY_GIL_WAIT], PV_MAX(split.total, UINT64_C(1))) > LEAST_SHARE)
        print_holders(out, &captions, rows);
    pv_memory_print(out, &captions, rows);
}
