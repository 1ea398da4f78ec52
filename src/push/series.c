#include "push/series.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

enum {
    /* Pyroscope takes 2,048 bytes, and a byte that is not UTF-8 becomes four. */
    VALUE_LIMIT = 512
};

static pv_string_id shortened(struct pv_profile *profile, pv_string_id id)
{
    PV_AUTO_FREE char *value = pv_strndup(pv_profile_string(profile, id), VALUE_LIMIT);
    return pv_profile_add_string(profile, value);
}

static struct pv_series_labels labels_of(struct pv_profile *profile,
                                         const struct pv_profile_process *process)
{
    struct pv_series_labels labels = {0};
    pv_string_id *values = labels.values;
    memcpy(values, process->tags, sizeof(process->tags));
    values[PV_TAG_NAME] =
        values[PV_TAG_NAME]
            ?: pv_profile_add_string(profile,
                                     pv_base_name(pv_profile_string(profile, process->executable)));
    values[PV_SERIES_HOST] = profile->run.host;
    const pv_string_id names[] = {profile->run.service, values[PV_TAG_CONTAINER_NAME],
                                  values[PV_TAG_APPLICATION], values[PV_TAG_NAME],
                                  pv_profile_add_string(profile, "unknown")};
    for (size_t i = 0; i < PV_COUNT(names) && !values[PV_SERIES_SERVICE]; i++)
        values[PV_SERIES_SERVICE] = names[i];
    for (int i = 0; i < PV_SERIES_LABEL_COUNT; i++)
        values[i] = shortened(profile, values[i]);
    return labels;
}

static int compare_totals(const void *left, const void *right, void *totals)
{
    const struct pv_total *a = (const struct pv_total *)totals + *(const uint32_t *)left;
    const struct pv_total *b = (const struct pv_total *)totals + *(const uint32_t *)right;
    return PV_COMPARE(a->thread, b->thread) ?: PV_COMPARE(a->stack, b->stack) ?: PV_COMPARE(a, b);
}

struct grouping {
    struct pv_profile *profile;
    const uint32_t *series_ids; /* by process */
};

static bool move_to_series(void *context, struct pv_total *total)
{
    const struct grouping *grouping = context;
    struct pv_profile *profile = grouping->profile;
    total->thread = grouping->series_ids[profile->threads.items[total->thread].process];
    total->state = total->category = 0;
    if (total->link)
        total->link = pv_profile_add_link(
            profile, (struct pv_link){PV_NO_THREAD, pv_profile_link(profile, total->link)->stack});
    return true;
}

static void find_ranges(struct pv_series *series)
{
    for (uint32_t i = 0; i < series->totals.count; i++) {
        uint32_t labels = series->profile->totals.items[series->totals.items[i]].thread;
        if (i == 0 || series->ranges.items[series->ranges.count - 1].labels != labels)
            PV_PUSH(&series->ranges, (struct pv_series_range){.first = i, .labels = labels});
        series->ranges.items[series->ranges.count - 1].count++;
    }
}

void pv_series_init(struct pv_series *series, struct pv_profile *profile)
{
    *series = (struct pv_series){.profile = profile};
    PV_AUTO_FREE uint32_t *ids = pv_alloc(profile->processes.count, sizeof(*ids));
    for (size_t i = 0; i < profile->processes.count; i++) {
        struct pv_series_labels labels = labels_of(profile, &profile->processes.items[i]);
        ids[i] = pv_intern_add(&series->labels, &labels, sizeof(labels));
    }
    pv_profile_rewrite_totals(profile, move_to_series, &(struct grouping){profile, ids});
    for (uint32_t i = 0; i < profile->totals.count; i++)
        PV_PUSH(&series->totals, i);
    if (series->totals.count)
        qsort_r(series->totals.items, series->totals.count, sizeof(uint32_t), compare_totals,
                profile->totals.items);
    find_ranges(series);
}

void pv_series_release(struct pv_series *series)
{
    pv_intern_release(&series->labels);
    PV_ARRAY_RELEASE(&series->totals);
    PV_ARRAY_RELEASE(&series->ranges);
}

uint64_t pv_series_key(const struct pv_series *series, uint32_t index)
{
    const struct pv_series_labels *labels =
        pv_intern_bytes(&series->labels, series->ranges.items[index].labels);
    uint64_t key = pv_hash_secret();
    for (int i = 0; i < PV_SERIES_LABEL_COUNT; i++) {
        const char *value = pv_profile_string(series->profile, labels->values[i]);
        key = pv_hash_bytes(value, strlen(value), key);
    }
    return key;
}

struct pv_batch pv_series_rest(const struct pv_series *series, uint32_t index,
                               struct pv_series_progress progress)
{
    const struct pv_series_range *range = &series->ranges.items[index];
    return (struct pv_batch){
        .profile = series->profile,
        .labels = pv_intern_bytes(&series->labels, range->labels),
        .totals = &series->totals.items[range->first + progress.totals],
        .count = range->count - progress.totals,
        .part = progress.parts,
    };
}

/* Pyroscope takes profiles of one series and one millisecond for replicas, and counts only one. */
int64_t pv_batch_time(const struct pv_batch *batch)
{
    uint64_t offset = batch->part * PV_MILLISECOND % PV_SECOND;
    return (int64_t)((uint64_t)batch->profile->run.started + offset);
}
