#include "recorder/stuck/stay.h"

#include "base/hash.h"
#include "base/log.h"
#include "recorder/stuck/pace.h"
#include "runtime/runtimes.h"
#include "sampler/descriptors.h"
#include "source/perf/write_event.h"

#define LONGEST_CLOSE_WATCH (2 * PV_SECOND)
/* A close watch would see too few of the wakes of a thread that sleeps for longer. */
#define LONGEST_NAP (125 * PV_MILLISECOND)

enum {
    WALK_ATTEMPTS = 2,
    DOUBT_SHARE = 10,
    /* A runnable thread must have had a CPU for this part of the limit, or it may only be starved.
     */
    RUNNING_PARTS = 10,
};

static struct pv_runtime *locate(struct pv_stay_context *context, struct pv_target *target,
                                 struct pv_thread *thread)
{
    struct pv_runtime_stack *stack = &context->stack;
    enum pv_attach_state state =
        pv_runtimes_locate(pv_target_track(target, thread)->in_runtimes, stack);
    if (state == PV_ATTACH_NO_RUNTIME)
        pv_target_drop_runtime(target, stack->thread->runtime);
    if (state != PV_ATTACH_ATTACHED && state != PV_ATTACH_DETACHED)
        return NULL;
    return stack->thread->runtime->kind->calls ? stack->thread->runtime : NULL;
}

static bool walk(struct pv_runtime *runtime, struct pv_runtime_stack *stack)
{
    const struct pv_runtime_walker *walker = runtime->kind->walker;
    return pv_loss_keeps_frames(walker->walk(stack->thread, PV_MOTION_STILL, stack)) &&
           stack->frames.count && walker->confirm(runtime, stack);
}

/* A walk that relied on stale knowledge of code corrects it. */
bool pv_stay_read_stack(struct pv_stay_context *context, struct pv_target *target,
                        struct pv_thread *thread)
{
    struct pv_runtime *runtime = locate(context, target, thread);
    for (int i = 0; runtime && i < WALK_ATTEMPTS; i++)
        if (walk(runtime, &context->stack))
            return true;
    return false;
}

static void count_from_now(struct pv_stay *stay, const struct pv_thread *thread)
{
    stay->since = pv_clock_now();
    stay->counters = thread->counters;
}

static void begin(struct pv_stay *stay, const struct pv_thread *thread, struct pv_stay next)
{
    pv_stay_release(stay);
    *stay = next;
    count_from_now(stay, thread);
}

/* A thread may have only two debug registers to spare. But as the last perf event is closed and
 * another opened, the kernel patches its scheduler, so one old event outlasts the first new one. */
static bool set_watchpoints(struct pv_stay *stay, const struct pv_thread *thread)
{
    PV_AUTO_PTR(pv_error) shortage = pv_descriptors_check_room(PV_NEED_OPTIONAL);
    struct pv_stay next = {PV_STAY_WATCHPOINTS, .call = stay->call};
    bool is_set = true;
    for (size_t i = 0; i < PV_CALL_WORDS; i++) {
        if (stay->evidence == PV_STAY_WATCHPOINTS)
            pv_close_at(&stay->events[i]);
        next.events[i] = shortage ? -1 : pv_write_event_open(thread->tid, stay->call.words[i]);
        is_set &= next.events[i] >= 0;
    }
    if (is_set)
        begin(stay, thread, next);
    else
        pv_stay_release(&next);
    return is_set;
}

static bool has_written(const struct pv_stay *stay)
{
    for (size_t i = 0; i < PV_CALL_WORDS; i++)
        if (pv_write_event_has_fired(stay->events[i]))
            return true;
    return false;
}

static bool compare_digest(struct pv_stay *stay, struct pv_stay_context *context,
                           struct pv_target *target, struct pv_thread *thread)
{
    if (!pv_stay_read_stack(context, target, thread)) {
        pv_stay_release(stay);
        return false;
    }
    struct pv_runtime *runtime = context->stack.thread->runtime;
    uint64_t digest = pv_hash_pair(runtime->kind->calls->digest(runtime), context->stack.turn);
    if (stay->evidence == PV_STAY_DIGEST && digest == stay->digest)
        return true;
    begin(stay, thread, (struct pv_stay){PV_STAY_DIGEST, .call = stay->call, .digest = digest});
    return false;
}

bool pv_stay_update(struct pv_stay *stay, struct pv_stay_context *context, struct pv_target *target,
                    struct pv_thread *thread)
{
    bool has_ended = pv_thread_poll(&target->threads, thread) == PV_ACTIVITY_ENDED;
    if (!thread->has_run && stay->evidence != PV_STAY_NO_CALL)
        return true;
    struct pv_runtime *runtime = has_ended ? NULL : locate(context, target, thread);
    struct pv_runtime_call call;
    if (!runtime || !runtime->kind->calls->find(context->stack.thread, &call)) {
        pv_stay_release(stay);
        return false;
    }
    if (call.identity != stay->call.identity) {
        begin(stay, thread, (struct pv_stay){PV_STAY_NOT_RUN, .call = call});
        return false;
    }
    if (stay->evidence == PV_STAY_WATCHPOINTS && !has_written(stay))
        return true;
    if (context->has_watchpoints && stay->evidence != PV_STAY_DIGEST &&
        set_watchpoints(stay, thread))
        return false;
    /* One that has returned from such a wait may be kept from the GIL, and wakes to ask for it. */
    if (thread->activity == PV_ACTIVITY_ASLEEP && !context->stack.awaited_gil &&
        runtime->kind->calls->is_own_wait(runtime, &call)) {
        begin(stay, thread, (struct pv_stay){PV_STAY_NOT_RUN, .call = call});
        return false;
    }
    return compare_digest(stay, context, target, thread);
}

static void tell_doubt(struct pv_stay_context *context, const struct pv_target *target)
{
    if (!context->has_told_doubt)
        pv_log_note(
            "cannot tell whether process %d is stuck or makes one call again and again: that "
            "takes perf events, or a second CPU that is not too busy",
            target->process->pid);
    context->has_told_doubt = true;
}

static bool watch_closely(struct pv_stay *stay, struct pv_stay_context *context,
                          struct pv_target *target, struct pv_thread *thread)
{
    int64_t start = pv_clock_now();
    struct pv_runtime *runtime = locate(context, target, thread);
    if (!runtime || start < stay->next_close_watch)
        return false;
    enum pv_close_watch result =
        pv_close_watch_run(&target->threads, thread, runtime, &stay->call,
                           PV_MIN(context->limit, LONGEST_CLOSE_WATCH), context->interrupt_fd);
    if (result == PV_CLOSE_WATCH_UNSURE)
        tell_doubt(context, target);
    int64_t share = result == PV_CLOSE_WATCH_MOVED ? PV_PACE_SHARE * (int64_t)context->process_count
                                                   : DOUBT_SHARE;
    stay->next_close_watch = start + (pv_clock_now() - start) * share;
    return result == PV_CLOSE_WATCH_STAYED && compare_digest(stay, context, target, thread);
}

bool pv_stay_confirm(struct pv_stay *stay, struct pv_stay_context *context,
                     struct pv_target *target, struct pv_thread *thread)
{
    /* A poll takes a thread for asleep until it has run, even if it was woken long ago. */
    struct pv_stat stat;
    if (!pv_thread_read_stat(&target->threads, thread, &stat))
        return false;
    bool is_asleep = stat.state != 'R';
    uint64_t runtime = thread->counters.runtime - stay->counters.runtime;
    if (!is_asleep && target->threads.has_schedstat &&
        runtime < (uint64_t)context->limit / RUNNING_PARTS)
        return false;
    if (stay->evidence == PV_STAY_WATCHPOINTS)
        return !has_written(stay);
    uint64_t wakes =
        pv_run_counters_turns(&thread->counters) - pv_run_counters_turns(&stay->counters);
    if (is_asleep && !wakes && pv_thread_is_surely_off_cpu(thread))
        return pv_thread_stayed_off_cpu(&target->threads, thread);
    bool naps = wakes >= (uint64_t)((pv_clock_now() - stay->since) / LONGEST_NAP);
    stay->is_inferred = stay->evidence == PV_STAY_DIGEST && (!is_asleep || naps) &&
                        watch_closely(stay, context, target, thread);
    if (stay->is_inferred)
        return true;
    count_from_now(stay, thread);
    return false;
}

void pv_stay_release(struct pv_stay *stay)
{
    for (size_t i = 0; stay->evidence == PV_STAY_WATCHPOINTS && i < PV_CALL_WORDS; i++)
        pv_close_at(&stay->events[i]);
    *stay = (struct pv_stay){0};
}
