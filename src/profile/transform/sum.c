#include "profile/transform/sum.h"

#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "profile/model/labels.h"

/* One part on its way into the whole. Each table gives, by an id of the part, 1 + the id in the
 * whole, or 0 until that is needed. */
struct copy {
    struct pv_sum *sum;
    struct pv_profile *whole, *part;
    uint32_t *strings, *frames, *stacks, *processes, *threads, *label_sets, *links;
    pv_value_id types[PV_FIRST_STORED_VALUE + PV_MOST_VALUES]; /* these are the ids themselves */
    PV_ARRAY(uint32_t) pending;
};

static void copy_release(struct copy *copy)
{
    free(copy->strings);
    free(copy->frames);
    free(copy->stacks);
    free(copy->processes);
    free(copy->threads);
    free(copy->label_sets);
    free(copy->links);
    PV_ARRAY_RELEASE(&copy->pending);
}

static pv_string_id copy_string(struct copy *copy, pv_string_id id)
{
    if (!copy->strings[id])
        copy->strings[id] =
            1 + pv_profile_add_string(copy->whole, pv_profile_string(copy->part, id));
    return copy->strings[id] - 1;
}

static pv_frame_id copy_frame(struct copy *copy, pv_frame_id id)
{
    if (!copy->frames[id]) {
        struct pv_frame frame = *pv_profile_frame(copy->part, id);
        frame.name = copy_string(copy, frame.name);
        frame.file = copy_string(copy, frame.file);
        frame.short_file = copy_string(copy, frame.short_file);
        frame.module = copy_string(copy, frame.module);
        frame.build_id = copy_string(copy, frame.build_id);
        copy->frames[id] = 1 + pv_profile_add_frame(copy->whole, &frame);
    }
    return copy->frames[id] - 1;
}

static pv_stack_id copy_stack(struct copy *copy, pv_stack_id id)
{
    const struct pv_stack *stacks = copy->part->stacks.items;
    for (; id && !copy->stacks[id]; id = stacks[id].caller)
        PV_PUSH(&copy->pending, id);
    pv_stack_id result = id ? copy->stacks[id] - 1 : 0;
    while (copy->pending.count) {
        id = copy->pending.items[--copy->pending.count];
        result = pv_profile_add_stack(copy->whole, result, copy_frame(copy, stacks[id].frame));
        copy->stacks[id] = 1 + result;
    }
    return result;
}

static pv_process_id enter_process(struct copy *copy, struct pv_profile_process process,
                                   pv_process_id parent)
{
    process.parent = parent;
    process.command = copy_string(copy, process.command);
    process.executable = copy_string(copy, process.executable);
    process.runtime = copy_string(copy, process.runtime);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        process.tags[tag] = copy_string(copy, process.tags[tag]);
    process.forked_in.name = copy_string(copy, process.forked_in.name);
    process.forked_in.file = copy_string(copy, process.forked_in.file);
    return pv_dedup_process(&copy->sum->dedup, process);
}

/* A fact holds for the whole only if it does for every part. */
static void copy_fact(struct copy *copy, bool is_first, pv_string_id *fact, pv_string_id of_part)
{
    pv_string_id id = copy_string(copy, of_part);
    *fact = is_first || *fact == id ? id : 0;
}

static pv_process_id enter_application(struct copy *copy, const struct pv_profile_process *process)
{
    struct pv_profile_process key = {0};
    memcpy(key.tags, process->tags, sizeof(key.tags));
    if (key.tags[PV_TAG_APPLICATION])
        key.tags[PV_TAG_NAME] = 0;
    else if (!key.tags[PV_TAG_NAME])
        key.command = process->command;
    if (key.tags[PV_TAG_CONTAINER_NAME])
        key.tags[PV_TAG_CONTAINER_ID] = 0;
    size_t count = copy->whole->processes.count;
    pv_process_id id = enter_process(copy, key, PV_NO_PROCESS);
    struct pv_profile_process *joined = &copy->whole->processes.items[id];
    copy_fact(copy, id == count, &joined->executable, process->executable);
    copy_fact(copy, id == count, &joined->runtime, process->runtime);
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        copy_fact(copy, id == count, &joined->tags[tag], process->tags[tag]);
    return id;
}

static pv_process_id copy_process(struct copy *copy, pv_process_id id)
{
    const struct pv_profile_process *processes = copy->part->processes.items;
    if (copy->sum->joins_processes && !copy->processes[id])
        copy->processes[id] = 1 + enter_application(copy, &processes[id]);
    for (; id != PV_NO_PROCESS && !copy->processes[id]; id = processes[id].parent)
        PV_PUSH(&copy->pending, id);
    pv_process_id result = id == PV_NO_PROCESS ? id : copy->processes[id] - 1;
    while (copy->pending.count) {
        id = copy->pending.items[--copy->pending.count];
        result = enter_process(copy, processes[id], result);
        copy->processes[id] = 1 + result;
    }
    return result;
}

static pv_thread_id enter_thread(struct copy *copy, struct pv_profile_thread thread)
{
    if (!pv_profile_keeps_threads(copy->whole))
        thread = (struct pv_profile_thread){.process = thread.process};
    thread.process = copy_process(copy, thread.process);
    thread.name = copy_string(copy, thread.name);
    thread.blocked_in = copy_string(copy, thread.blocked_in);
    thread.blocked_on = copy_string(copy, thread.blocked_on);
    return pv_dedup_thread(&copy->sum->dedup, thread);
}

static pv_thread_id copy_thread(struct copy *copy, pv_thread_id id)
{
    if (!copy->threads[id])
        copy->threads[id] = 1 + enter_thread(copy, copy->part->threads.items[id]);
    return copy->threads[id] - 1;
}

static pv_label_set_id copy_labels(struct copy *copy, pv_label_set_id id)
{
    if (!copy->label_sets[id]) {
        struct pv_labels labels = pv_labels_get(copy->part, id);
        for (struct pv_label *label = labels.items; label < labels.items + labels.count; label++) {
            label->key = copy_string(copy, label->key);
            label->text = copy_string(copy, label->text);
            label->unit = copy_string(copy, label->unit);
        }
        copy->label_sets[id] = 1 + pv_labels_intern(copy->whole, &labels);
    }
    return copy->label_sets[id] - 1;
}

static pv_link_id copy_link(struct copy *copy, pv_link_id id)
{
    if (id && !copy->links[id]) {
        struct pv_link link = *pv_profile_link(copy->part, id);
        if (link.thread != PV_NO_THREAD)
            link.thread = copy_thread(copy, link.thread);
        link.stack = copy_stack(copy, link.stack);
        copy->links[id] = 1 + pv_profile_add_link(copy->whole, link);
    }
    return id ? copy->links[id] - 1 : 0;
}

static struct pv_error *copy_types(struct copy *copy)
{
    copy->types[PV_VALUE_TIME] = PV_VALUE_TIME;
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(copy->part); id++) {
        struct pv_value_type type = pv_values_type(copy->part, id);
        copy->types[id] = pv_values_define(copy->whole, type.name, type.unit);
        if (copy->types[id] == PV_VALUE_SAMPLES)
            return pv_error_remedy(
                pv_error_new(PV_UNSUPPORTED,
                             "with the earlier inputs, it is past the limit of %d types of value",
                             PV_MOST_VALUES),
                "merge only profiles of one kind");
        copy->sum->parts_with_value[copy->types[id]]++;
    }
    pv_value_id shown = copy->types[copy->part->shown_value];
    bool is_agreed = !copy->sum->part_count || copy->whole->shown_value == shown;
    copy->whole->shown_value = is_agreed ? shown : PV_VALUE_SAMPLES;
    return NULL;
}

static uint32_t copy_total(struct copy *copy, struct pv_total *total)
{
    total->thread = copy_thread(copy, total->thread);
    total->stack = copy_stack(copy, total->stack);
    total->labels = copy_labels(copy, total->labels);
    total->link = copy_link(copy, total->link);
    uint32_t index = pv_profile_add_total(copy->whole, total);
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(copy->part); id++)
        pv_values_add(
            copy->whole, index,
            (struct pv_value){copy->types[id], pv_values_of_total(copy->part, total, id)});
    return index;
}

static void copy_sample(struct copy *copy, struct pv_sample sample, int64_t start)
{
    sample.time += start;
    sample.thread = copy_thread(copy, sample.thread);
    sample.stack = copy_stack(copy, sample.stack);
    sample.labels = copy_labels(copy, sample.labels);
    sample.link = copy_link(copy, sample.link);
    sample.request += sample.request ? copy->whole->last_request : 0;
    for (uint32_t i = 0; i < sample.value_count; i++)
        sample.values[i].type = copy->types[sample.values[i].type];
    pv_timeline_add(&copy->whole->timeline, &sample);
}

static void copy_samples(struct copy *copy, int64_t start)
{
    struct pv_profile *whole = copy->whole;
    PV_AUTO_FREE uint32_t *indexes = pv_alloc(copy->part->totals.count, sizeof(*indexes));
    PV_EACH (total, &copy->part->totals)
        indexes[total - copy->part->totals.items] = copy_total(copy, total);
    PV_EACH (cell, &copy->part->bins.cells)
        cell->type = (uint16_t)copy->types[cell->type];
    pv_histogram_merge(&whole->bins, &copy->part->bins, start, indexes);
    PV_EACH (row, &copy->part->timeline)
        copy_sample(copy, pv_timeline_get(&copy->part->timeline, row), start);
    PV_EACH (resident, &copy->part->resident) {
        resident->time += start;
        resident->process = copy_process(copy, resident->process);
        PV_PUSH(&whole->resident, *resident);
    }
}

static void copy_episodes(struct copy *copy, int64_t start)
{
    struct pv_episodes *whole = &copy->whole->episodes, *part = &copy->part->episodes;
    PV_EACH (episode, &part->list) {
        episode->from = PV_MIN(episode->from + start, PV_LONGEST_RUN);
        episode->to = PV_MIN(episode->to + start, PV_LONGEST_RUN);
        episode->thread = copy_thread(copy, episode->thread);
        episode->labels = copy_labels(copy, episode->labels);
        for (size_t i = 0; i < PV_EPISODE_PLACES; i++)
            episode->places[i].stack = copy_stack(copy, episode->places[i].stack);
        PV_PUSH(&whole->list, *episode);
    }
    for (int kind = 0; kind < PV_EPISODE_KIND_COUNT; kind++)
        whole->left_out[kind] = pv_count_add(whole->left_out[kind], part->left_out[kind]);
    bool is_first = !copy->sum->part_count;
    whole->stall_threshold = PV_MAX(whole->stall_threshold, part->stall_threshold);
    whole->were_sought = part->were_sought && (is_first || whole->were_sought);
    whole->has_waits = part->has_waits && (is_first || whole->has_waits);
    whole->has_loop |= part->has_loop;
    whole->has_turns |= part->has_turns;
    if (!whole->were_sought)
        whole->list.count = 0;
}

static void copy_memory(struct copy *copy, struct pv_memory_summary summary)
{
    summary.process = copy_process(copy, summary.process);
    summary.limitation = copy_string(copy, summary.limitation);
    for (size_t i = 0; i < summary.type_count; i++)
        summary.types[i].name = copy_string(copy, (pv_string_id)summary.types[i].name);
    PV_PUSH(&copy->whole->memory, summary);
}

static void copy_source(struct copy *copy, struct pv_source_file source)
{
    source =
        (struct pv_source_file){copy_string(copy, source.file), copy_string(copy, source.text)};
    uint64_t *place = pv_map_slot(&copy->sum->sources, source.file);
    if (*place == 0) {
        PV_PUSH(&copy->whole->sources, source);
        *place = copy->whole->sources.count;
    } else if (copy->whole->sources.items[*place - 1].text != source.text) {
        copy->whole->sources.items[*place - 1].text = 0;
    }
}

static struct pv_error *check_alike(struct pv_sum *sum, const struct pv_run *run)
{
    if (!sum->part_count || sum->mode == PV_MODE_UNKNOWN)
        sum->mode = run->mode;
    sum->rate = sum->rate ?: run->rate;
    if (run->mode != PV_MODE_UNKNOWN && run->mode != sum->mode)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "its mode is %s, and that of an earlier input is %s",
                                            pv_mode_names[run->mode], pv_mode_names[sum->mode]),
                               "narrow them to one mode with --mode");
    if (run->rate && run->rate != sum->rate)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "its rate is %u Hz, and that of an earlier input is %u Hz",
                         run->rate, sum->rate),
            "to add up their counts all the same, convert each to raw and merge those");
    return NULL;
}

static void copy_run(struct copy *copy)
{
    struct pv_run *whole = &copy->whole->run;
    const struct pv_run *part = &copy->part->run;
    bool is_first = !copy->sum->part_count;
    copy_fact(copy, is_first, &whole->command, part->command);
    copy_fact(copy, is_first, &whole->engine, part->engine);
    copy_fact(copy, is_first, &whole->host, part->host);
    copy_fact(copy, is_first, &whole->service, part->service);
    copy_fact(copy, is_first, &whole->my_code, part->my_code);
    whole->mode = is_first || whole->mode == part->mode ? part->mode : PV_MODE_UNKNOWN;
    whole->rate = is_first || whole->rate == part->rate ? part->rate : 0;
    whole->is_complete = part->is_complete && (is_first || whole->is_complete);
    if (whole->duration == 0)
        whole->started = part->started;
    whole->duration += part->duration;
    if (part->quota.throttled_periods > whole->quota.throttled_periods)
        whole->quota = part->quota;
    whole->ticks = pv_count_add(whole->ticks, part->ticks);
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        whole->losses[loss] = pv_count_add(whole->losses[loss], part->losses[loss]);
}

struct pv_error *pv_sum_add(struct pv_sum *sum, struct pv_profile *part)
{
    PV_TRY(check_alike(sum, &part->run));
    struct pv_profile *whole = sum->dedup.profile = sum->whole;
    whole->shows_threads = part->shows_threads && (whole->shows_threads || !sum->part_count);
    whole->shows_processes = part->shows_processes && (whole->shows_processes || !sum->part_count);
    PV_AUTO(copy) copy = {
        .sum = sum,
        .whole = sum->whole,
        .part = part,
        .strings = pv_alloc(pv_intern_count(&part->strings), sizeof(uint32_t)),
        .frames = pv_alloc(pv_intern_count(&part->frames), sizeof(uint32_t)),
        .stacks = pv_alloc(part->stacks.count, sizeof(uint32_t)),
        .processes = pv_alloc(part->processes.count, sizeof(uint32_t)),
        .threads = pv_alloc(part->threads.count, sizeof(uint32_t)),
        .label_sets = pv_alloc(pv_intern_count(&part->label_sets), sizeof(uint32_t)),
        .links = pv_alloc(pv_intern_count(&part->links), sizeof(uint32_t)),
    };
    PV_TRY(copy_types(&copy));
    /* They are the largest tables, and would add to the peak. */
    pv_map_release(&part->stack_ids);
    pv_map_release(&part->total_indexes);
    copy_samples(&copy, sum->next_start);
    copy_episodes(&copy, sum->next_start);
    sum->next_start += pv_profile_extent(part);
    /* Parts that are laid end to end no longer follow the clock. */
    whole->coverage.intervals.count = 0;
    if (!sum->part_count)
        PV_SWAP(whole->coverage, part->coverage);
    PV_EACH (summary, &part->memory)
        copy_memory(&copy, *summary);
    PV_EACH (source, &part->sources)
        if (copy.strings[source->file])
            copy_source(&copy, *source);
    copy_run(&copy);
    whole->joined_samples = pv_count_add(whole->joined_samples, part->joined_samples);
    whole->last_request += part->last_request;
    sum->part_count++;
    return NULL;
}

void pv_sum_take(struct pv_sum *sum, struct pv_profile *part)
{
    struct pv_profile empty = *sum->whole;
    *sum->whole = *part;
    *part = empty;
}

void pv_sum_finish(struct pv_sum *sum)
{
    struct pv_profile *whole = sum->whole;
    if (sum->rate && !whole->run.rate)
        pv_log_note("not every input tells its rate, so their counts are added as they are");
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(whole); id++)
        if (sum->parts_with_value[id] < sum->part_count)
            pv_log_note("not every input has the value '%s', so its sums are of those that do",
                        pv_values_type(whole, id).name);
    size_t kept = 0;
    PV_EACH (source, &whole->sources)
        if (source->text)
            whole->sources.items[kept++] = *source;
    whole->sources.count = kept;
}

void pv_sum_release(struct pv_sum *sum)
{
    pv_dedup_release(&sum->dedup);
    pv_map_release(&sum->sources);
}
