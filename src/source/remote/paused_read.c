#include "source/remote/paused_read.h"

#include "base/log.h"
#include "target/ptrace/stopped.h"

/* For a dump, which has no earlier ticks to go by. */
#define WATCHING_TIME (150 * PV_MILLISECOND)
#define WATCHING_GAP (10 * PV_MILLISECOND)

static void announce(const struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_capture *capture = attempt->capture;
    if (reader->has_announced_pauses)
        return;
    reader->has_announced_pauses = true;
    const char *reason = "to read their locals, as their CPU could not be taken";
    if (attempt->wants_native)
        reason = capture->thread->activity == PV_ACTIVITY_ASLEEP
                     ? "to unwind their native frames as they sleep"
                     : "for their native frames, as perf events are not available";
    pv_log_note("threads of process %d may be paused %s. Rarely, a pause cuts a system call short; "
                "--nonblocking rules that out",
                capture->target->process->pid, reason);
}

/* A thread that is asked to stop while it has no CPU does so before it runs any more of its own
 * code. Otherwise it has a few microseconds in which to leave its call site for another. */
static enum pv_pause_risk assess(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_thread *thread = attempt->capture->thread;
    bool is_still = thread->activity == PV_ACTIVITY_READY;
    if (!is_still && attempt->attach_state != PV_ATTACH_OUTSIDE) {
        bool is_prompt = pv_preemptor_is_prompt(&reader->preemptor, thread->stat.cpu);
        is_still = pv_attempt_preempt(attempt) && pv_attempt_await_preemption(attempt);
        if (!is_still && is_prompt)
            return PV_PAUSE_RISK_HIGH;
    }
    enum pv_loss loss = is_still ? pv_attempt_walk(attempt) : pv_attempt_walk_running(attempt);
    enum pv_pause_risk risk = pv_loss_keeps_frames(loss)
                                  ? pv_pause_guard_assess(&reader->guard, attempt->capture)
                                  : PV_PAUSE_RISK_UNKNOWN;
    if (risk != PV_PAUSE_RISK_LOW)
        pv_preemption_release(&attempt->preemption);
    return risk;
}

static bool is_safe(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    int64_t deadline = attempt->reader->is_patient ? pv_clock_now() + WATCHING_TIME : 0;
    enum pv_pause_risk risk;
    while ((risk = assess(attempt)) == PV_PAUSE_RISK_UNKNOWN && pv_clock_now() < deadline) {
        nanosleep(&(struct timespec){.tv_nsec = WATCHING_GAP}, NULL);
        enum pv_activity activity = pv_thread_poll(&capture->target->threads, capture->thread);
        pv_attempt_locate(attempt);
        if (activity != PV_ACTIVITY_RUNNING && activity != PV_ACTIVITY_READY)
            return false;
    }
    return risk == PV_PAUSE_RISK_LOW;
}

static enum pv_loss read_stopped(struct pv_attempt *attempt, struct pv_pause *pause)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    /* It may have entered the runtime since, and its native frames would show that. */
    if (attempt->attach_state == PV_ATTACH_OUTSIDE)
        pv_attempt_locate(attempt);
    enum pv_loss loss = pv_attempt_walk(attempt);
    pv_address descriptor;
    bool has_native =
        attempt->wants_native &&
        pv_stopped_read_registers(capture->thread->tid, &capture->tracked->registers, &descriptor);
    if (has_native)
        pv_native_stack_copy(&reader->native, capture->target, capture->thread, descriptor);
    pv_pause_release(pause);
    reader->syscall = pause->syscall;
    reader->stack.awaited_gil = 0;
    return has_native ? pv_attempt_unwind(attempt, loss) : loss;
}

bool pv_paused_read(struct pv_attempt *attempt, enum pv_loss *loss)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_thread *thread = attempt->capture->thread;
    if (reader->pausing != PV_PAUSING_ALWAYS && !pv_pauser_holds(&reader->pauser, thread->tid)) {
        announce(attempt);
        /* A sleeper comes here only if its call is one that goes on unharmed. */
        if (thread->activity != PV_ACTIVITY_ASLEEP && !is_safe(attempt))
            return false;
    }
    PV_AUTO(pv_pause) pause = {0};
    pv_pause_begin(&pause, &reader->pauser, attempt->capture->target->process->pid, thread->tid);
    pv_preemption_release(&attempt->preemption);
    if (thread->activity == PV_ACTIVITY_RUNNING)
        pv_pause_await(&pause);
    if (pause.state == PV_PAUSE_NONE)
        return false;
    attempt->is_held = true;
    attempt->may_improve = false;
    attempt->is_deferred =
        pause.state == PV_PAUSE_PENDING && attempt->wants_native && attempt->may_defer;
    if (attempt->is_deferred) {
        pv_pause_defer(&pause);
        *loss = PV_LOSS_NONE;
    } else {
        *loss = pause.state == PV_PAUSE_STOPPED ? read_stopped(attempt, &pause)
                                                : pv_attempt_walk_twice(attempt);
    }
    return true;
}
