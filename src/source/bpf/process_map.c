#include "source/bpf/process_map.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    /* Ended threads are looked for when their list has doubled, and grown by this much. */
    PRUNING_SLACK = 64,
};

#define NOT_YET INT64_MAX

struct pv_bpf_target *pv_process_map_get(struct pv_process_map *process_map,
                                         struct pv_target *target)
{
    uint64_t pid = (uint64_t)target->process->pid;
    struct pv_bpf_target *entry = pv_map_pointer(&process_map->by_pid, pid);
    if (!entry) {
        entry = PV_NEW(struct pv_bpf_target);
        entry->target = target;
        pv_map_set_pointer(&process_map->by_pid, pid, entry);
    }
    return entry;
}

struct pv_bpf_target *pv_process_map_find(const struct pv_process_map *process_map,
                                          const struct pv_probe_head *head)
{
    struct pv_bpf_target *entry = pv_map_pointer(&process_map->by_pid, head->pid);
    return entry && entry->told.generation == head->generation ? entry : NULL;
}

static void free_entry(struct pv_bpf_target *entry)
{
    PV_ARRAY_RELEASE(&entry->parents);
    free(entry);
}

static void describe(const struct pv_target *target, struct pv_bpf_process *process)
{
    process->exec_mark_address = target->process->exec_mark_address;
    memcpy(process->exec_mark, target->process->exec_mark, sizeof(process->exec_mark));
    process->stack_start = target->process->stack_start;
    process->wants_native = target->space != NULL;
    process->is_launcher = pv_target_is_launcher(target);
    process->has_plan = target->runtime != NULL;
    if (target->runtime)
        target->runtime->language->plan(target->runtime, &process->plan);
}

void pv_process_map_renew(struct pv_process_map *process_map, struct pv_bpf_target *entry)
{
    const struct pv_target *target = entry->target;
    pid_t pid = target->process->pid;
    if (target->has_ended) {
        pv_bpf_program_remove_process(process_map->program, pid);
        pv_map_remove(&process_map->by_pid, (uint64_t)pid);
        free_entry(entry);
        return;
    }
    struct pv_bpf_process process = {
        .generation = entry->told.generation, .is_young = entry->is_young, .policy = entry->policy};
    describe(target, &process);
    if (!process.generation || entry->image != target->image ||
        (entry->told.has_plan && !process.has_plan))
        process.generation = ++process_map->generation;
    if (memcmp(&process, &entry->told, sizeof(process)) == 0 && entry->told_at != NOT_YET)
        return;
    entry->told = process;
    entry->image = target->image;
    bool is_told = pv_bpf_program_set_process(process_map->program, pid, &process);
    entry->told_at = is_told ? pv_clock_now() : NOT_YET;
    if (!is_told && !process_map->has_overflowed) {
        pv_log_note("leaving out process %d, and any others past the eBPF engine's limit, until "
                    "there is room",
                    pid);
        process_map->has_overflowed = true;
    }
}

void pv_bpf_target_prune_threads(struct pv_bpf_target *entry)
{
    struct pv_threads *threads = &entry->target->threads;
    if (threads->list.count < 2 * entry->pruned_count + PRUNING_SLACK)
        return;
    PV_EACH (thread, &threads->list)
        pv_thread_poll(threads, *thread);
    pv_threads_update(threads);
    entry->pruned_count = threads->list.count;
}

void pv_process_map_release(struct pv_process_map *process_map)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&process_map->by_pid, &position));)
        free_entry((struct pv_bpf_target *)(uintptr_t)entry->value);
    pv_map_release(&process_map->by_pid);
}
