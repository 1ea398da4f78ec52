#include "source/cpu_time/pending_weight.h"

#include "base/clock.h"
#include "source/remote/remote.h"

/* A thread that works a tenth of the time is nearly always caught within this. */
#define PATIENCE (3 * PV_SECOND)

void pv_pending_weights_deliver_untracked(const struct pv_pending_weights *debts,
                                          struct pv_capture capture, uint64_t count)
{
    struct pv_thread thread = {.tid = capture.target->process->pid};
    memcpy(thread.stat.name, capture.target->process->name, sizeof(thread.stat.name));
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

static struct pv_pending_weight *find(const struct pv_pending_weights *debts,
                                      const struct pv_target *target, pid_t tid)
{
    PV_EACH (debt, &debts->list)
        if (debt->target == target && debt->tid == tid && debt->count)
            return debt;
    return NULL;
}

static void take_capture(void *context, const struct pv_capture *capture)
{
    struct pv_pending_weights *debts = context;
    /* The sink may not be given this one, so the next cannot refer to it. */
    capture->tracked->is_captured = false;
    if (capture->loss == PV_LOSS_THREAD_EXITED || capture->is_blocked || capture->target->image)
        return;
    struct pv_pending_weight *debt = find(debts, capture->target, capture->thread->tid);
    for (; debt && debt->count; debt->count--)
        debts->sink.deliver(debts->sink.context, capture);
}

struct pv_error *pv_pending_weights_start(struct pv_pending_weights *debts,
                                          struct pv_capture_sink sink)
{
    debts->sink = sink;
    struct pv_engine_options options = {
        .interest = PV_INTEREST_RUNNABLE,
        .pausing = PV_PAUSING_NEVER,
        .sink = {.deliver = take_capture, .context = debts},
    };
    return pv_remote_engine.start(&options, &debts->engine);
}

static void deliver_unread(const struct pv_pending_weights *debts, struct pv_target *target,
                           uint64_t count)
{
    struct pv_capture capture = {
        .target = target, .time = pv_clock_now(), .loss = PV_LOSS_RUNTIME_UNREAD};
    pv_pending_weights_deliver_untracked(debts, capture, count);
}

void pv_pending_weights_add(struct pv_pending_weights *debts, struct pv_target *target, pid_t tid,
                            uint64_t count)
{
    if (!tid) {
        deliver_unread(debts, target, count);
        return;
    }
    struct pv_pending_weight *debt = find(debts, target, tid);
    if (debt)
        *debt = (struct pv_pending_weight){target, tid, debt->count + count, debt->since, true};
    else
        PV_PUSH(&debts->list, (struct pv_pending_weight){target, tid, count, pv_clock_now(), true});
}

/* Native frames would mean waiting for each thread to get a CPU, and a busy host has hundreds that
 * wait. So the engine is not shown the target's space. */
static void read_target(struct pv_pending_weights *debts, struct pv_target *target, int64_t now)
{
    /* The engine would follow the exec, where the census is to replace the target. */
    if (pv_process_has_execed(target->process))
        return;
    struct pv_modules *modules = PV_TAKE(target->modules);
    struct pv_address_space *space = PV_TAKE(target->space);
    debts->engine->kind->tick(debts->engine, target, now);
    target->modules = modules;
    target->space = space;
}

static void settle(struct pv_pending_weights *debts, const struct pv_target *target,
                   int64_t older_than)
{
    size_t kept = 0;
    PV_EACH (debt, &debts->list) {
        if ((target && debt->target == target) || debt->since < older_than)
            deliver_unread(debts, debt->target, debt->count);
        else if (debt->count)
            debts->list.items[kept++] = *debt;
    }
    debts->list.count = kept;
}

void pv_pending_weights_pay(struct pv_pending_weights *debts, int64_t now, bool all)
{
    pv_map_clear(&debts->visited);
    PV_EACH (debt, &debts->list) {
        if ((all || debt->is_fresh) && debt->target->runtime &&
            (*pv_map_slot(&debts->visited, (uintptr_t)debt->target))++ == 0)
            read_target(debts, debt->target, now);
        debt->is_fresh = false;
    }
    settle(debts, NULL, now - PATIENCE);
}

void pv_pending_weights_write_off(struct pv_pending_weights *debts, const struct pv_target *target)
{
    settle(debts, target, target ? INT64_MIN : INT64_MAX);
}

void pv_pending_weights_release(struct pv_pending_weights *debts)
{
    if (debts->engine)
        debts->engine->kind->stop(debts->engine);
    PV_ARRAY_RELEASE(&debts->list);
    pv_map_release(&debts->visited);
}
