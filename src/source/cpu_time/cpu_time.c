#include "source/cpu_time/cpu_time.h"

#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "source/cpu_time/clocks.h"
#include "source/cpu_time/pending_weight.h"
#include "source/perf/cpu_events.h"
#include "source/perf/mmap_events.h"

/* Between attempts to catch a thread that has pending weight, on average. */
#define RETRY_GAP (50 * PV_MILLISECOND)
#define QUIET_GAP PV_SECOND

/* The clocks are read once a period, but for at most one part in this many of the time; and in any
 * case often enough to meet a job of one second. */
#define SCAN_SHARE 100
#define LONGEST_SCAN_GAP (400 * PV_MILLISECOND)

struct cpu_time {
    struct pv_source source;
    bool has_perf_events;
    struct pv_discovery discovery;
    struct pv_pending_weights pending;
    struct pv_cpu_events events;
    struct pv_mmap_events mmaps;
    struct pv_unwound unwound;
    struct pv_clocks clocks;
    int64_t next_scan, next_retry;
};

/* Fills in the capture's target and loss. False if the time is not wanted, or is now pending. */
static bool needs_sending(struct cpu_time *self, pid_t pid, pid_t tid, struct pv_capture *capture)
{
    struct pv_seen_process seen = {pid, .time = capture->time};
    capture->target = self->discovery.admit(self->discovery.context, &seen, &capture->loss);
    if (!capture->target || !pv_target_interpreter(capture->target))
        return capture->target != NULL;
    pv_pending_weights_add(&self->pending, capture->target, tid, capture->weight);
    return false;
}

static void take_periods(void *context, pid_t pid, pid_t tid, uint64_t count)
{
    struct cpu_time *self = context;
    struct pv_capture capture = {.time = pv_clock_now(),
                                 .weight = (uint32_t)PV_MIN(count, (uint64_t)UINT32_MAX)};
    if (!needs_sending(self, pid, tid, &capture))
        return;
    if (capture.loss != PV_LOSS_PROGRAM_GONE)
        capture.loss = PV_LOSS_UNREADABLE;
    pv_pending_weights_send_unread(&self->pending, capture);
}

static void take_sample(void *context, const struct pv_perf_sample *sample)
{
    struct cpu_time *self = context;
    struct pv_capture capture = {
        .time = sample->time,
        .weight = 1,
        .is_in_kernel = sample->kernel_depth != 0,
        .kernel = sample->kernel_depth ? sample->kernel : NULL,
        .kernel_depth = sample->kernel_depth,
    };
    if (!needs_sending(self, sample->pid, sample->tid, &capture))
        return;
    struct pv_target *target = capture.target;
    if (sample->kernel_depth && !sample->stack.size) {
        capture.loss = PV_LOSS_NONE;
    } else if (target->shows_native) {
        pv_address_space_expire(target->space);
        pv_unwind(target->space, &sample->registers, &sample->stack, &self->unwound);
        pv_mmap_events_check(&self->mmaps, target->process, sample->time, &self->unwound);
        capture.native = &self->unwound;
    }
    pv_pending_weights_send_unread(&self->pending, capture);
}

/* A program with a rhythm is not to be met in one phase only. */
static int64_t about(int64_t gap)
{
    return gap / 2 + (int64_t)(pv_hash_word((uint64_t)pv_clock_now()) % (uint64_t)gap);
}

static void read_clocks(struct cpu_time *self)
{
    int64_t start = pv_clock_thread();
    pv_clocks_scan(&self->clocks);
    int64_t cost = pv_clock_thread() - start;
    int64_t gap = PV_MIN(PV_MAX(self->clocks.period, cost * SCAN_SHARE), LONGEST_SCAN_GAP);
    self->next_scan = pv_clock_now() + about(gap);
}

static void collect(struct pv_source *source, const struct pv_step *step)
{
    struct cpu_time *self = (struct cpu_time *)source;
    const struct pv_capture_sink *sink = &self->pending.sink;
    if (!step->is_tick)
        return;
    if (self->has_perf_events) {
        pv_mmap_events_listen(&self->mmaps);
        sink->lose(sink->context, PV_LOSS_RING_FULL, pv_cpu_events_read(&self->events));
    } else if (pv_clock_now() >= self->next_scan) {
        read_clocks(self);
    }

    int64_t now = pv_clock_now();
    bool is_retry = now >= self->next_retry;
    pv_pending_weights_read(&self->pending, now, is_retry);
    if (is_retry)
        self->next_retry = pv_clock_now() + about(RETRY_GAP);
    source->deadline = self->has_perf_events ? now + QUIET_GAP : self->next_scan;
    if (self->pending.list.count)
        source->deadline = PV_MIN(source->deadline, self->next_retry);
}

static void start(struct pv_source *source, int64_t origin)
{
    struct cpu_time *self = (struct cpu_time *)source;
    source->deadline = origin;
    if (self->has_perf_events)
        pv_cpu_events_start(&self->events);
    else
        read_clocks(self);
}

static void forget(struct pv_source *source, struct pv_target *target)
{
    pv_pending_weights_give_up(&((struct cpu_time *)source)->pending, target);
}

static void finish(struct pv_source *source, int64_t end)
{
    struct cpu_time *self = (struct cpu_time *)source;
    pv_cpu_events_stop(&self->events);
    self->next_scan = self->next_retry = 0;
    collect(source, &(struct pv_step){true, end, end});
    pv_pending_weights_give_up(&self->pending, NULL);
}

static void free_source(struct pv_source *source)
{
    struct cpu_time *self = (struct cpu_time *)source;
    pv_cpu_events_release(&self->events);
    pv_pending_weights_release(&self->pending);
    pv_mmap_events_release(&self->mmaps);
    pv_unwound_release(&self->unwound);
    pv_clocks_release(&self->clocks);
    pv_close_at(&source->wake_fd);
    free(self);
}

static bool open_events(struct cpu_time *self, const struct pv_source_options *options)
{
    PV_AUTO_PTR(pv_error)
    error = pv_mmap_events_open(&self->mmaps, options->targets, self->source.wake_fd)
                ?: pv_cpu_events_open(&self->events, options->rate, self->source.wake_fd);
    if (!error) {
        pv_log_note(
            "other programs are sampled by perf events, with the top 32 KB of their stacks");
        return true;
    }
    pv_log_note("perf events cannot be used: %s; %s. Other programs get their CPU time, but no "
                "frames.",
                error->message, error->remedy);
    pv_mmap_events_release(&self->mmaps);
    return false;
}

struct pv_source *pv_cpu_time_source_new(const struct pv_source_options *options)
{
    static const struct pv_source_kind kind = {"remote",         .start = start,
                                               .begin = collect, .forget = forget,
                                               .finish = finish, .free = free_source};
    struct cpu_time *self = PV_NEW(struct cpu_time);
    self->source = pv_source_of_kind(&kind);
    self->source.is_self_timed = true;
    self->source.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    self->discovery = options->discovery;
    self->events = (struct pv_cpu_events){.take = take_sample, .context = self};
    self->clocks = (struct pv_clocks){
        .period = PV_SECOND / options->rate, .take = take_periods, .context = self};
    pv_pending_weights_init(&self->pending, options->sink);
    self->source.has_kernel_frames = self->has_perf_events = open_events(self, options);
    return &self->source;
}
