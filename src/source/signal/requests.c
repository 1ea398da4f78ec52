#include "source/signal/requests.h"

#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A thread can lose its CPU within the handler, and an answer can wait for the next one. */
#define PATIENCE (200 * PV_MILLISECOND)

struct open_tick {
    int64_t time;
    bool is_active;
    bool has_own_signal; /* rather than one that merged with the last */
};

struct pv_signalled_thread {
    struct pv_thread *thread;
    PV_ARRAY(struct open_tick) ticks;
    bool has_answered, is_unheard; /* in this round */
    bool was_unheard;              /* in the last round in which it answered */
    bool is_pending;               /* its last signal, at the review */
    int64_t late_since; /* since when each round has found a signal taken but unanswered; or 0 */
};

static void deliver(struct pv_signal_requests *requests, struct pv_thread *thread,
                    struct open_tick tick, const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    static const struct pv_runtime_stack no_frames;
    struct pv_capture capture = pv_capture_begin(requests->target, thread, tick.time);
    capture.is_active = tick.is_active;
    capture.is_blocked = !tick.is_active;
    capture.stack = stack ?: &no_frames;
    capture.loss = loss;
    pv_capture_send(&requests->sink, &capture);
}

static void deliver_ticks(struct pv_signal_requests *requests,
                          struct pv_signalled_thread *signalled, size_t count,
                          const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    if (count == 0)
        return;
    struct open_tick *ticks = signalled->ticks.items;
    for (size_t i = 0; i < count; i++)
        deliver(requests, signalled->thread, ticks[i], stack, loss);
    signalled->ticks.count -= count;
    memmove(ticks, ticks + count, signalled->ticks.count * sizeof(*ticks));
}

static struct pv_signalled_thread *find(const struct pv_signal_requests *requests,
                                        const struct pv_thread *thread)
{
    return thread ? pv_map_pointer(&requests->by_tid, (uint64_t)thread->tid) : NULL;
}

void pv_signal_requests_ask(struct pv_signal_requests *requests, struct pv_thread *thread,
                            int64_t time)
{
    struct pv_signalled_thread *signalled = find(requests, thread);
    if (!signalled) {
        signalled = PV_NEW(struct pv_signalled_thread);
        signalled->thread = thread;
        PV_PUSH(&requests->signalleds, signalled);
        pv_map_set_pointer(&requests->by_tid, (uint64_t)thread->tid, signalled);
    }
    bool is_merged = signalled->ticks.count && signalled->is_pending;
    PV_PUSH(&signalled->ticks, (struct open_tick){time, pv_thread_is_runnable(thread), !is_merged});
    /* If it fails, the tick is lost like any other that is not answered. */
    syscall(SYS_tgkill, requests->target->process->pid, thread->tid, requests->signal);
}

void pv_signal_requests_pass_over(struct pv_signal_requests *requests, struct pv_thread *thread,
                                  int64_t time, enum pv_loss loss)
{
    struct open_tick tick = {.time = time, .is_active = pv_thread_is_runnable(thread)};
    deliver(requests, thread, tick, NULL, loss);
}

void pv_signal_requests_answer(struct pv_signal_requests *requests, const struct pv_thread *thread,
                               const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    struct pv_signalled_thread *signalled = find(requests, thread);
    if (!signalled || !signalled->ticks.count)
        return;
    size_t count = 1;
    while (count < signalled->ticks.count && !signalled->ticks.items[count].has_own_signal)
        count++;
    deliver_ticks(requests, signalled, count, stack, loss);
    signalled->has_answered = true;
}

/* Whether the thread will take the signal before it runs any code of its own. */
static bool is_pending(const struct pv_signal_requests *requests, const struct pv_thread *thread)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/status", thread->tid);
    PV_AUTO(pv_text) status = {0};
    uint64_t pending, blocked;
    return pv_procfs_read(requests->target->process->task_dir, path, PV_PROCFS_STATUS_LIMIT,
                          &status) &&
           pv_procfs_number(pv_procfs_cursor(&status), "SigPnd:", 16, &pending) &&
           pv_procfs_number(pv_procfs_cursor(&status), "SigBlk:", 16, &blocked) &&
           (pending & ~blocked) >> (requests->signal - 1) & 1;
}

/* Where the last signal among its first `count` ticks has its own. */
static size_t last_signal(const struct pv_signalled_thread *signalled, size_t count)
{
    while (count && !signalled->ticks.items[--count].has_own_signal)
        ;
    return count;
}

/* How many of its ticks had a signal that it has taken, or blocks. */
static size_t count_overdue(const struct pv_signalled_thread *signalled)
{
    return signalled->is_pending ? last_signal(signalled, signalled->ticks.count)
                                 : signalled->ticks.count;
}

void pv_signal_requests_review(struct pv_signal_requests *requests)
{
    PV_EACH (signalled, &requests->signalleds)
        (*signalled)->is_pending =
            (*signalled)->ticks.count && is_pending(requests, (*signalled)->thread);
}

const struct pv_thread *pv_signal_requests_find_unheard(struct pv_signal_requests *requests)
{
    struct pv_signalled_thread *found[2] = {0}; /* by `was_unheard` */
    size_t counts[2] = {0};
    PV_EACH (signalled, &requests->signalleds) {
        if ((*signalled)->has_answered || !count_overdue(*signalled))
            continue;
        found[(*signalled)->was_unheard] = *signalled;
        counts[(*signalled)->was_unheard]++;
    }
    bool is_habit = counts[true];
    if (counts[is_habit] != 1)
        return NULL;
    found[is_habit]->is_unheard = true;
    return found[is_habit]->thread;
}

void pv_signal_requests_settle(struct pv_signal_requests *requests, int64_t now)
{
    PV_EACH (item, &requests->signalleds) {
        struct pv_signalled_thread *signalled = *item;
        size_t overdue = count_overdue(signalled);
        signalled->late_since = overdue ? signalled->late_since ?: now : 0;
        if (overdue && now - signalled->late_since >= PATIENCE) {
            deliver_ticks(requests, signalled, overdue, NULL, PV_LOSS_UNREADABLE);
            signalled->late_since = 0;
        } else if (signalled->has_answered) {
            /* Answers keep their order, so only the last can still be on its way. */
            deliver_ticks(requests, signalled, last_signal(signalled, overdue), NULL,
                          PV_LOSS_UNREADABLE);
        }
        if (signalled->has_answered)
            signalled->was_unheard = signalled->is_unheard;
        signalled->has_answered = signalled->is_unheard = false;
    }
}

bool pv_signal_requests_is_waiting(const struct pv_signal_requests *requests)
{
    PV_EACH (signalled, &requests->signalleds)
        if ((*signalled)->ticks.count)
            return true;
    return false;
}

static void end_thread(struct pv_signal_requests *requests, struct pv_signalled_thread *signalled,
                       enum pv_loss loss)
{
    deliver_ticks(requests, signalled, signalled->ticks.count, NULL, loss);
    free(signalled->ticks.items);
    free(signalled);
}

void pv_signal_requests_sweep(struct pv_signal_requests *requests)
{
    for (size_t i = requests->signalleds.count; i-- > 0;) {
        struct pv_signalled_thread *signalled = requests->signalleds.items[i];
        if (!signalled->thread->is_gone)
            continue;
        pv_map_remove(&requests->by_tid, (uint64_t)signalled->thread->tid);
        end_thread(requests, signalled, PV_LOSS_THREAD_EXITED);
        PV_SWAP_REMOVE(&requests->signalleds, &requests->signalleds.items[i]);
    }
}

void pv_signal_requests_end(struct pv_signal_requests *requests, enum pv_loss loss)
{
    PV_EACH (signalled, &requests->signalleds)
        end_thread(requests, *signalled, loss);
    PV_ARRAY_RELEASE(&requests->signalleds);
    pv_map_release(&requests->by_tid);
}
