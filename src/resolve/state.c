#include "resolve/state.h"

#include "base/alloc.h"

static void *find_or_add(struct pv_map *table, uint64_t id, size_t size)
{
    void *state = pv_map_pointer(table, id);
    if (!state)
        pv_map_set_pointer(table, id, state = pv_alloc(1, size));
    return state;
}

struct pv_process_state *pv_state_of_process(struct pv_states_by_id *states,
                                             const struct pv_target *target)
{
    return find_or_add(&states->processes, target->id, sizeof(struct pv_process_state));
}

struct pv_thread_state *pv_state_of_thread(struct pv_states_by_id *states,
                                           const struct pv_tracked_thread *tracked)
{
    return find_or_add(&states->threads, tracked->id, sizeof(struct pv_thread_state));
}

struct pv_thread_state *pv_state_find_thread(const struct pv_states_by_id *states,
                                             const struct pv_thread *thread)
{
    const struct pv_tracked_thread *tracked = thread->attachment;
    return tracked ? pv_map_pointer(&states->threads, tracked->id) : NULL;
}

static void free_process(void *state)
{
    struct pv_process_state *process = state;
    if (!process)
        return;
    pv_text_release(&process->tags.texts);
    PV_ARRAY_RELEASE(&process->tasks.groups);
    free(process);
}

static void drop_stacks(struct pv_thread_state *thread)
{
    pv_unresolved_drop(thread->last.stack.unresolved);
    pv_unresolved_drop(thread->last_wait.stack.unresolved);
    pv_unresolved_drop(thread->ownership.held.waiting.unresolved);
}

static void free_thread(void *state)
{
    struct pv_thread_state *thread = state;
    if (!thread)
        return;
    drop_stacks(thread);
    free(thread);
}

void pv_state_drop_process(struct pv_states_by_id *states, uint64_t id)
{
    free_process(pv_map_pointer(&states->processes, id));
    pv_map_remove(&states->processes, id);
}

void pv_state_drop_thread(struct pv_states_by_id *states, uint64_t id)
{
    free_thread(pv_map_pointer(&states->threads, id));
    pv_map_remove(&states->threads, id);
}

static void for_each(const struct pv_map *table, void (*visit)(void *state))
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(table, &position));)
        visit((void *)(uintptr_t)entry->value);
}

static void reset_process(void *state)
{
    struct pv_process_state *process = state;
    PV_ARRAY_RELEASE(&process->tasks.groups);
    *process = (struct pv_process_state){.tags = process->tags};
}

static void reset_thread(void *state)
{
    struct pv_thread_state *thread = state;
    drop_stacks(thread);
    *thread = (struct pv_thread_state){.charging = thread->charging};
}

void pv_state_leave_profile(struct pv_states_by_id *states)
{
    for_each(&states->processes, reset_process);
    for_each(&states->threads, reset_thread);
}

void pv_state_release(struct pv_states_by_id *states)
{
    for_each(&states->processes, free_process);
    for_each(&states->threads, free_thread);
    pv_map_release(&states->processes);
    pv_map_release(&states->threads);
}
