#include "source/bpf/bpf.h"

#include "base/alloc.h"
#include "base/log.h"
#include "source/bpf/early.h"
#include "source/bpf/off_cpu.h"
#include "source/bpf/timers.h"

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
    struct pv_bpf_receiver receiver;
    struct pv_off_cpu off_cpu;
    int64_t tick_time;             /* 0 before the first */
    int64_t pass_time, pass_began; /* of the current pass over the targets, in a tick or between */
};

static void stop(struct pv_engine *engine)
{
    struct bpf *self = (struct bpf *)engine;
    pv_bpf_timers_release(&self->timers);
    pv_bpf_program_free_at(&self->program);
    pv_bpf_receiver_release(&self->receiver);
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
        .takes_snapshots = options->sink.take_snapshot != NULL,
        .may_wake = self->engine.is_self_timed,
    };
    pv_bpf_timers_choose_periods(self->receiver.grid.rate, settings.periods);
    PV_TRY(pv_bpf_program_load(settings, pv_bpf_receive, &self->receiver, &self->program));
    self->receiver.process_map.program = self->program;
    self->engine.wake_fd = pv_bpf_program_ring_fd(self->program);
    PV_TRY(pv_bpf_timers_open(&self->timers, settings.periods, pv_bpf_program_fd(self->program)));
    return options->native
               ? pv_mmap_events_open(&self->receiver.mmaps, &self->receiver.process_map.by_pid, -1)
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
    self->receiver.sink = options->sink;
    self->receiver.marks_exits = true;
    self->receiver.grid.rate = PV_MAX(options->rate, 1U);
    pv_off_cpu_init(&self->off_cpu, options, &self->receiver.grid);
    struct pv_error *error = load(self);
    if (error) {
        stop(&self->engine);
        return error;
    }
    if (options->kernel)
        pv_kernel_symbols_read_or_note(&self->receiver.kernel_symbols);
    *engine = &self->engine;
    return NULL;
}

static void begin_tick(struct bpf *self, int64_t time)
{
    struct pv_bpf_receiver *receiver = &self->receiver;
    if (!self->tick_time) {
        receiver->grid.origin = time;
        pv_bpf_program_watch_execs(self->program);
        pv_bpf_timers_start(&self->timers);
    } else if (!self->engine.is_self_timed) {
        /* Ticks that were missed have no sleepers, so their running threads would weigh too much.
         */
        receiver->gap_start = self->tick_time + pv_tick_grid_period(&receiver->grid);
        receiver->gap_end = time;
    }
    self->tick_time = time;
    pv_bpf_receiver_count_drops(receiver);
}

static void begin_pass(struct bpf *self, int64_t time)
{
    /* The last pass has had its chance at what was held by then. */
    pv_early_expire(&self->receiver, self->pass_began - LONGEST_HOLD);
    self->pass_time = time;
    self->pass_began = pv_clock_now();
    int64_t period = PV_MAX(pv_tick_grid_period(&self->receiver.grid), LEAST_PATIENCE);
    bool is_prompt = self->options.is_prompt && self->engine.is_self_timed;
    self->engine.patience = is_prompt ? PV_MIN(period, PATIENCE) : PATIENCE;
}

/* With many targets, passes are not to follow each other without a break. */
static void return_within(struct bpf *self, int64_t gap)
{
    if (gap < self->engine.patience)
        self->engine.patience = PV_MAX(gap, 2 * (pv_clock_now() - self->pass_began));
}

/* The recorder looks for children below the threads that have run, and now and then below all. */
static void point_out_parents(struct pv_bpf_target *entry)
{
    struct pv_threads *threads = &entry->target->threads;
    pv_threads_update(threads);
    PV_EACH (thread, &threads->list)
        (*thread)->has_run = false;
    PV_EACH (parent, &entry->parents)
        pv_threads_adopt(threads, (pid_t)parent->tid, (pv_inner_tid){(int32_t)parent->inner_tid})
            ->has_run = true;
}

/* Does without polling, so that threads that sleep cost nothing. */
static void keep_threads(struct bpf *self, struct pv_bpf_target *entry)
{
    /* The polls would hide from the next tick that a sleeper has run. */
    if (self->engine.is_self_timed)
        pv_bpf_target_prune_threads(entry);
    if (self->options.subprocesses ||
        (self->options.follows_launchers && pv_target_is_launcher(entry->target)))
        point_out_parents(entry);
}

/* For a target that turns out to have native frames, though they were not asked for. */
static void listen_for_loads(struct bpf *self)
{
    if (self->receiver.mmaps.pids)
        return;
    PV_AUTO_PTR(pv_error)
    error = pv_mmap_events_open(&self->receiver.mmaps, &self->receiver.process_map.by_pid, -1);
    if (error)
        pv_log_note("a library that replaces another may lend it its names: %s; %s", error->message,
                    error->remedy);
}

/* The kernel can take longer to free a process's memory than the process ran. */
static void see_out(struct bpf *self, struct pv_bpf_target *entry, int64_t time)
{
    entry->exiting_since = entry->exiting_since ?: time;
    PV_EACH (thread, &entry->target->threads.list)
        if (!(*thread)->is_gone && (*thread)->stat.state == 'R' &&
            time - entry->exiting_since < LONGEST_EXIT)
            entry->target->has_ended = false;
    pv_bpf_receiver_drain(&self->receiver);
}

static void visit(struct bpf *self, struct pv_target *target, int64_t time, bool reads_sleepers)
{
    struct pv_bpf_receiver *receiver = &self->receiver;
    if (time != self->pass_time)
        begin_pass(self, time);
    struct pv_bpf_target *entry = pv_process_map_get(&receiver->process_map, target);
    /* In this order, all samples of an image are in before what is known of it is dropped. */
    bool is_settled = target->runtime && !pv_process_has_execed(target->process);
    pv_bpf_receiver_drain(receiver);
    if (entry->has_lost_runtime) {
        entry->has_lost_runtime = is_settled = false;
        entry->has_outlived_runtime = entry->is_young = true;
        pv_target_drop_runtime(target);
        pv_process_map_renew(&receiver->process_map, entry);
    }
    int64_t now = pv_clock_now();
    pv_early_hasten_search(receiver, entry, now);
    bool needs_preparing = !is_settled || (target->space && !target->runtime_module);
    bool has_captures = !needs_preparing || pv_target_prepare(target, now);
    return_within(self, pv_early_settle(receiver, entry, now));
    if (target->space)
        listen_for_loads(self);
    if (has_captures && reads_sleepers) {
        /* Reading thousands of sleepers takes a while, and the timers are not to wait for that. */
        if (needs_preparing)
            pv_process_map_renew(&receiver->process_map, entry);
        if (target->space)
            pv_address_space_expire(target->space);
        pv_off_cpu_tick(&self->off_cpu, target, time);
    } else if (has_captures) {
        keep_threads(self, entry);
    }
    entry->parents.count = 0;
    /* A child's parent may have had its turn in this pass already. */
    if (receiver->has_new_child)
        return_within(self, LEAST_PATIENCE);
    receiver->has_new_child = false;
    if (target->has_ended)
        see_out(self, entry, time);
    pv_process_map_renew(&receiver->process_map, entry);
}

static void tick(struct pv_engine *engine, struct pv_target *target, int64_t time)
{
    struct bpf *self = (struct bpf *)engine;
    if (time != self->tick_time)
        begin_tick(self, time);
    visit(self, target, time, !engine->is_self_timed);
}

static void tend(struct pv_engine *engine, struct pv_target *target, int64_t now)
{
    visit((struct bpf *)engine, target, now, false);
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
    struct pv_bpf_receiver *receiver = &self->receiver;
    pv_bpf_timers_release(&self->timers);
    receiver->gap_start =
        engine->is_self_timed ? end : self->tick_time + pv_tick_grid_period(&receiver->grid);
    receiver->gap_end = INT64_MAX;
    pv_bpf_receiver_drain(receiver);
    pv_early_expire(receiver, INT64_MAX);
    pv_bpf_receiver_count_drops(receiver);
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
