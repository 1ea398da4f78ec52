#include "engine/inquiry.h"

#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A thread can lose its CPU within the handler, and an answer can wait for the next one. */
#define PATIENCE (200 * PV_MILLISECOND)

struct owed_tick {
    int64_t time;
    bool is_active;
    bool has_own_signal; /* rather than one that merged with the last */
};

struct pv_debtor {
    struct pv_thread *thread;
    PV_ARRAY(struct owed_tick) ticks;
    bool has_answered, is_unheard; /* in this round */
    bool was_unheard;              /* in the last round in which it answered */
    bool is_pending;               /* its last signal, at the review */
    int64_t late_since; /* since when each round has found a signal taken but unanswered; or 0 */
};

static bool is_active(const struct pv_thread *thread)
{
    return thread->activity == PV_ACTIVITY_RUNNING || thread->activity == PV_ACTIVITY_READY;
}

static void deliver(struct pv_inquiry *inquiry, struct pv_thread *thread, struct owed_tick tick,
                    const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    static const struct pv_runtime_stack no_frames;
    struct pv_capture capture = {
        .subject = inquiry->subject,
        .thread = thread,
        .tracked = pv_subject_track(inquiry->subject, thread),
        .time = tick.time,
        .is_active = tick.is_active,
        .is_blocked = !tick.is_active,
        .stack = stack ?: &no_frames,
        .loss = loss,
    };
    inquiry->sink.deliver(inquiry->sink.context, &capture);
}

static void pay(struct pv_inquiry *inquiry, struct pv_debtor *debtor, size_t count,
                const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    if (count == 0)
        return;
    struct owed_tick *ticks = debtor->ticks.items;
    for (size_t i = 0; i < count; i++)
        deliver(inquiry, debtor->thread, ticks[i], stack, loss);
    debtor->ticks.count -= count;
    memmove(ticks, ticks + count, debtor->ticks.count * sizeof(*ticks));
}

static struct pv_debtor *find(const struct pv_inquiry *inquiry, const struct pv_thread *thread)
{
    return thread ? pv_map_pointer(&inquiry->by_tid, (uint64_t)thread->tid) : NULL;
}

void pv_inquiry_ask(struct pv_inquiry *inquiry, struct pv_thread *thread, int64_t time)
{
    struct pv_debtor *debtor = find(inquiry, thread);
    if (!debtor) {
        debtor = PV_NEW(struct pv_debtor);
        debtor->thread = thread;
        PV_PUSH(&inquiry->debtors, debtor);
        pv_map_set_pointer(&inquiry->by_tid, (uint64_t)thread->tid, debtor);
    }
    bool is_merged = debtor->ticks.count && debtor->is_pending;
    PV_PUSH(&debtor->ticks, (struct owed_tick){time, is_active(thread), !is_merged});
    /* If it fails, the tick is lost like any other that is not answered. */
    syscall(SYS_tgkill, inquiry->subject->process->pid, thread->tid, inquiry->signal);
}

void pv_inquiry_pass_over(struct pv_inquiry *inquiry, struct pv_thread *thread, int64_t time,
                          enum pv_loss loss)
{
    struct owed_tick tick = {.time = time, .is_active = is_active(thread)};
    deliver(inquiry, thread, tick, NULL, loss);
}

void pv_inquiry_answer(struct pv_inquiry *inquiry, const struct pv_thread *thread,
                       const struct pv_runtime_stack *stack, enum pv_loss loss)
{
    struct pv_debtor *debtor = find(inquiry, thread);
    if (!debtor || !debtor->ticks.count)
        return;
    size_t count = 1;
    while (count < debtor->ticks.count && !debtor->ticks.items[count].has_own_signal)
        count++;
    pay(inquiry, debtor, count, stack, loss);
    debtor->has_answered = true;
}

/* Whether the thread will take the signal before it runs any code of its own. */
static bool is_pending(const struct pv_inquiry *inquiry, const struct pv_thread *thread)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/status", thread->tid);
    PV_AUTO(pv_text) status = {0};
    uint64_t pending, blocked;
    return pv_procfs_read(inquiry->subject->process->task_dir, path, PV_PROCFS_STATUS_LIMIT,
                          &status) &&
           pv_procfs_number(pv_procfs_cursor(&status), "SigPnd:", 16, &pending) &&
           pv_procfs_number(pv_procfs_cursor(&status), "SigBlk:", 16, &blocked) &&
           (pending & ~blocked) >> (inquiry->signal - 1) & 1;
}

/* Where the last signal among its first `count` ticks has its own. */
static size_t last_signal(const struct pv_debtor *debtor, size_t count)
{
    while (count && !debtor->ticks.items[--count].has_own_signal)
        ;
    return count;
}

/* How many of its ticks had a signal that it has taken, or blocks. */
static size_t count_overdue(const struct pv_debtor *debtor)
{
    return debtor->is_pending ? last_signal(debtor, debtor->ticks.count) : debtor->ticks.count;
}

void pv_inquiry_review(struct pv_inquiry *inquiry)
{
    PV_EACH (debtor, &inquiry->debtors)
        (*debtor)->is_pending = (*debtor)->ticks.count && is_pending(inquiry, (*debtor)->thread);
}

const struct pv_thread *pv_inquiry_find_unheard(struct pv_inquiry *inquiry)
{
    struct pv_debtor *found[2] = {0}; /* by `was_unheard` */
    size_t counts[2] = {0};
    PV_EACH (debtor, &inquiry->debtors) {
        if ((*debtor)->has_answered || !count_overdue(*debtor))
            continue;
        found[(*debtor)->was_unheard] = *debtor;
        counts[(*debtor)->was_unheard]++;
    }
    bool is_habit = counts[true];
    if (counts[is_habit] != 1)
        return NULL;
    found[is_habit]->is_unheard = true;
    return found[is_habit]->thread;
}

void pv_inquiry_settle(struct pv_inquiry *inquiry, int64_t now)
{
    PV_EACH (item, &inquiry->debtors) {
        struct pv_debtor *debtor = *item;
        size_t overdue = count_overdue(debtor);
        debtor->late_since = overdue ? debtor->late_since ?: now : 0;
        if (overdue && now - debtor->late_since >= PATIENCE) {
            pay(inquiry, debtor, overdue, NULL, PV_LOSS_UNREADABLE);
            debtor->late_since = 0;
        } else if (debtor->has_answered) {
            /* Answers keep their order, so only the last can still be on its way. */
            pay(inquiry, debtor, last_signal(debtor, overdue), NULL, PV_LOSS_UNREADABLE);
        }
        if (debtor->has_answered)
            debtor->was_unheard = debtor->is_unheard;
        debtor->has_answered = debtor->is_unheard = false;
    }
}

bool pv_inquiry_is_waiting(const struct pv_inquiry *inquiry)
{
    PV_EACH (debtor, &inquiry->debtors)
        if ((*debtor)->ticks.count)
            return true;
    return false;
}

static void write_off(struct pv_inquiry *inquiry, struct pv_debtor *debtor, enum pv_loss loss)
{
    pay(inquiry, debtor, debtor->ticks.count, NULL, loss);
    free(debtor->ticks.items);
    free(debtor);
}

void pv_inquiry_sweep(struct pv_inquiry *inquiry)
{
    for (size_t i = inquiry->debtors.count; i-- > 0;) {
        struct pv_debtor *debtor = inquiry->debtors.items[i];
        if (!debtor->thread->is_gone)
            continue;
        pv_map_remove(&inquiry->by_tid, (uint64_t)debtor->thread->tid);
        write_off(inquiry, debtor, PV_LOSS_THREAD_EXITED);
        PV_SWAP_REMOVE(&inquiry->debtors, &inquiry->debtors.items[i]);
    }
}

void pv_inquiry_end(struct pv_inquiry *inquiry, enum pv_loss loss)
{
    PV_EACH (debtor, &inquiry->debtors)
        write_off(inquiry, *debtor, loss);
    PV_ARRAY_RELEASE(&inquiry->debtors);
    pv_map_release(&inquiry->by_tid);
}
