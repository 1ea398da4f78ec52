#include "engine/bpf/bpf.h"

#include "base/alloc.h"
#include "base/log.h"
#include "engine/bpf/early.h"
#include "engine/bpf/off_cpu.h"
#include "engine/bpf/timers.h"

enum {
    /* The timers interrupt every process on the machine, for some microseconds each time. */
    RATE_LIMIT = 20000,
};

/* A wake-up costs as much as dozens of samples, so they are collected in batches. */
#define PATIENCE (500 * PV_MILLISECOND)
#define LEAST_PATIENCE PV_MILLISECOND
/* For the recorder to find the process of an early sample. */
#define LONGEST_HOLD (400 * PV_MILLISECOND)
/* How long a process is still sampled once it has begun to exit. */
#define LONGEST_EXIT PV_SECOND

struct bpf {
    struct pv_engine engine;
    struct pv_engine_options options;
    struct pv_bpf_program *program;
    struct pv_bpf_timers timers;
    struct pv_intake intake;
    struct pv_off_cpu off_cpu;
    int64_t tick_time;             /* 0 before the first */
    int64_t pass_time, pass_began; /* of the current pass over the subjects, in a tick or between */
};

static void stop(struct pv_engine *engine)
{
    struct bpf *self = (struct bpf *)engine;
    pv_bpf_timers_release(&self->timers);
    pv_bpf_program_free_at(&self->program);
    pv_intake_release(&self->intake);
    pv_off_cpu_release(&self->off_cpu);
    free(self);
}

static struct pv_error *load(struct bpf *self)
{
    const struct pv_engine_options *options = &self->options;
    struct pv_bpf_settings settings = {
        .native = options->native,
        .kernel = options->kernel,
        .subprocesses = options->subprocesses,
        .follows_launchers = options->follows_launchers,
        .calls_rolls = options->sink.call_roll != NULL,
        .may_wake = self->engine.is_self_timed,
    };
    pv_bpf_timers_choose_periods(self->intake.slots.rate, settings.periods);
    PV_TRY(pv_bpf_program_load(settings, pv_intake_receive, &self->intake, &self->program));
    self->intake.watches.program = self->program;
    self->engine.wake_fd = pv_bpf_program_ring_fd(self->program);
    PV_TRY(pv_bpf_timers_open(&self->timers, settings.periods, pv_bpf_program_fd(self->program)));
    return options->native ? pv_loads_open(&self->intake.loads, &self->intake.watches.by_pid, -1)
                           : NULL;
}

static struct pv_error *start(const struct pv_engine_options *options, struct pv_engine **engine)
{
    if (options->rate > RATE_LIMIT)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "its timers would take too much of every CPU at %u Hz",
                                            options->rate),
                               "give a --rate of at most %d", RATE_LIMIT);
    struct bpf *self = PV_NEW(struct bpf);
    self->engine.kind = &pv_bpf_engine;
    self->engine.is_self_timed = options->interest == PV_INTEREST_ACTIVE;
    self->engine.patience = PATIENCE;
    self->options = *options;
    self->intake.sink = options->sink;
    self->intake.marks_exits = true;
    self->intake.slots.rate = PV_MAX(options->rate, 1U);
    pv_off_cpu_init(&self->off_cpu, options, &self->intake.slots);
    struct pv_error *error = load(self);
    if (error) {
        stop(&self->engine);
        return error;
    }
    if (options->kernel)
        pv_kernel_symbols_read_or_note(&self->intake.kernel_symbols);
    *engine = &self->engine;
    return NULL;
}

static void begin_tick(struct bpf *self, int64_t time)
{
    struct pv_intake *intake = &self->intake;
    if (!self->tick_time) {
        intake->slots.origin = time;
        pv_bpf_program_watch_execs(self->program);
        pv_bpf_timers_start(&self->timers);
    } else if (!self->engine.is_self_timed) {
        /* Ticks that were missed have no sleepers, so their running threads would weigh too much.
         */
        intake->gap_start = self->tick_time + pv_slots_period(&intake->slots);
        intake->gap_end = time;
    }
    self->tick_time = time;
    pv_intake_count_drops(intake);
}

static void begin_pass(struct bpf *self, int64_t time)
{
    /* The last pass has had its chance at what was held by then. */
    pv_early_expire(&self->intake, self->pass_began - LONGEST_HOLD);
    self->pass_time = time;
    self->pass_began = pv_clock_now();
    int64_t period = PV_MAX(pv_slots_period(&self->intake.slots), LEAST_PATIENCE);
    bool is_prompt = self->options.is_prompt && self->engine.is_self_timed;
    self->engine.patience = is_prompt ? PV_MIN(period, PATIENCE) : PATIENCE;
}

/* With many subjects, passes are not to follow each other without a break. */
static void return_within(struct bpf *self, int64_t gap)
{
    if (gap < self->engine.patience)
        self->engine.patience = PV_MAX(gap, 2 * (pv_clock_now() - self->pass_began));
}

/* The recorder looks for children below the threads that have run, and now and then below all. */
static void point_out_parents(struct pv_watch *watch)
{
    struct pv_threads *threads = &watch->subject->threads;
    pv_threads_update(threads);
    PV_EACH (thread, &threads->list)
        (*thread)->has_run = false;
    PV_EACH (parent, &watch->parents)
        pv_threads_adopt(threads, (pid_t)parent->tid, (pv_inner_tid){(int32_t)parent->inner_tid})
            ->has_run = true;
}

/* Does without polling, so that threads that sleep cost nothing. */
static void keep_threads(struct bpf *self, struct pv_watch *watch)
{
    /* The polls would hide from the next tick that a sleeper has run. */
    if (self->engine.is_self_timed)
        pv_watch_prune_threads(watch);
    if (self->options.subprocesses ||
        (self->options.follows_launchers && pv_subject_is_launcher(watch->subject)))
        point_out_parents(watch);
}

/* For a subject that turns out to have native frames, though they were not asked for. */
static void listen_for_loads(struct bpf *self)
{
    if (self->intake.loads.pids)
        return;
    PV_AUTO_PTR(pv_error)
    error = pv_loads_open(&self->intake.loads, &self->intake.watches.by_pid, -1);
    if (error)
        pv_log_note("a library that replaces another may lend it its names: %s; %s", error->message,
                    error->remedy);
}

/* The kernel can take longer to free a process's memory than the process ran. */
static void see_out(struct bpf *self, struct pv_watch *watch, int64_t time)
{
    watch->exiting_since = watch->exiting_since ?: time;
    PV_EACH (thread, &watch->subject->threads.list)
        if (!(*thread)->is_gone && (*thread)->stat.state == 'R' &&
            time - watch->exiting_since < LONGEST_EXIT)
            watch->subject->has_ended = false;
    pv_intake_drain(&self->intake);
}

static void visit(struct bpf *self, struct pv_subject *subject, int64_t time, bool reads_sleepers)
{
    struct pv_intake *intake = &self->intake;
    if (time != self->pass_time)
        begin_pass(self, time);
    struct pv_watch *watch = pv_watches_get(&intake->watches, subject);
    /* In this order, all samples of an image are in before what is known of it is dropped. */
    bool is_settled = subject->runtime && !pv_process_has_execed(subject->process);
    pv_intake_drain(intake);
    if (watch->has_lost_runtime) {
        watch->has_lost_runtime = is_settled = false;
        watch->has_outlived_runtime = watch->is_young = true;
        pv_subject_drop_runtime(subject);
        pv_watches_renew(&intake->watches, watch);
    }
    int64_t now = pv_clock_now();
    pv_early_hasten_search(intake, watch, now);
    bool needs_preparing = !is_settled || (subject->space && !subject->runtime_module);
    bool has_captures = !needs_preparing || pv_subject_prepare(subject, now);
    return_within(self, pv_early_settle(intake, watch, now));
    if (subject->space)
        listen_for_loads(self);
    if (has_captures && reads_sleepers) {
        /* Reading thousands of sleepers takes a while, and the timers are not to wait for that. */
        if (needs_preparing)
            pv_watches_renew(&intake->watches, watch);
        if (subject->space)
            pv_address_space_expire(subject->space);
        pv_off_cpu_tick(&self->off_cpu, subject, time);
    } else if (has_captures) {
        keep_threads(self, watch);
    }
    watch->parents.count = 0;
    /* A child's parent may have had its turn in this pass already. */
    if (intake->has_new_child)
        return_within(self, LEAST_PATIENCE);
    intake->has_new_child = false;
    if (subject->has_ended)
        see_out(self, watch, time);
    pv_watches_renew(&intake->watches, watch);
}

static void tick(struct pv_engine *engine, struct pv_subject *subject, int64_t time)
{
    struct bpf *self = (struct bpf *)engine;
    if (time != self->tick_time)
        begin_tick(self, time);
    visit(self, subject, time, !engine->is_self_timed);
}

static void tend(struct pv_engine *engine, struct pv_subject *subject, int64_t now)
{
    visit((struct bpf *)engine, subject, now, false);
}

static bool needs_attention(const struct pv_engine *engine)
{
    (void)engine;
    return false;
}

/* It never holds a thread. */
static void leave_as_it_is(struct pv_engine *engine)
{
    (void)engine;
}

static void finish(struct pv_engine *engine, int64_t end)
{
    struct bpf *self = (struct bpf *)engine;
    struct pv_intake *intake = &self->intake;
    pv_bpf_timers_release(&self->timers);
    intake->gap_start =
        engine->is_self_timed ? end : self->tick_time + pv_slots_period(&intake->slots);
    intake->gap_end = INT64_MAX;
    pv_intake_drain(intake);
    pv_early_expire(intake, INT64_MAX);
    pv_intake_count_drops(intake);
}

const struct pv_engine_kind pv_bpf_engine = {
    .name = "bpf",
    .start = start,
    .tick = tick,
    .tend = tend,
    .needs_attention = needs_attention,
    .attend = leave_as_it_is,
    .step_back = leave_as_it_is,
    .finish = finish,
    .stop = stop,
};
