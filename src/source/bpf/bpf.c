#include "source/bpf/bpf.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "source/bpf/early.h"
#include "source/bpf/interrupters.h"
#include "source/bpf/off_cpu.h"
#include "source/bpf/ongoing.h"
#include "source/bpf/timers.h"

enum {
    /* The timers interrupt every process on the machine, for some microseconds each time. */
    RATE_LIMIT = 20000,
};

/* A wake-up costs as much as dozens of samples, so they are collected in batches. */
#define PATIENCE (500 * PV_MILLISECOND)
#define HOST_PATIENCE PV_SECOND
#define LEAST_PATIENCE PV_MILLISECOND

/* For the scope to find the process of an early sample. */
#define LONGEST_HOLD (400 * PV_MILLISECOND)

/* How long a process is still sampled once it has begun to exit. */
#define LONGEST_EXIT PV_SECOND

/* In the host's scope a new program may soon be gone, and with it the way to its libraries. And a
 * process that is not wanted may be moved into the cgroup that is. */
#define URGENT_TIME (2 * PV_SECOND)
#define IGNORING_TIME (2 * PV_SECOND)
/* A process whose generated code has changed before a sample was unwound will do so again. */
#define UNSETTLED_TIME (20 * PV_SECOND)

struct bpf {
    struct pv_source source;
    struct pv_source_options options;
    struct pv_bpf_program *program;
    struct pv_bpf_timers timers;
    struct pv_bpf_receiver receiver;
    bool watches_scheduler; /* or else, unless it is self-timed, it polls */
    struct pv_interrupters interrupters;
    struct pv_ongoing ongoing;
    struct pv_off_cpu off_cpu;
    int epoll;         /* in the host's scope */
    int64_t tick_time; /* 0 before the first */
    int64_t step_began;
};

static bool follows_children(const struct bpf *self)
{
    return self->options.subprocesses || self->options.follows_launchers;
}

static void start(struct pv_source *source, int64_t origin)
{
    struct bpf *self = (struct bpf *)source;
    self->receiver.grid.origin = origin;
    pv_process_map_watch(&self->receiver.process_map, origin);
    if (!pv_bpf_program_attach(self->program, PV_BPF_ON_EXEC))
        pv_log_detail("a new program is found only at its first sample, as the tracepoint "
                      "sched_process_exec cannot be used: %s",
                      strerror(errno));
    pv_bpf_timers_start(&self->timers);
}

/* With many targets, steps are not to follow each other without a break. */
static void return_within(struct bpf *self, int64_t gap)
{
    if (gap < self->source.deadline - self->step_began)
        self->source.deadline =
            self->step_began + PV_MAX(gap, 2 * (pv_clock_now() - self->step_began));
}

static void begin(struct pv_source *source, const struct pv_step *step)
{
    struct bpf *self = (struct bpf *)source;
    struct pv_bpf_receiver *receiver = &self->receiver;
    int64_t period = pv_tick_grid_period(&receiver->grid);
    /* No sleeper was read in a tick that was missed, so the timers' samples of it are dropped too.
     */
    if (step->is_tick && self->tick_time && !source->is_self_timed) {
        receiver->gap_start = self->tick_time + period;
        receiver->gap_end = step->time;
    }
    if (step->is_tick) {
        self->tick_time = step->time;
        pv_bpf_receiver_count_drops(receiver);
    }
    /* The last step has had its chance at what was held by then. */
    pv_early_expire(receiver, self->step_began - LONGEST_HOLD);

    self->step_began = pv_clock_now();
    source->deadline = self->step_began + (receiver->discovery.admit ? HOST_PATIENCE : PATIENCE);
    if (receiver->discovery.admit)
        pv_bpf_receiver_drain(receiver);
    if (self->watches_scheduler)
        pv_ongoing_begin(&self->ongoing, self->step_began);
}

static void drop_lost_runtimes(struct pv_bpf_target *entry)
{
    struct pv_target *target = entry->target;
    for (size_t i = target->runtimes.count; i-- > 0;)
        if (entry->lost_runtimes >> i & 1)
            pv_target_drop_runtime(target, target->runtimes.items[i]);
    entry->lost_runtimes = 0;
}

/* In the host's scope, for a target that has had a sample in this step. */
static void visit_sampled(struct bpf *self, struct pv_bpf_target *entry)
{
    struct pv_target *target = entry->target;
    drop_lost_runtimes(entry);
    /* Threads are polled only to prune them, which is not worth a descriptor. */
    target->threads.kept_fd_limit = 0;
    pv_bpf_target_prune_threads(entry);
    entry->policy = (struct pv_bpf_policy){0};
    if (target->access == PV_TARGET_UNWANTED)
        entry->policy.ignored_until = (__u64)target->sampled_at + IGNORING_TIME;
    else if (target->access == PV_TARGET_READABLE)
        entry->policy.urgent_until = (__u64)PV_MAX(target->image_seen_at + URGENT_TIME,
                                                   entry->unconfirmed_at + UNSETTLED_TIME);
    pv_process_map_renew(&self->receiver.process_map, entry);
}

/* The scope looks for children below the threads that have run, and now and then below all. */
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
    /* Pruning polls the threads, after which the next tick could not tell that a sleeper has run.
     */
    if (self->source.is_self_timed)
        pv_bpf_target_prune_threads(entry);
    if (self->options.subprocesses ||
        (self->options.follows_launchers && pv_target_is_launcher(entry->target)))
        point_out_parents(entry);
}

/* For a target that turns out to have native frames, though they were not asked for. */
static void listen_for_mmaps(struct bpf *self)
{
    if (self->receiver.mmaps.pids)
        return;
    PV_AUTO_PTR(pv_error)
    error = pv_mmap_events_open(&self->receiver.mmaps, self->options.targets, self->epoll);
    if (error)
        pv_log_note("a library that replaces another may lend it its names: %s; %s", error->message,
                    error->remedy);
}

/* The kernel can take longer to free a process's memory than the process ran. */
static void await_exit(struct bpf *self, struct pv_bpf_target *entry, int64_t time)
{
    entry->exiting_since = entry->exiting_since ?: time;
    PV_EACH (thread, &entry->target->threads.list)
        if (!(*thread)->is_gone && (*thread)->stat.state == 'R' &&
            time - entry->exiting_since < LONGEST_EXIT)
            entry->target->has_ended = false;
    pv_bpf_receiver_drain(&self->receiver);
}

/* Returns as pv_target_prepare() does. */
static bool prepare(struct bpf *self, struct pv_bpf_target *entry)
{
    struct pv_bpf_receiver *receiver = &self->receiver;
    struct pv_target *target = entry->target;

    /* In this order, all samples of an image are in before what is known of it is dropped. */
    bool is_same_image =
        pv_target_interpreter(target) && !pv_process_has_surely_execed(target->process);
    pv_bpf_receiver_drain(receiver);
    if (entry->lost_runtimes) {
        drop_lost_runtimes(entry);
        entry->has_outlived_runtime = entry->is_young = !pv_target_interpreter(target);
        pv_process_map_renew(&receiver->process_map, entry);
    }

    int64_t now = pv_clock_now();
    pv_early_hasten_search(receiver, entry, now);
    bool is_settled = is_same_image && pv_target_interpreter(target);
    if (is_settled)
        pv_target_detect(target, now);
    bool has_frames = is_settled || pv_target_prepare(target, now);
    return_within(self, pv_early_settle(receiver, entry, now));
    if (target->shows_native)
        listen_for_mmaps(self);
    /* Reading thousands of sleepers takes a while, and the timers are not to wait for that. */
    if (has_frames && !is_settled)
        pv_process_map_renew(&receiver->process_map, entry);
    return has_frames;
}

/* In any other scope, for every target. */
static void visit_listed(struct bpf *self, struct pv_bpf_target *entry, const struct pv_step *step)
{
    struct pv_bpf_receiver *receiver = &self->receiver;
    struct pv_target *target = entry->target;
    bool has_frames = prepare(self, entry);
    if (has_frames && step->is_tick && !self->source.is_self_timed)
        pv_off_cpu_tick(&self->off_cpu, target, step->time);
    else if (has_frames)
        keep_threads(self, entry);
    entry->parents.count = 0;

    /* A child's parent may have had its turn in this step already. */
    if (receiver->has_new_child)
        return_within(self, LEAST_PATIENCE);
    receiver->has_new_child = false;
    if (target->has_ended)
        await_exit(self, entry, step->time);
    if (target->has_ended) {
        pv_process_map_remove(&receiver->process_map, target);
        return;
    }
    pv_process_map_renew(&receiver->process_map, entry);
    if (self->watches_scheduler)
        pv_ongoing_visit(&self->ongoing, entry, step->time);
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    struct bpf *self = (struct bpf *)source;
    struct pv_bpf_target *entry = pv_process_map_get(&self->receiver.process_map, target);
    if (self->receiver.discovery.admit)
        visit_sampled(self, entry);
    else
        visit_listed(self, entry, step);
}

/* Where ticks come anyway, only a new child cannot wait for the next. */
static void end(struct pv_source *source, const struct pv_step *step)
{
    (void)step;
    struct bpf *self = (struct bpf *)source;
    if (self->watches_scheduler) {
        pv_ongoing_end(&self->ongoing);
        source->deadline = PV_MIN(source->deadline, self->ongoing.due);
    }
    if (source->wake_fd < 0)
        source->deadline = INT64_MAX;
}

static void forget(struct pv_source *source, struct pv_target *target)
{
    struct pv_bpf_receiver *receiver = &((struct bpf *)source)->receiver;
    if (pv_process_map_remove(&receiver->process_map, target))
        pv_map_remove(&receiver->mmaps.last_times, (uint64_t)target->process->pid);
}

static void finish(struct pv_source *source, int64_t end_time)
{
    struct bpf *self = (struct bpf *)source;
    struct pv_bpf_receiver *receiver = &self->receiver;
    pv_bpf_timers_release(&self->timers);
    receiver->gap_start =
        source->is_self_timed ? end_time : self->tick_time + pv_tick_grid_period(&receiver->grid);
    receiver->gap_end = INT64_MAX;
    pv_bpf_receiver_drain(receiver);
    if (self->watches_scheduler)
        pv_ongoing_finish(&self->ongoing);
    pv_early_expire(receiver, INT64_MAX);
    pv_bpf_receiver_count_drops(receiver);
}

static void free_source(struct pv_source *source)
{
    struct bpf *self = (struct bpf *)source;
    pv_bpf_timers_release(&self->timers);
    pv_bpf_program_free_at(&self->program);
    pv_bpf_receiver_release(&self->receiver);
    pv_interrupters_release(&self->interrupters);
    pv_ongoing_release(&self->ongoing);
    pv_off_cpu_release(&self->off_cpu);
    pv_close_at(&self->epoll);
    free(self);
}

static struct pv_error *watch_scheduler(struct bpf *self)
{
    int map = pv_bpf_program_map_fd(self->program, PV_BPF_MAP_INTERRUPTERS);
    if (!pv_interrupters_open(&self->interrupters, map))
        return pv_error_errno(errno, "cannot set up a perf event for each CPU");
    for (enum pv_bpf_entry entry = PV_BPF_ON_TIMER_EXIT; entry <= PV_BPF_ON_SWITCH; entry++)
        if (!pv_bpf_program_attach(self->program, entry))
            return pv_error_errno(errno, "cannot attach to the kernel's tracepoints");
    return NULL;
}

static struct pv_error *load(struct bpf *self)
{
    const struct pv_source_options *options = &self->options;
    struct pv_bpf_settings settings = {
        .native = options->native,
        .kernel = options->kernel,
        .follows_memory = options->follows_memory,
        .reads_labels = options->sink.needs.labels,
        .subprocesses = options->subprocesses,
        .follows_launchers = options->follows_launchers,
        .takes_snapshots = options->sink.needs.thread_snapshots,
        .everyone = options->discovery.admit != NULL,
        .may_wake = self->source.is_self_timed,
        .wait_rate = self->watches_scheduler ? self->receiver.grid.rate : 0,
        .finds_wakers = self->watches_scheduler && options->sink.needs.held_gil,
    };
    pv_bpf_timers_choose_periods(self->receiver.grid.rate, settings.periods);
    PV_TRY(pv_bpf_program_load(settings, pv_bpf_receive, &self->receiver, &self->program));
    self->receiver.process_map.program = self->program;
    if (self->watches_scheduler)
        PV_TRY(watch_scheduler(self));

    int ring = pv_bpf_program_map_fd(self->program, PV_BPF_MAP_RING);
    /* A whole host maps code faster than the steps would read of it. */
    if (settings.everyone) {
        self->source.wake_fd = self->epoll = epoll_create1(EPOLL_CLOEXEC);
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, ring, &(struct epoll_event){.events = EPOLLIN});
    } else if (self->source.is_self_timed || follows_children(self)) {
        self->source.wake_fd = ring;
    }
    PV_TRY(pv_bpf_timers_open(&self->timers, settings.periods,
                              pv_bpf_program_fd(self->program, PV_BPF_ON_TIMER)));
    return options->native
               ? pv_mmap_events_open(&self->receiver.mmaps, options->targets, self->epoll)
               : NULL;
}

static struct pv_error *open_source(const struct pv_source_options *options, bool watches_scheduler,
                                    struct pv_source **source)
{
    static const struct pv_source_kind kind = {
        "bpf",      .start = start,   .begin = begin,   .visit = visit,
        .end = end, .forget = forget, .finish = finish, .free = free_source};
    struct bpf *self = PV_NEW(struct bpf);
    self->source = pv_source_of_kind(&kind);
    self->source.is_self_timed = options->interest == PV_INTEREST_ACTIVE || watches_scheduler;
    self->watches_scheduler = watches_scheduler;
    self->source.has_kernel_frames = options->kernel;
    self->options = *options;
    self->epoll = -1;
    self->receiver.sink = options->sink;
    self->receiver.discovery = options->discovery;
    self->receiver.mmaps.keeps_last_times = options->discovery.admit != NULL;
    self->receiver.grid.rate = PV_MAX(options->rate, 1U);
    pv_off_cpu_init(&self->off_cpu, options, &self->receiver.grid);
    pv_ongoing_init(&self->ongoing, &self->receiver, options);

    struct pv_error *error = load(self);
    if (error)
        free_source(&self->source);
    else
        *source = &self->source;
    return error;
}

struct pv_error *pv_bpf_source_open(const struct pv_source_options *options,
                                    struct pv_source **source)
{
    if (options->rate > RATE_LIMIT)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "its timers would take too much of every CPU at %u Hz",
                                            options->rate),
                               "give a --rate of at most %d", RATE_LIMIT);
    bool wants_waits = options->interest == PV_INTEREST_ALL;
    PV_AUTO_PTR(pv_error) no_scheduler = open_source(options, wants_waits, source);
    if (!no_scheduler || !wants_waits)
        return PV_TAKE(no_scheduler);
    PV_TRY(open_source(options, false, source));
    pv_log_note("the scheduler cannot be watched, so each sleeping thread is polled at each tick, "
                "and who ends a wait is not seen: %s",
                no_scheduler->message);
    return NULL;
}

struct pv_bpf_receiver *pv_bpf_source_receiver(struct pv_source *source)
{
    return &((struct bpf *)source)->receiver;
}
