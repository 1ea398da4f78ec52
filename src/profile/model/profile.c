#include "profile/model/profile.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/model/file_labels.h"
#include "profile/model/values.h"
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

enum {
    ENTRY_SIZE = 64 /* about what one takes in its array and its hash table */
};

void pv_profile_init(struct pv_profile *profile, enum pv_detail detail)
{
    *profile = (struct pv_profile){.detail = detail, .file_labels = pv_file_labels_new()};
    pv_profile_add_string(profile, "");
    PV_PUSH(&profile->stacks, (struct pv_stack){0});
    pv_intern_add(&profile->label_sets, "", 0);
    pv_intern_add(&profile->links, "", 0);
}

void pv_profile_release(struct pv_profile *profile)
{
    pv_intern_release(&profile->strings);
    pv_intern_release(&profile->frames);
    pv_intern_release(&profile->label_sets);
    pv_intern_release(&profile->links);
    PV_ARRAY_RELEASE(&profile->stacks);
    PV_ARRAY_RELEASE(&profile->processes);
    PV_ARRAY_RELEASE(&profile->threads);
    PV_ARRAY_RELEASE(&profile->totals);
    PV_EACH (column, &profile->values)
        PV_ARRAY_RELEASE(&column->by_total);
    PV_ARRAY_RELEASE(&profile->values);
    pv_histogram_release(&profile->bins);
    PV_ARRAY_RELEASE(&profile->coverage.intervals);
    pv_timeline_release(&profile->timeline);
    pv_timeline_release(&profile->queue);
    PV_ARRAY_RELEASE(&profile->episodes.list);
    PV_ARRAY_RELEASE(&profile->ongoing);
    PV_ARRAY_RELEASE(&profile->free_ongoing);
    PV_ARRAY_RELEASE(&profile->resident);
    PV_ARRAY_RELEASE(&profile->memory);
    pv_interim_table_release(&profile->interim);
    PV_ARRAY_RELEASE(&profile->sources);
    PV_ARRAY_RELEASE(&profile->locals);
    PV_ARRAY_RELEASE(&profile->tasks);
    pv_file_labels_free(PV_TAKE(profile->file_labels));
    pv_map_release(&profile->stack_ids);
    pv_map_release(&profile->total_indexes);
}

uint32_t pv_profile_intern(struct pv_profile *profile, struct pv_intern *table, const void *bytes,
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
    return pv_profile_intern(profile, &profile->strings, name, strlen(name));
}

static pv_frame_id full_frame(struct pv_profile *profile)
{
    struct pv_frame frame = {.name = full_string(profile), .kind = PV_FRAME_MARKER};
    return pv_profile_intern(profile, &profile->frames, &frame, sizeof(frame));
}

static pv_stack_id full_stack(struct pv_profile *profile)
{
    return intern_stack(profile, 0, full_frame(profile));
}

pv_string_id pv_profile_add_string(struct pv_profile *profile, const char *string)
{
    if (!pv_profile_is_full(profile))
        return pv_profile_intern(profile, &profile->strings, string, strlen(string));
    pv_string_id id;
    return pv_intern_find(&profile->strings, string, strlen(string), &id) ? id
                                                                          : full_string(profile);
}

pv_frame_id pv_profile_add_frame(struct pv_profile *profile, const struct pv_frame *frame)
{
    if (!pv_profile_is_full(profile))
        return pv_profile_intern(profile, &profile->frames, frame, sizeof(*frame));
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

pv_link_id pv_profile_add_link(struct pv_profile *profile, struct pv_link link)
{
    pv_link_id id;
    if (pv_profile_is_full(profile) && !pv_intern_find(&profile->links, &link, sizeof(link), &id))
        link = (struct pv_link){PV_NO_THREAD, full_stack(profile)};
    return pv_profile_intern(profile, &profile->links, &link, sizeof(link));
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

void pv_profile_add_task(struct pv_profile *profile, struct pv_task task)
{
    struct pv_profile_thread *thread = &profile->threads.items[task.thread];
    if (!thread->end_task)
        thread->first_task = (uint32_t)profile->tasks.count;
    PV_PUSH(&profile->tasks, task);
    thread->end_task = (uint32_t)profile->tasks.count;
}

int pv_profile_compare_threads(const void *left, const void *right, void *context)
{
    const struct pv_profile *profile = context;
    const struct pv_profile_thread *a =
        &profile->threads.items[((const struct pv_timeline_row *)left)->thread];
    const struct pv_profile_thread *b =
        &profile->threads.items[((const struct pv_timeline_row *)right)->thread];
    /* Ids are handed out in a circle, from the first thread's on. */
    uint32_t first = (uint32_t)profile->processes.items[a->process].pid;
    return PV_COMPARE(a->process, b->process)
               ?: PV_COMPARE((uint32_t)a->tid - first, (uint32_t)b->tid - first);
}

/* Totals that differ only in state or category share a key. Those are few, but a stack can have any
 * number of labels or links. */
static inline uint64_t key_of(pv_thread_id thread, pv_stack_id stack, pv_label_set_id labels,
                              pv_link_id link)
{
    uint64_t rest = pv_map_pair(labels, link);
    return pv_map_pair(thread, stack) ^ (rest ? pv_hash_pair(pv_hash_secret(), rest) : 0);
}

static inline uint64_t key_of_sample(const struct pv_sample *sample)
{
    return key_of(sample->thread, sample->stack, sample->labels, sample->link);
}

static bool is_alike(const struct pv_total *a, const struct pv_total *b)
{
    return a->state == b->state && a->category == b->category && a->thread == b->thread &&
           a->stack == b->stack && a->labels == b->labels && a->link == b->link;
}

static uint32_t append_total(struct pv_profile *profile, struct pv_total total, uint64_t *first)
{
    total.next = (uint32_t)*first;
    PV_PUSH(&profile->totals, total);
    *first = profile->totals.count;
    profile->size += ENTRY_SIZE;
    return (uint32_t)*first - 1;
}

/* Inlined, so that a sample's total is compared in registers. */
static inline __attribute__((always_inline)) uint32_t add_total(struct pv_profile *profile,
                                                                const struct pv_total *total)
{
    profile->run.samples = pv_count_add(profile->run.samples, total->count);
    uint64_t *first = pv_map_slot(&profile->total_indexes,
                                  key_of(total->thread, total->stack, total->labels, total->link));
    for (uint64_t place = *first; place;) {
        struct pv_total *known = &profile->totals.items[place - 1];
        if (is_alike(known, total)) {
            known->count = pv_count_add(known->count, total->count);
            known->waits = pv_count_add(known->waits, total->waits);
            return (uint32_t)place - 1;
        }
        place = known->next;
    }
    return append_total(profile, *total, first);
}

uint32_t pv_profile_add_total(struct pv_profile *profile, const struct pv_total *total)
{
    return add_total(profile, total);
}

static void add_to_bin(struct pv_histogram *bins, uint32_t total, const struct pv_sample *sample)
{
    if (sample->weight)
        pv_histogram_add(bins, sample->time, (struct pv_cell){total, .amount = sample->weight});
    for (const struct pv_value *value = sample->values;
         value < sample->values + sample->value_count; value++)
        if (value->amount)
            pv_histogram_add(
                bins, sample->time,
                (struct pv_cell){total, .type = (uint16_t)value->type, .amount = value->amount});
}

/* Bins start as wide as a tick, so that each has the same number of them. A sample of many ticks is
 * spread over the bins that it lasted. */
static void add_to_bins(struct pv_profile *profile, uint32_t total, const struct pv_sample *sample)
{
    struct pv_histogram *bins = &profile->bins;
    if (bins->width == 0)
        bins->width = PV_MAX(PV_SECOND / (profile->run.rate ?: 1000), 1);
    if (sample->weight <= 1) {
        add_to_bin(bins, total, sample);
        return;
    }
    int64_t from = sample->time, period = pv_run_period(&profile->run);
    for (uint32_t done = 0; done < sample->weight;) {
        struct pv_sample piece = *sample;
        int64_t to = pv_histogram_bin_end(bins, from);
        if (pv_sample_clip(&piece, period, from, to)) {
            add_to_bin(bins, total, &piece);
            done += piece.weight;
        }
        from = PV_MAX(to, sample->time + done * period);
    }
}

static void count_alike(struct pv_profile *profile, const struct pv_sample *sample, uint32_t count)
{
    struct pv_total total = {
        .thread = sample->thread,
        .stack = sample->stack,
        .state = sample->state,
        .category = sample->category,
        .labels = sample->labels,
        .link = sample->link,
        .count = (uint64_t)sample->weight * count,
        .waits = (uint64_t)sample->waits * count,
    };
    uint32_t index = add_total(profile, &total);
    profile->last_request = PV_MAX(profile->last_request, sample->request);
    if (profile->observer.take)
        profile->observer.take(profile->observer.context, sample);
    bool keeps_each =
        sample->value_count || profile->detail >= PV_DETAIL_BINS || profile->queues_samples;
    for (uint32_t i = 0; i < count && keeps_each; i++) {
        for (uint32_t k = 0; k < sample->value_count; k++)
            pv_values_add(profile, index, sample->values[k]);
        if (profile->detail == PV_DETAIL_BINS)
            add_to_bins(profile, index, sample);
        if (profile->detail == PV_DETAIL_TIMELINE)
            pv_timeline_add(&profile->timeline, sample);
        if (profile->queues_samples)
            pv_timeline_add(&profile->queue, sample);
    }
}

void pv_profile_add_alike(struct pv_profile *profile, const struct pv_sample *sample,
                          uint32_t count)
{
    if (!pv_profile_is_full(profile)) {
        count_alike(profile, sample, count);
        return;
    }
    struct pv_sample kept = *sample;
    if (!pv_map_find(&profile->total_indexes, key_of_sample(sample))) {
        kept.stack = full_stack(profile);
        kept.labels = kept.link = 0;
    }
    if (kept.stack == full_stack(profile))
        profile->run.losses[PV_LOSS_PROFILE_FULL] += (uint64_t)count * PV_MAX(kept.weight, 1);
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
        pv_map_prefetch(indexes, key_of_sample(&samples[i]));
    for (size_t i = 0; i < count; i++) {
        const uint64_t *at = pv_map_find(indexes, key_of_sample(&samples[i]));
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

void pv_profile_drop_totals(struct pv_profile *profile)
{
    profile->totals.count = 0;
    pv_map_clear(&profile->total_indexes);
    PV_EACH (column, &profile->values)
        column->sum = column->by_total.count = 0;
}

static void move_values(struct pv_profile *profile, pv_value_id type, const uint32_t *indexes)
{
    struct pv_value_column *column = &profile->values.items[type - PV_FIRST_STORED_VALUE];
    PV_AUTO_FREE uint64_t *amounts = column->by_total.items;
    size_t count = column->by_total.count;
    *column = (struct pv_value_column){.name = column->name, .unit = column->unit};
    for (size_t i = 0; i < count; i++)
        if (indexes[i] != PV_NO_TOTAL)
            pv_values_add(profile, indexes[i], (struct pv_value){type, amounts[i]});
}

void pv_profile_rewrite_totals(struct pv_profile *profile,
                               bool (*rewrite)(void *context, struct pv_total *total),
                               void *context)
{
    size_t count = profile->totals.count;
    profile->totals.count = 0;
    profile->run.samples = 0;
    pv_map_clear(&profile->total_indexes);
    PV_AUTO_FREE uint32_t *indexes = pv_alloc(count, sizeof(*indexes));
    /* The totals are added back in place, never ahead of the one being read. */
    for (size_t i = 0; i < count; i++) {
        struct pv_total total = profile->totals.items[i];
        indexes[i] = rewrite(context, &total) ? pv_profile_add_total(profile, &total) : PV_NO_TOTAL;
    }
    for (pv_value_id type = PV_FIRST_STORED_VALUE; type < pv_values_end(profile); type++)
        move_values(profile, type, indexes);
    PV_AUTO(pv_histogram) before = profile->bins;
    profile->bins = (struct pv_histogram){0};
    pv_histogram_merge(&profile->bins, &before, 0, indexes);
}

int64_t pv_profile_extent(const struct pv_profile *profile)
{
    if (!profile->coverage.intervals.count)
        return profile->run.duration;
    return PV_MAX(pv_coverage_sums(&profile->coverage).whole.to - profile->run.started,
                  profile->run.duration);
}

void pv_profile_drop_times(struct pv_profile *profile)
{
    profile->timeline.count = 0;
    pv_histogram_release(&profile->bins);
}
