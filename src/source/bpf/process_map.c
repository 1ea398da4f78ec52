#include "source/bpf/process_map.h"

#include <bpf/bpf.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "runtime/labeller.h"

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
    PV_ARRAY_RELEASE(&entry->awake);
    free(entry);
}

/* Returns how many there are. */
static uint8_t plan_probes(const struct pv_target *target, struct pv_bpf_probe *probes)
{
    uint8_t count = 0;
    for (uint32_t i = 0; i < target->runtimes.count; i++) {
        struct pv_runtime *runtime = target->runtimes.items[i];
        const struct pv_runtime_prober *prober = runtime->kind->prober;
        if (!prober)
            continue;
        probes[count] = (struct pv_bpf_probe){prober->probe, .runtime = i};
        prober->plan(runtime, &probes[count++].plan);
    }
    return count;
}

static void describe(const struct pv_target *target, struct pv_bpf_process *process)
{
    process->at_random_address = target->process->at_random_address;
    memcpy(process->at_random, target->process->at_random, sizeof(process->at_random));
    process->stack_start = target->process->stack_start;
    process->wants_native = target->shows_native;
    process->is_launcher = pv_target_is_launcher(target);
}

static void remove_entries(struct pv_process_map *process_map, pid_t pid, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        pv_bpf_program_remove_process(process_map->program, PV_BPF_PROCESS_KEY(pid, i));
}

/* The first entry comes last, as it is what leads to the others. */
static bool set_entries(struct pv_process_map *process_map, pid_t pid,
                        const struct pv_bpf_process *first, const struct pv_bpf_probe *probes)
{
    for (size_t i = 1; i < first->probe_count; i++)
        if (!pv_bpf_program_set_process(process_map->program, PV_BPF_PROCESS_KEY(pid, i),
                                        &(struct pv_bpf_process){.probe = probes[i]}))
            return false;
    return pv_bpf_program_set_process(process_map->program, PV_BPF_PROCESS_KEY(pid, 0), first);
}

/* `plan` may be NULL. One that finds no room is tried again, and samples are counted meanwhile. */
static void set_label_plan(struct pv_process_map *process_map, struct pv_bpf_target *entry,
                           size_t runtime, __u32 generation, const struct pv_probe_label_plan *plan)
{
    uint64_t wanted = plan ? pv_hash_pair(plan->stamp, generation) | 1 : 0;
    if (wanted == entry->told_labels[runtime])
        return;
    int map = pv_bpf_program_map_fd(process_map->program, PV_BPF_MAP_LABEL_PLANS);
    __u32 key = PV_BPF_PROCESS_KEY(entry->target->process->pid, runtime);
    if (!plan)
        bpf_map_delete_elem(map, &key);
    else if (bpf_map_update_elem(map, &key, &(struct pv_bpf_label_plan){generation, *plan},
                                 BPF_ANY))
        return;
    entry->told_labels[runtime] = wanted;
}

static void renew_label_plans(struct pv_process_map *process_map, struct pv_bpf_target *entry,
                              __u32 generation)
{
    const struct pv_runtimes *runtimes = &entry->target->runtimes;
    for (size_t i = 0; i < PV_RUNTIME_LIMIT; i++) {
        const struct pv_runtime_labeller *labeller =
            i < runtimes->count ? runtimes->items[i]->kind->labeller : NULL;
        set_label_plan(process_map, entry, i, generation,
                       labeller ? labeller->plan(runtimes->items[i]) : NULL);
    }
}

bool pv_process_map_remove(struct pv_process_map *process_map, const struct pv_target *target)
{
    pid_t pid = target->process->pid;
    struct pv_bpf_target *entry = pv_map_pointer(&process_map->by_pid, (uint64_t)pid);
    if (!entry || entry->target != target)
        return false;
    remove_entries(process_map, pid, 0, PV_MAX(entry->told.probe_count, (__u8)1));
    for (size_t i = 0; i < PV_RUNTIME_LIMIT; i++)
        set_label_plan(process_map, entry, i, 0, NULL);
    pv_map_remove(&process_map->by_pid, (uint64_t)pid);
    free_entry(entry);
    return true;
}

void pv_process_map_watch(struct pv_process_map *process_map, int64_t origin)
{
    int fd = pv_bpf_program_map_fd(process_map->program, PV_BPF_MAP_WATCH);
    process_map->watch = (struct pv_bpf_watch){(__u64)origin, process_map->watch.epoch + 1};
    if (fd >= 0)
        bpf_map_update_elem(fd, &(__u32){0}, &process_map->watch, BPF_ANY);
}

void pv_process_map_renew(struct pv_process_map *process_map, struct pv_bpf_target *entry)
{
    const struct pv_target *target = entry->target;
    pid_t pid = target->process->pid;
    struct pv_bpf_probe probes[PV_RUNTIME_LIMIT];
    struct pv_bpf_process process = {
        .generation = entry->told.generation,
        .probe_count = plan_probes(target, probes),
        .is_young = entry->is_young,
        .policy = entry->policy,
    };
    describe(target, &process);
    if (process.probe_count)
        process.probe = probes[0];
    if (process.probe_count || process.wants_native)
        process.watched_since =
            (entry->told_at == NOT_YET ? 0 : entry->told.watched_since) ?: (__u64)pv_clock_now();
    uint64_t others =
        process.probe_count > 1
            ? pv_hash_bytes(&probes[1], (process.probe_count - 1) * sizeof(*probes), 0)
            : 0;
    if (!process.generation || entry->image != target->image ||
        entry->lost_count != target->lost_runtimes)
        process.generation = ++process_map->generation;
    renew_label_plans(process_map, entry, process.generation);
    if (memcmp(&process, &entry->told, sizeof(process)) == 0 && others == entry->told_probes &&
        entry->told_at != NOT_YET)
        return;

    bool is_told = set_entries(process_map, pid, &process, probes);
    remove_entries(process_map, pid, PV_MAX(process.probe_count, (__u8)1), entry->told.probe_count);
    if (is_told && process.watched_since != entry->told.watched_since)
        pv_process_map_watch(process_map, (int64_t)process_map->watch.origin);
    entry->told = process;
    entry->told_probes = others;
    entry->image = target->image;
    entry->lost_count = target->lost_runtimes;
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
