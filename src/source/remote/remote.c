#include "source/remote/remote.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "host/loadavg.h"
#include "source/remote/on_cpu.h"
#include "source/remote/reader.h"
#include "source/remote/thread_snapshot.h"

/* A thread that waits for a CPU gives its registers as soon as it gets one, which on a loaded
 * machine can take several time slices. After this long it is sampled without its native frames. */
#define LANDING_PATIENCE (50 * PV_MILLISECOND)
/* A thread that cannot be preempted at once loses its CPU within two scheduler ticks or so. */
#define PREEMPTION_GRACE (8 * PV_MILLISECOND)
/* A context capture is not worth the next tick, but gets this long at any rate. */
#define CONTEXT_PATIENCE (2 * PV_MILLISECOND)

/* Memory is read by pid. If pitviper was held up for this long within a tick, the pid may have
 * come to be another process's. */
#define SUSPICIOUS_DELAY (5 * PV_MILLISECOND)

enum {
    /* With fewer threads, polling them all is no dearer than finding out that there is no need. */
    MANY_THREADS = 12,
    /* On a target's CPU, all of pitviper's time is the target's loss. It moves on after this many
     * samples there. */
    DISPLACEMENT_LIMIT = 8,
    WOKEN_CHECKS = 3, /* in a tick, of the threads that have not run lately */
};

struct remote {
    struct pv_source source;
    struct pv_source_options options;
    struct pv_thread_reader reader;
    struct pv_on_cpu on_cpu;
    PV_ARRAY(struct pv_capture) deferred; /* until their threads have stopped */
    PV_ARRAY(struct pv_thread *) sleepers;
    struct pv_thread_snapshotter snapshot;
    int load;
    unsigned displacements;
    int64_t tick_began;
    uint64_t ticks;
};

static void deliver(struct remote *self, struct pv_capture *capture)
{
    if (self->options.sink.needs.thread_snapshots)
        pv_thread_snapshotter_note(&self->snapshot, capture);
    pv_capture_send(&self->options.sink, capture);
}

static void deliver_missed(struct remote *self, const struct pv_capture *latest)
{
    struct pv_capture capture = *latest;
    capture.is_approximate = true;
    while (pv_on_cpu_take_missed(&self->on_cpu, capture.tracked, &capture.time))
        self->options.sink.deliver(self->options.sink.context, &capture);
}

/* False if it has to wait for its thread to stop. */
static bool complete(struct remote *self, struct pv_capture *capture, bool may_defer)
{
    enum pv_read_outcome reading = pv_thread_reader_read(&self->reader, capture, may_defer);
    if (reading == PV_READ_DONE) {
        if (pv_clock_now() - self->tick_began > SUSPICIOUS_DELAY &&
            !pv_thread_exists(&capture->target->threads, capture->thread)) {
            capture->loss = PV_LOSS_THREAD_EXITED;
            self->reader.stack.frames.count = 0;
        }
        /* What could not be read is tried again, even if the thread sleeps on. */
        capture->tracked->is_captured = !pv_capture_is_context(capture) && self->reader.was_still &&
                                        pv_loss_keeps_frames(capture->loss);
        deliver(self, capture);
        if (capture->was_on_cpu && !capture->is_blocked && capture->loss == PV_LOSS_NONE)
            deliver_missed(self, capture);
    }
    return reading != PV_READ_DEFERRED;
}

static void complete_deferred(struct remote *self, bool is_last_chance)
{
    size_t kept = 0;
    PV_EACH (capture, &self->deferred) {
        bool is_due = is_last_chance ||
                      pv_pause_has_stopped(capture->target->process->pid, capture->thread->tid);
        if (!is_due || !complete(self, capture, !is_last_chance))
            self->deferred.items[kept++] = *capture;
    }
    self->deferred.count = kept;
}

static bool is_wanted(struct remote *self, struct pv_capture *capture)
{
    if (self->options.is_dump)
        return true;
    if (self->options.interest == PV_INTEREST_RUNNABLE)
        return capture->is_active;
    enum pv_on_cpu_result result = pv_on_cpu_check(&self->on_cpu, capture);
    capture->was_on_cpu = result == PV_ON_CPU_YES;
    capture->is_ready = capture->is_active && !capture->was_on_cpu;
    self->displacements +=
        result == PV_ON_CPU_MISSED || (capture->was_on_cpu && capture->thread->is_displaced);
    return capture->was_on_cpu ||
           (result == PV_ON_CPU_NO && self->options.interest != PV_INTEREST_ACTIVE);
}

/* That costs three times what a poll does, so threads that have slept for long take turns. */
static void check_woken(struct remote *self, struct pv_target *target, struct pv_thread *thread)
{
    if (self->options.interest != PV_INTEREST_ALL || thread->has_run ||
        thread->activity != PV_ACTIVITY_ASLEEP)
        return;
    const struct pv_tracked_thread *tracked = pv_target_track(target, thread);
    if (pv_on_cpu_ran_lately(&self->on_cpu, thread) ||
        (self->ticks + tracked->id) % (target->threads.list.count / WOKEN_CHECKS + 1) == 0)
        pv_thread_check_woken(&target->threads, thread);
}

static void capture_thread(struct remote *self, struct pv_target *target, struct pv_thread *thread,
                           int64_t time)
{
    if (pv_thread_poll(&target->threads, thread) == PV_ACTIVITY_ENDED)
        return;
    if (thread->stat.state == 't' && pv_pauser_holds(&self->reader.pauser, thread->tid))
        thread->activity = PV_ACTIVITY_RUNNING;
    check_woken(self, target, thread);
    struct pv_capture capture = pv_capture_begin(target, thread, time);
    if (thread->has_run) {
        capture.tracked->is_captured = false;
        pv_thread_snapshotter_forget(capture.tracked);
        capture.tracked->call.pc = 0;
    }
    if (!is_wanted(self, &capture))
        return;
    if (capture.tracked->is_captured)
        deliver(self, &capture);
    else if (!complete(self, &capture, true))
        PV_PUSH(&self->deferred, capture);
}

static void visit_thread(struct remote *self, struct pv_target *target, struct pv_thread *thread,
                         int64_t time)
{
    if (pv_target_interpreter(target) || (target->shows_native && !self->reader.skips_native))
        capture_thread(self, target, thread, time);
    complete_deferred(self, false);
    pv_pauser_detach_stopped(&self->reader.pauser);
}

static void await_deferred(struct remote *self)
{
    if (self->deferred.count) {
        int64_t deadline = pv_clock_now() + LANDING_PATIENCE;
        while (self->deferred.count)
            complete_deferred(self, !pv_pause_await_any_stop(deadline));
    }
    pv_pauser_abandon(&self->reader.pauser);
}

/* If nothing on the machine is runnable but pitviper and the threads known to be, no sleeper has
 * woken, and where only active threads matter none has to be polled. One that works in short bursts
 * is polled all the same, or it would have to be running at two moments to get a sample. */
static void capture_known(struct remote *self, struct pv_target *target, int64_t time)
{
    const struct pv_threads *threads = &target->threads;
    enum pv_interest interest = self->options.interest;
    bool may_skip = (interest == PV_INTEREST_ACTIVE || interest == PV_INTEREST_RUNNABLE) &&
                    threads->list.count >= MANY_THREADS && !threads->has_changed;
    unsigned runnable = may_skip ? pv_loadavg_runnable(self->load) : 0;
    unsigned accounted_for = 1;
    self->sleepers.count = 0;
    PV_EACH (thread, &threads->list) {
        if (may_skip && (*thread)->activity == PV_ACTIVITY_ASLEEP &&
            !pv_on_cpu_ran_lately(&self->on_cpu, *thread)) {
            (*thread)->has_run = false;
            PV_PUSH(&self->sleepers, *thread);
        } else {
            visit_thread(self, target, *thread, time);
            accounted_for += pv_thread_is_runnable(*thread);
        }
    }
    if (runnable != accounted_for || self->snapshot.workers.count || self->deferred.count)
        PV_EACH (thread, &self->sleepers)
            visit_thread(self, target, *thread, time);
    await_deferred(self);
}

static void capture_new(struct remote *self, struct pv_target *target, int64_t time)
{
    for (size_t i = pv_threads_update(&target->threads); i < target->threads.list.count; i++)
        visit_thread(self, target, target->threads.list.items[i], time);
    await_deferred(self);
}

static void take_snapshot(struct remote *self, struct pv_target *target, int64_t time)
{
    int64_t period = PV_SECOND / PV_MAX(self->options.rate, 1U);
    self->reader.deadline =
        pv_clock_now() + PV_MIN(PV_MAX(period, CONTEXT_PATIENCE), LANDING_PATIENCE);
    pv_thread_snapshotter_plan(&self->snapshot, target, time);
    for (struct pv_context_request request;
         pv_thread_snapshotter_next(&self->snapshot, &request);) {
        struct pv_capture capture = pv_capture_begin(target, request.thread, time);
        capture.skips_unwinding = request.skips_unwinding;
        capture.kind = PV_CAPTURE_CONTEXT;
        if (pv_target_interpreter(target))
            complete(self, &capture, true);
    }
    pv_thread_snapshotter_send(&self->snapshot, target, time, &self->options.sink);
}

void pv_remote_source_read(struct pv_source *source, struct pv_target *target, int64_t time)
{
    struct remote *self = (struct remote *)source;
    self->tick_began = pv_clock_now();
    self->reader.deadline = self->tick_began + LANDING_PATIENCE;

    /* Known threads go first: their polls show whether any has made way for a new one. */
    capture_known(self, target, time);
    pv_thread_snapshotter_drop_gone(&self->snapshot);
    capture_new(self, target, time);
    if (self->snapshot.workers.count)
        take_snapshot(self, target, time);
    pv_target_review(target);

    if (self->displacements >= DISPLACEMENT_LIMIT) {
        self->displacements = 0;
        pv_loadavg_leave_cpu(self->load);
    }
    source->wants_sigchld = self->reader.pauser.stragglers.list.count != 0;
}

static void begin(struct pv_source *source, const struct pv_step *step)
{
    struct remote *self = (struct remote *)source;
    self->ticks++;
    pv_on_cpu_begin_tick(&self->on_cpu, step->due);
    self->reader.grace_end = pv_clock_now() + PREEMPTION_GRACE;
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    if (step->is_tick && !target->is_self_sampled && pv_target_prepare(target, step->time))
        pv_remote_source_read(source, target, step->time);
}

static void take_sigchld(struct pv_source *source)
{
    struct pv_pauser *pauser = &((struct remote *)source)->reader.pauser;
    pv_pauser_detach_stopped(pauser);
    source->wants_sigchld = pauser->stragglers.list.count != 0;
}

static void before_suspend(struct pv_source *source)
{
    pv_pauser_drain(&((struct remote *)source)->reader.pauser);
}

static void finish(struct pv_source *source, int64_t end)
{
    (void)end;
    struct remote *self = (struct remote *)source;
    before_suspend(source);
    self->options.sink.lose(self->options.sink.context, PV_LOSS_THROTTLED, self->on_cpu.missed);
}

static void free_source(struct pv_source *source)
{
    struct remote *self = (struct remote *)source;
    pv_thread_reader_release(&self->reader);
    pv_on_cpu_release(&self->on_cpu);
    PV_ARRAY_RELEASE(&self->deferred);
    PV_ARRAY_RELEASE(&self->sleepers);
    pv_thread_snapshotter_release(&self->snapshot);
    pv_close_at(&self->load);
    free(self);
}

struct pv_source *pv_remote_source_new(const struct pv_source_options *options)
{
    static const struct pv_source_kind kind = {"remote",
                                               .begin = begin,
                                               .visit = visit,
                                               .take_sigchld = take_sigchld,
                                               .before_suspend = before_suspend,
                                               .finish = finish,
                                               .free = free_source};
    struct remote *self = PV_NEW(struct remote);
    self->source = pv_source_of_kind(&kind);
    self->source.has_kernel_frames = options->kernel;
    self->options = *options;
    self->load = pv_loadavg_open();
    pv_on_cpu_init(&self->on_cpu, options->rate);
    self->reader = (struct pv_thread_reader){
        .pausing = options->pausing,
        .only_if_attached = options->interest == PV_INTEREST_ATTACHED,
        .is_patient = options->is_dump,
        .skips_native = options->interest == PV_INTEREST_RUNNABLE,
        .wants_kernel = options->kernel,
        .wants_pc = !options->is_dump && options->interest != PV_INTEREST_RUNNABLE,
        .wants_labels = options->sink.needs.labels,
        .locals.value_size = options->value_size,
    };
    return &self->source;
}
