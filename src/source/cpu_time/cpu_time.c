#include "source/cpu_time/cpu_time.h"

#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "native/symbolize/kernel_symbols.h"
#include "source/cpu_time/clocks.h"
#include "source/cpu_time/pending_weight.h"
#include "source/perf/cpu_events.h"
#include "source/perf/mmap_events.h"

/* Between attempts to catch a thread that is owed samples, on average. */
#define RETRY_GAP (50 * PV_MILLISECOND)
#define QUIET_GAP PV_SECOND

/* The clocks are read once a period, but for at most one part in this many of the time; and in any
 * case often enough to meet a job of one second. */
#define SCAN_SHARE 100
#define LONGEST_SCAN_GAP (400 * PV_MILLISECOND)

struct without_bpf {
    struct pv_survey survey;
    struct pv_pending_weights debts;
    bool has_perf;
    struct pv_cpu_events samples;
    struct pv_mmap_events mmaps;
    struct pv_kernel_symbols kernel_symbols;
    struct pv_unwound unwound;
    struct pv_clocks clocks;
    int64_t next_scan, next_retry;
};

static void stop(struct pv_survey *survey)
{
    struct without_bpf *self = (struct without_bpf *)survey;
    pv_cpu_events_release(&self->samples);
    pv_pending_weights_release(&self->debts);
    pv_mmap_events_release(&self->mmaps);
    pv_kernel_symbols_release(&self->kernel_symbols);
    pv_unwound_release(&self->unwound);
    pv_clocks_release(&self->clocks);
    pv_census_release(&survey->census);
    pv_close_at(&survey->wake_fd);
    free(self);
}

static void on_leaving(void *context, struct pv_member *member)
{
    pv_pending_weights_write_off(&((struct without_bpf *)context)->debts, member->target);
}

/* Sets `*member` as pv_census_meet() does. False if its time is not wanted, or is now owed to it.
 */
static bool needs_delivering(struct without_bpf *self, pid_t pid, pid_t tid, uint64_t count,
                             int64_t time, struct pv_member **member)
{
    struct pv_census *census = &self->survey.census;
    int64_t now = pv_clock_now();
    const struct pv_member *known = pv_census_find(census, pid);
    *member =
        pv_census_meet(census, pid, known && known->membership == PV_MEMBER_READABLE, time, now);
    if (!*member)
        return pv_selection_is_everyone(census->options.selection) &&
               !census->options.only_runtimes;
    if ((*member)->membership == PV_MEMBER_UNWANTED)
        return false;
    pv_census_search(census, *member, now);
    if (!(*member)->target->runtime)
        return !census->options.only_runtimes || pv_census_loss(*member) == PV_LOSS_RUNTIME_UNREAD;
    pv_pending_weights_add(&self->debts, (*member)->target, tid, count);
    return false;
}

static void deliver(struct without_bpf *self, pid_t pid, struct pv_capture capture, uint64_t count)
{
    if (!capture.target)
        capture.target =
            pv_exited_target(&self->survey.census.gone, pid, "[unknown]", capture.time);
    pv_pending_weights_deliver_untracked(&self->debts, capture, count);
}

static void take_periods(void *context, pid_t pid, pid_t tid, uint64_t count)
{
    struct pv_member *member;
    int64_t now = pv_clock_now();
    if (!needs_delivering(context, pid, tid, count, now, &member))
        return;
    struct pv_capture capture = {
        .target = member ? member->target : NULL,
        .time = now,
        .loss = member ? PV_LOSS_UNREADABLE : PV_LOSS_PROGRAM_GONE,
    };
    deliver(context, pid, capture, count);
}

static const struct pv_unwound *unwind(struct without_bpf *self, struct pv_target *target,
                                       const struct pv_perf_sample *sample)
{
    pv_address_space_expire(target->space);
    pv_unwind(target->space, &sample->user.registers, &sample->user.stack, &self->unwound);
    pv_mmap_events_check(&self->mmaps, target->process, sample->time, &self->unwound);
    return &self->unwound;
}

static void take_sample(void *context, const struct pv_perf_sample *sample)
{
    struct without_bpf *self = context;
    struct pv_member *member;
    if (!needs_delivering(self, sample->pid, sample->tid, 1, sample->time, &member))
        return;
    struct pv_capture capture = {
        .target = member ? member->target : NULL,
        .time = sample->time,
        .loss = PV_LOSS_NONE,
        .is_in_kernel = sample->kernel_depth != 0,
        .kernel = pv_kernel_symbols_name_stack(&self->kernel_symbols, sample->kernel,
                                               sample->kernel_depth),
        .kernel_depth = sample->kernel_depth,
    };
    if (sample->user.stack.size || !sample->kernel_depth) {
        capture.loss = member ? pv_census_loss(member) : PV_LOSS_PROGRAM_GONE;
        if (member && member->target->space)
            capture.native = unwind(self, member->target, sample);
    }
    deliver(self, sample->pid, capture, 1);
}

static void read_perf(struct without_bpf *self)
{
    const struct pv_capture_sink *sink = &self->debts.sink;
    pv_mmap_events_listen(&self->mmaps);
    sink->lose(sink->context, PV_LOSS_RING_FULL, pv_cpu_events_read(&self->samples));
}

/* A program with a rhythm is not to be met in one phase only. */
static int64_t about(int64_t gap)
{
    return gap / 2 + (int64_t)(pv_hash_word((uint64_t)pv_clock_now()) % (uint64_t)gap);
}

static void read_clocks(struct without_bpf *self)
{
    int64_t start = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pv_clocks_scan(&self->clocks);
    int64_t cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    int64_t gap = PV_MIN(PV_MAX(self->clocks.period, cost * SCAN_SHARE), LONGEST_SCAN_GAP);
    self->next_scan = pv_clock_now() + about(gap);
}

static void collect(struct pv_survey *survey)
{
    struct without_bpf *self = (struct without_bpf *)survey;
    pv_census_note_ended(&survey->census);
    if (self->has_perf)
        read_perf(self);
    else if (pv_clock_now() >= self->next_scan)
        read_clocks(self);
    int64_t now = pv_clock_now();
    bool is_retry = now >= self->next_retry;
    pv_pending_weights_pay(&self->debts, now, is_retry);
    if (is_retry)
        self->next_retry = pv_clock_now() + about(RETRY_GAP);
    pv_census_forget_ended(&survey->census);

    survey->deadline = self->has_perf ? now + QUIET_GAP : self->next_scan;
    if (self->debts.list.count)
        survey->deadline = PV_MIN(survey->deadline, self->next_retry);
}

static void finish(struct pv_survey *survey)
{
    struct without_bpf *self = (struct without_bpf *)survey;
    pv_cpu_events_stop(&self->samples);
    self->next_scan = self->next_retry = 0;
    collect(survey);
    pv_pending_weights_write_off(&self->debts, NULL);
}

static struct pv_error *open_perf(struct without_bpf *self, uint32_t rate)
{
    PV_TRY(pv_mmap_events_open(&self->mmaps, &self->survey.census.by_pid, self->survey.wake_fd));
    pv_kernel_symbols_read_or_note(&self->kernel_symbols);
    return pv_cpu_events_open(&self->samples, rate, self->survey.wake_fd);
}

static void choose_source(struct without_bpf *self, uint32_t rate)
{
    PV_AUTO_PTR(pv_error) error = open_perf(self, rate);
    self->has_perf = !error;
    if (self->has_perf) {
        pv_log_note(
            "other programs are sampled by perf events, with the top 32 KB of their stacks");
        return;
    }
    pv_log_note("perf events cannot be used: %s; %s. Other programs get their CPU time, but no "
                "frames.",
                error->message, error->remedy);
    pv_mmap_events_release(&self->mmaps);
    read_clocks(self);
}

static struct pv_error *start(const struct pv_survey_options *options, struct pv_survey **survey)
{
    struct without_bpf *self = PV_NEW(struct without_bpf);
    self->survey.kind = &pv_survey_without_bpf;
    self->survey.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    pv_census_init(&self->survey.census, &options->census, on_leaving, self);
    self->samples = (struct pv_cpu_events){.take = take_sample, .context = self};
    self->clocks = (struct pv_clocks){
        .period = PV_SECOND / options->rate, .take = take_periods, .context = self};
    struct pv_error *error = pv_pending_weights_start(&self->debts, options->sink);
    if (error) {
        stop(&self->survey);
        return error;
    }
    if (!options->census.skips_runtimes)
        pv_log_note("Python is read by the remote engine: just after it has used a CPU, and "
                    "without native or kernel frames");
    choose_source(self, options->rate);
    *survey = &self->survey;
    return NULL;
}

const struct pv_survey_kind pv_survey_without_bpf = {
    .name = "remote",
    .start = start,
    .collect = collect,
    .finish = finish,
    .stop = stop,
};
