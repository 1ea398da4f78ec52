#include "profile/model/profile.h"

#include <string.h>

const char *const pv_mode_names[PV_MODE_COUNT + 1] = {
    [PV_MODE_CPU] = "cpu",
    [PV_MODE_WALL] = "wall",
    [PV_MODE_GIL] = "gil",
    [PV_MODE_UNKNOWN] = "unknown",
};

const char *const pv_tag_names[PV_TAG_COUNT] = {
    [PV_TAG_NAME] = "process_name",
    [PV_TAG_APPLICATION] = "application",
    [PV_TAG_CONTAINER_ID] = "container_id",
    [PV_TAG_CONTAINER_NAME] = "container_name",
    [PV_TAG_POD] = "pod",
    [PV_TAG_POD_NAMESPACE] = "namespace",
};

const char *const pv_category_names[PV_CATEGORY_COUNT] = {
    [PV_CATEGORY_UNKNOWN] = "unknown",
    [PV_CATEGORY_PYTHON] = "Python",
    [PV_CATEGORY_NATIVE] = "native",
    [PV_CATEGORY_KERNEL] = "kernel",
    [PV_CATEGORY_GIL_WAIT] = "GIL wait",
    [PV_CATEGORY_LOCK] = "locks",
    [PV_CATEGORY_IO] = "I/O",
    [PV_CATEGORY_SLEEP] = "sleep",
};

enum {
    ENTRY_SIZE = 64 /* about what one takes in its array and its hash table */
};

void pv_profile_init(struct pv_profile *profile, enum pv_detail detail)
{
    *profile = (struct pv_profile){.detail = detail};
    pv_profile_add_string(profile, "");
    PV_PUSH(&profile->stacks, (struct pv_stack){0});
}

void pv_profile_release(struct pv_profile *profile)
{
    pv_intern_release(&profile->strings);
    pv_intern_release(&profile->frames);
    PV_ARRAY_RELEASE(&profile->stacks);
    PV_ARRAY_RELEASE(&profile->processes);
    PV_ARRAY_RELEASE(&profile->threads);
    PV_ARRAY_RELEASE(&profile->totals);
    pv_histogram_release(&profile->bins);
    PV_ARRAY_RELEASE(&profile->timeline);
    PV_ARRAY_RELEASE(&profile->queue);
    PV_ARRAY_RELEASE(&profile->resident);
    PV_ARRAY_RELEASE(&profile->sources);
    PV_ARRAY_RELEASE(&profile->locals);
    PV_ARRAY_RELEASE(&profile->tasks);
    pv_map_release(&profile->stack_ids);
    pv_map_release(&profile->total_indexes);
}

static uint32_t intern(struct pv_profile *profile, struct pv_intern *table, const void *bytes,
                       size_t size)
{
    uint32_t count = pv_intern_count(table), id = pv_intern_add(table, bytes, size);
    profile->size += id == count ? size + ENTRY_SIZE : 0;
    return id;
}

static pv_stack_id intern_stack(struct pv_profile *profile, pv_stack_id caller, pv_frame_id frame)
{
    uint64_t *id = pv_map_slot(&profile->stack_ids, pv_map_pair(caller, frame));
    if (*id == 0) {
        *id = profile->stacks.count;
        PV_PUSH(&profile->stacks, (struct pv_stack){caller, frame});
        profile->size += ENTRY_SIZE;
    }
    return (pv_stack_id)*id;
}

/* These three stand for whatever is new to a profile that is full. */

static pv_string_id full_string(struct pv_profile *profile)
{
    const char *name = pv_loss_causes[PV_LOSS_PROFILE_FULL].frame;
    return intern(profile, &profile->strings, name, strlen(name));
}

static pv_frame_id full_frame(struct pv_profile *profile)
{
    struct pv_frame frame = {.name = full_string(profile), .kind = PV_FRAME_MARKER};
    return intern(profile, &profile->frames, &frame, sizeof(frame));
}

static pv_stack_id full_stack(struct pv_profile *profile)
{
    return intern_stack(profile, 0, full_frame(profile));
}

pv_string_id pv_profile_add_string(struct pv_profile *profile, const char *string)
{
    if (!pv_profile_is_full(profile))
        return intern(profile, &profile->strings, string, strlen(string));
    pv_string_id id;
    return pv_intern_find(&profile->strings, string, strlen(string), &id) ? id
                                                                          : full_string(profile);
}

pv_frame_id pv_profile_add_frame(struct pv_profile *profile, const struct pv_frame *frame)
{
    if (!pv_profile_is_full(profile))
        return intern(profile, &profile->frames, frame, sizeof(*frame));
    pv_frame_id id;
    return pv_intern_find(&profile->frames, frame, sizeof(*frame), &id) ? id : full_frame(profile);
}

pv_frame_id pv_profile_add_marker(struct pv_profile *profile, const char *name)
{
    struct pv_frame frame = {.name = pv_profile_add_string(profile, name), .kind = PV_FRAME_MARKER};
    return pv_profile_add_frame(profile, &frame);
}

pv_stack_id pv_profile_add_stack(struct pv_profile *profile, pv_stack_id caller, pv_frame_id frame)
{
    if (!pv_profile_is_full(profile))
        return intern_stack(profile, caller, frame);
    const uint64_t *id = pv_map_find(&profile->stack_ids, pv_map_pair(caller, frame));
    return id ? (pv_stack_id)*id : full_stack(profile);
}

pv_process_id pv_profile_add_process(struct pv_profile *profile, struct pv_profile_process process)
{
    PV_PUSH(&profile->processes, process);
    profile->size += sizeof(process);
    return (pv_process_id)profile->processes.count - 1;
}

pv_thread_id pv_profile_add_thread(struct pv_profile *profile, struct pv_profile_thread thread)
{
    PV_PUSH(&profile->threads, thread);
    profile->size += sizeof(thread);
    return (pv_thread_id)profile->threads.count - 1;
}

uint32_t pv_profile_add_total(struct pv_profile *profile, const struct pv_total *total)
{
    profile->run.samples = pv_count_add(profile->run.samples, total->count);
    uint64_t *first =
        pv_map_slot(&profile->total_indexes, pv_map_pair(total->thread, total->stack));
    for (uint64_t place = *first; place;) {
        struct pv_total *known = &profile->totals.items[place - 1];
        if (known->state == total->state && known->category == total->category) {
            known->count = pv_count_add(known->count, total->count);
            known->growth = pv_count_add(known->growth, total->growth);
            return (uint32_t)place - 1;
        }
        place = known->next;
    }
    struct pv_total added = *total;
    added.next = (uint32_t)*first;
    PV_PUSH(&profile->totals, added);
    *first = profile->totals.count;
    profile->size += ENTRY_SIZE;
    return (uint32_t)*first - 1;
}

/* Bins start as wide as a tick, so that each has the same number of them. */
static void add_to_bins(struct pv_profile *profile, struct pv_cell cell, int64_t time)
{
    if (profile->bins.width == 0)
        profile->bins.width = PV_MAX(PV_SECOND / (profile->run.rate ?: 1000), 1);
    pv_histogram_add(&profile->bins, time, cell);
}

static void count_alike(struct pv_profile *profile, const struct pv_sample *sample, uint32_t count)
{
    struct pv_total total = {
        .thread = sample->thread,
        .stack = sample->stack,
        .state = sample->state,
        .category = sample->category,
        .count = count,
        .growth = (uint64_t)sample->growth * count,
    };
    uint32_t index = pv_profile_add_total(profile, &total);
    if (profile->detail == PV_DETAIL_BINS)
        add_to_bins(profile, (struct pv_cell){index, 0, count, total.growth}, sample->time);
    for (uint32_t i = 0; i < count && profile->detail == PV_DETAIL_TIMELINE; i++)
        PV_PUSH(&profile->timeline, *sample);
    for (uint32_t i = 0; i < count && profile->queues_samples; i++)
        PV_PUSH(&profile->queue, *sample);
}

void pv_profile_add_alike(struct pv_profile *profile, const struct pv_sample *sample,
                          uint32_t count)
{
    struct pv_sample kept = *sample;
    if (pv_profile_is_full(profile)) {
        if (!pv_map_find(&profile->total_indexes, pv_map_pair(kept.thread, kept.stack)))
            kept.stack = full_stack(profile);
        profile->run.losses[PV_LOSS_PROFILE_FULL] += kept.stack == full_stack(profile) ? count : 0;
    }
    count_alike(profile, &kept, count);
}

void pv_profile_add_sample(struct pv_profile *profile, const struct pv_sample *sample)
{
    pv_profile_add_alike(profile, sample, 1);
}

void pv_profile_add_samples(struct pv_profile *profile, const struct pv_sample *samples,
                            size_t count)
{
    const struct pv_map *indexes = &profile->total_indexes;
    const struct pv_histogram *bins = &profile->bins;
    size_t totals[PV_SAMPLE_BATCH], known = 0;
    for (size_t i = 0; i < count; i++)
        pv_map_prefetch(indexes, pv_map_pair(samples[i].thread, samples[i].stack));
    for (size_t i = 0; i < count; i++) {
        const uint64_t *at = pv_map_find(indexes, pv_map_pair(samples[i].thread, samples[i].stack));
        if (at)
            __builtin_prefetch(&profile->totals.items[*at - 1]);
        if (at && *at <= bins->latest.count) {
            totals[known] = *at - 1;
            __builtin_prefetch(&bins->latest.items[totals[known++]]);
        }
    }
    for (size_t i = 0; i < known; i++)
        __builtin_prefetch(&bins->cells.items[PV_MAX(bins->latest.items[totals[i]], 1) - 1]);
    for (size_t i = 0; i < count; i++)
        pv_profile_add_sample(profile, &samples[i]);
}

void pv_profile_drop_times(struct pv_profile *profile)
{
    profile->timeline.count = 0;
    profile->bins.cells.count = 0;
    profile->bins.latest.count = 0;
}
