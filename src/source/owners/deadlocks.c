#include "source/owners/deadlocks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "source/owners/waiter.h"

/* A thread that has just woken may have to wait some time slices for a CPU. */
#define GIL_PATIENCE (100 * PV_MILLISECOND)

/* `stuck` has waiters by their threads. */
static struct pv_waiter *next_of(const struct pv_map *stuck, const struct pv_waiter *waiter)
{
    return pv_map_pointer(stuck, (uintptr_t)waiter->owner.thread);
}

static bool still_wants_gil(struct pv_pass *pass, const struct pv_waiter *waiter)
{
    struct pv_thread_wait *wait = &waiter->state->wait, before = *wait;
    pass->patience_end = pv_clock_now() + GIL_PATIENCE;
    bool is_same = pv_waiter_read(pass, waiter, true) == PV_WAITER_FOUND && wait->gil == before.gil;
    *wait = before;
    pv_text_cut(&waiter->state->object, 0);
    return is_same;
}

static bool is_confirmed(struct pv_pass *pass, const struct pv_map *stuck,
                         const struct pv_waiter *first)
{
    const struct pv_waiter *member = first;
    do {
        if (member->state->wait.class == PV_WAIT_FOR_GIL &&
            (next_of(stuck, member)->state->wait.class == PV_WAIT_FOR_GIL ||
             !still_wants_gil(pass, member)))
            return false;
    } while ((member = next_of(stuck, member)) != first);
    do {
        const struct pv_thread_wait *wait = &member->state->wait;
        if (wait->class != PV_WAIT_FOR_GIL &&
            !pv_sleep_lasts(&member->target->threads, member->thread, &wait->sleep))
            return false;
    } while ((member = next_of(stuck, member)) != first);
    return true;
}

void pv_deadlocks_find(struct pv_pass *pass)
{
    PV_AUTO(pv_map) stuck = {0};
    PV_EACH (waiter, &pass->waiters)
        if (pv_waiter_is_stuck(waiter))
            pv_map_set_pointer(&stuck, (uintptr_t)waiter->thread, waiter);
    /* Each has one owner, so a path ends in a cycle if it meets itself. */
    PV_AUTO(pv_map) reached_from = {0};
    PV_EACH (start, &pass->waiters) {
        struct pv_waiter *waiter = pv_waiter_is_stuck(start) ? start : NULL;
        for (; waiter && !pv_map_find(&reached_from, (uintptr_t)waiter);
             waiter = next_of(&stuck, waiter))
            pv_map_set_pointer(&reached_from, (uintptr_t)waiter, start);
        if (!waiter || pv_map_pointer(&reached_from, (uintptr_t)waiter) != start ||
            !is_confirmed(pass, &stuck, waiter))
            continue;
        for (; !waiter->is_deadlocked; waiter = next_of(&stuck, waiter))
            waiter->is_deadlocked = true;
    }
}
