#include "source/owners/full_pipes.h"

#include "source/owners/process_owner.h"
#include "source/owners/waiter.h"

enum {
    WRITER_LIMIT = 64 /* each takes a pass over all waiters, and a search */
};

/* The waiters behind each thread, as linked lists. Each value is 1 + an index. */
struct queues {
    struct pv_map first; /* by the thread */
    struct pv_map next;  /* by the waiter's value */
};

static void queues_release(struct queues *queues)
{
    pv_map_release(&queues->first);
    pv_map_release(&queues->next);
}

static uint64_t follow(const struct pv_map *links, uint64_t key)
{
    const uint64_t *value = pv_map_find(links, key);
    return value ? *value : 0;
}

/* Lists the processes that have no thread but the writer and those that sleep behind it. The writer
 * has no owner and each other has one, so none is met twice. */
static void list_held_up(const struct pv_pass *pass, const struct queues *queues,
                         const struct pv_waiter *writer, struct pv_map *pids)
{
    PV_AUTO(pv_map) counts = {0};
    PV_AUTO_ARRAY PV_ARRAY(const struct pv_waiter *) left = {0};
    PV_PUSH(&left, writer);
    while (left.count) {
        const struct pv_waiter *waiter = left.items[--left.count];
        const struct pv_target *target = waiter->target;
        if (!pv_sleep_lasts(&target->threads, waiter->thread, &waiter->state->wait.sleep))
            continue;
        if (++*pv_map_slot(&counts, target->id) == target->threads.list.count)
            pv_map_slot(pids, (uint64_t)target->process->pid);
        for (uint64_t i = follow(&queues->first, (uintptr_t)waiter->thread); i;
             i = follow(&queues->next, i))
            PV_PUSH(&left, &pass->waiters.items[i - 1]);
    }
}

static bool lacks_reader(const struct pv_waiter *waiter)
{
    const struct pv_thread_wait *wait = &waiter->state->wait;
    return wait->class == PV_WAIT_FOR_PIPE && wait->request.kind == PV_REQUEST_WRITE &&
           !waiter->owner.pid;
}

void pv_full_pipes_find_readers(struct pv_pass *pass)
{
    PV_AUTO(queues) queues = {0};
    for (size_t i = 0; i < pass->waiters.count; i++) {
        const struct pv_waiter *waiter = &pass->waiters.items[i];
        if (!pv_waiter_is_stuck(waiter))
            continue;
        uint64_t *first = pv_map_slot(&queues.first, (uintptr_t)waiter->owner.thread);
        *pv_map_slot(&queues.next, i + 1) = *first;
        *first = i + 1;
    }
    size_t writers = 0;
    PV_EACH (waiter, &pass->waiters) {
        if (!lacks_reader(waiter) || writers++ >= WRITER_LIMIT)
            continue;
        PV_AUTO(pv_map) held_up = {0};
        list_held_up(pass, &queues, waiter, &held_up);
        /* If the parent is held up too, nobody can read, and it closes the cycle. */
        pv_map_remove(&held_up, (uint64_t)waiter->thread->stat.parent);
        if (held_up.count)
            waiter->owner = pv_process_owner_find_other(pass, waiter, &held_up);
    }
}
