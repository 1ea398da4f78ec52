#include "engine/bpf/watches.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    /* Ended threads are looked for when their list has doubled, and grown by this much. */
    PRUNING_SLACK = 64,
};

#define NOT_YET INT64_MAX

struct pv_watch *pv_watches_get(struct pv_watches *watches, struct pv_subject *subject)
{
    uint64_t pid = (uint64_t)subject->process->pid;
    struct pv_watch *watch = pv_map_pointer(&watches->by_pid, pid);
    if (!watch) {
        watch = PV_NEW(struct pv_watch);
        watch->subject = subject;
        pv_map_set_pointer(&watches->by_pid, pid, watch);
    }
    return watch;
}

struct pv_watch *pv_watches_find(const struct pv_watches *watches, const struct pv_probe_head *head)
{
    struct pv_watch *watch = pv_map_pointer(&watches->by_pid, head->pid);
    return watch && watch->told.generation == head->generation ? watch : NULL;
}

static void free_watch(struct pv_watch *watch)
{
    PV_ARRAY_RELEASE(&watch->parents);
    free(watch);
}

static void describe(const struct pv_subject *subject, struct pv_bpf_process *process)
{
    process->exec_mark_address = subject->process->exec_mark_address;
    memcpy(process->exec_mark, subject->process->exec_mark, sizeof(process->exec_mark));
    process->stack_start = subject->process->stack_start;
    process->wants_native = subject->space != NULL;
    process->is_launcher = pv_subject_is_launcher(subject);
    process->has_plan = subject->runtime != NULL;
    if (subject->runtime)
        subject->runtime->language->plan(subject->runtime, &process->plan);
}

void pv_watches_renew(struct pv_watches *watches, struct pv_watch *watch)
{
    const struct pv_subject *subject = watch->subject;
    pid_t pid = subject->process->pid;
    if (subject->has_ended) {
        pv_bpf_program_remove_process(watches->program, pid);
        pv_map_remove(&watches->by_pid, (uint64_t)pid);
        free_watch(watch);
        return;
    }
    struct pv_bpf_process process = {
        .generation = watch->told.generation, .is_young = watch->is_young, .terms = watch->terms};
    describe(subject, &process);
    if (!process.generation || watch->image != subject->image ||
        (watch->told.has_plan && !process.has_plan))
        process.generation = ++watches->generation;
    if (memcmp(&process, &watch->told, sizeof(process)) == 0 && watch->told_at != NOT_YET)
        return;
    watch->told = process;
    watch->image = subject->image;
    bool is_told = pv_bpf_program_set_process(watches->program, pid, &process);
    watch->told_at = is_told ? pv_clock_now() : NOT_YET;
    if (!is_told && !watches->has_overflowed) {
        pv_log_note("leaving out process %d, and any others past the eBPF engine's limit, until "
                    "there is room",
                    pid);
        watches->has_overflowed = true;
    }
}

void pv_watch_prune_threads(struct pv_watch *watch)
{
    struct pv_threads *threads = &watch->subject->threads;
    if (threads->list.count < 2 * watch->pruned_count + PRUNING_SLACK)
        return;
    PV_EACH (thread, &threads->list)
        pv_thread_poll(threads, *thread);
    pv_threads_update(threads);
    watch->pruned_count = threads->list.count;
}

void pv_watches_release(struct pv_watches *watches)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&watches->by_pid, &position));)
        free_watch((struct pv_watch *)(uintptr_t)entry->value);
    pv_map_release(&watches->by_pid);
}
