#include "engine/survey/debts.h"

#include "base/clock.h"
#include "engine/remote/remote.h"

/* A thread that works a tenth of the time is nearly always caught within this. */
#define PATIENCE (3 * PV_SECOND)

void pv_debts_deliver_untracked(const struct pv_debts *debts, struct pv_capture capture,
                                uint64_t count)
{
    struct pv_thread thread = {.tid = capture.subject->process->pid};
    memcpy(thread.stat.name, capture.subject->process->name, sizeof(thread.stat.name));
    struct pv_tracked_thread tracked = {0};
    capture.thread = &thread;
    capture.tracked = &tracked;
    capture.is_active = true;
    capture.stack = &(struct pv_runtime_stack){0};
    for (uint64_t i = 0; i < count; i++)
        debts->sink.deliver(debts->sink.context, &capture);
    if (tracked.notes)
        tracked.free_notes(tracked.notes);
}

static struct pv_debt *find(const struct pv_debts *debts, const struct pv_subject *subject,
                            pid_t tid)
{
    PV_EACH (debt, &debts->list)
        if (debt->subject == subject && debt->tid == tid && debt->count)
            return debt;
    return NULL;
}

static void take_capture(void *context, const struct pv_capture *capture)
{
    struct pv_debts *debts = context;
    /* The sink may not be given this one, so the next cannot refer to it. */
    capture->tracked->is_captured = false;
    if (capture->loss == PV_LOSS_THREAD_EXITED || capture->is_blocked || capture->subject->image)
        return;
    struct pv_debt *debt = find(debts, capture->subject, capture->thread->tid);
    for (; debt && debt->count; debt->count--)
        debts->sink.deliver(debts->sink.context, capture);
}

struct pv_error *pv_debts_start(struct pv_debts *debts, struct pv_capture_sink sink)
{
    debts->sink = sink;
    struct pv_engine_options options = {
        .interest = PV_INTEREST_RUNNABLE,
        .pausing = PV_PAUSING_NEVER,
        .sink = {.deliver = take_capture, .context = debts},
    };
    return pv_remote_engine.start(&options, &debts->engine);
}

static void deliver_unread(const struct pv_debts *debts, struct pv_subject *subject, uint64_t count)
{
    struct pv_capture capture = {
        .subject = subject, .time = pv_clock_now(), .loss = PV_LOSS_RUNTIME_UNREAD};
    pv_debts_deliver_untracked(debts, capture, count);
}

void pv_debts_add(struct pv_debts *debts, struct pv_subject *subject, pid_t tid, uint64_t count)
{
    if (!tid) {
        deliver_unread(debts, subject, count);
        return;
    }
    struct pv_debt *debt = find(debts, subject, tid);
    if (debt)
        *debt = (struct pv_debt){subject, tid, debt->count + count, debt->since, true};
    else
        PV_PUSH(&debts->list, (struct pv_debt){subject, tid, count, pv_clock_now(), true});
}

/* Native frames would mean waiting for each thread to get a CPU, and a busy host has hundreds that
 * wait. So the engine is not shown the subject's space. */
static void read_subject(struct pv_debts *debts, struct pv_subject *subject, int64_t now)
{
    /* The engine would follow the exec, where the census is to replace the subject. */
    if (pv_process_has_execed(subject->process))
        return;
    struct pv_modules *modules = PV_TAKE(subject->modules);
    struct pv_address_space *space = PV_TAKE(subject->space);
    debts->engine->kind->tick(debts->engine, subject, now);
    subject->modules = modules;
    subject->space = space;
}

static void settle(struct pv_debts *debts, const struct pv_subject *subject, int64_t older_than)
{
    size_t kept = 0;
    PV_EACH (debt, &debts->list) {
        if ((subject && debt->subject == subject) || debt->since < older_than)
            deliver_unread(debts, debt->subject, debt->count);
        else if (debt->count)
            debts->list.items[kept++] = *debt;
    }
    debts->list.count = kept;
}

void pv_debts_pay(struct pv_debts *debts, int64_t now, bool all)
{
    pv_map_clear(&debts->visited);
    PV_EACH (debt, &debts->list) {
        if ((all || debt->is_fresh) && debt->subject->runtime &&
            (*pv_map_slot(&debts->visited, (uintptr_t)debt->subject))++ == 0)
            read_subject(debts, debt->subject, now);
        debt->is_fresh = false;
    }
    settle(debts, NULL, now - PATIENCE);
}

void pv_debts_write_off(struct pv_debts *debts, const struct pv_subject *subject)
{
    settle(debts, subject, subject ? INT64_MIN : INT64_MAX);
}

void pv_debts_release(struct pv_debts *debts)
{
    if (debts->engine)
        debts->engine->kind->stop(debts->engine);
    PV_ARRAY_RELEASE(&debts->list);
    pv_map_release(&debts->visited);
}
