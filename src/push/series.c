#include "push/series.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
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

static int compare_totals(const void *left, const void *right)
{
    const struct pv_total *a = left, *b = right;
    return PV_COMPARE(a->thread, b->thread) ?: PV_COMPARE(a->stack, b->stack);
}

static void merge_neighbours(struct pv_series *series)
{
    size_t kept = 0;
    PV_EACH (total, &series->totals) {
        if (kept && compare_totals(&series->totals.items[kept - 1], total) == 0)
            series->totals.items[kept - 1].count += total->count;
        else
            series->totals.items[kept++] = *total;
    }
    series->totals.count = kept;
}

void pv_series_init(struct pv_series *series, struct pv_profile *profile)
{
    *series = (struct pv_series){.profile = profile};
    PV_AUTO_FREE uint32_t *ids = pv_alloc(profile->processes.count, sizeof(*ids));
    for (size_t i = 0; i < profile->processes.count; i++) {
        struct pv_series_labels labels = labels_of(profile, &profile->processes.items[i]);
        ids[i] = pv_intern_add(&series->labels, &labels, sizeof(labels));
    }
    PV_EACH (total, &profile->totals)
        PV_PUSH(&series->totals,
                (struct pv_total){.thread = ids[profile->threads.items[total->thread].process],
                                  .stack = total->stack,
                                  .count = total->count});
    PV_SORT(&series->totals, compare_totals);
    merge_neighbours(series);
}

void pv_series_release(struct pv_series *series)
{
    pv_intern_release(&series->labels);
    PV_ARRAY_RELEASE(&series->totals);
}

struct pv_batch pv_series_batch(const struct pv_series *series, size_t first, size_t most)
{
    uint32_t id = series->totals.items[first].thread;
    size_t end = PV_COUNT_UP_TO(&series->totals, thread, id);
    return (struct pv_batch){
        .profile = series->profile,
        .labels = pv_intern_bytes(&series->labels, id),
        .totals = &series->totals.items[first],
        .count = PV_MIN(end - first, most),
        .ends_series = end - first <= most,
    };
}

/* Pyroscope takes profiles of one series and one millisecond for replicas, and counts only one. */
int64_t pv_batch_time(const struct pv_batch *batch)
{
    uint64_t offset = batch->part * PV_MILLISECOND % PV_SECOND;
    return (int64_t)((uint64_t)batch->profile->run.started + offset);
}
