#include "engine/survey/with_bpf.h"

#include <sys/epoll.h>

#include "base/alloc.h"
#include "engine/bpf/intake.h"
#include "engine/bpf/timers.h"

/* A wake-up costs more than a sample, so they are collected in batches. */
#define PATIENCE PV_SECOND
/* But a new program may soon be gone, and with it the way to its libraries. */
#define YOUTH (2 * PV_SECOND)
/* A process that is not wanted may be moved into the cgroup that is. */
#define IGNORING_TIME (2 * PV_SECOND)

struct with_bpf {
    struct pv_survey survey;
    struct pv_bpf_program *program;
    struct pv_bpf_timers timers;
    struct pv_intake intake;
    struct pv_map sampled; /* the pids of this collection */
};

static void stop(struct pv_survey *survey)
{
    struct with_bpf *self = (struct with_bpf *)survey;
    pv_bpf_timers_release(&self->timers);
    pv_bpf_program_free_at(&self->program);
    pv_intake_release(&self->intake);
    pv_census_release(&survey->census);
    pv_map_release(&self->sampled);
    pv_close_at(&survey->wake_fd);
    free(self);
}

static void on_leaving(void *context, struct pv_member *member)
{
    struct pv_intake *intake = &((struct with_bpf *)context)->intake;
    pv_watches_renew(&intake->watches, pv_watches_get(&intake->watches, member->subject));
    pv_map_remove(&intake->loads.last_times, (uint64_t)member->subject->process->pid);
}

/* A sample of a program that has ended, or called exec, has only its name and kernel frames. */
static void take_stray(struct with_bpf *self, const struct pv_bpf_sample *sample,
                       struct pv_cursor record)
{
    char name[PV_THREAD_NAME_SIZE] = "";
    memcpy(name, sample->name, sizeof(name) - 1);
    struct pv_watch watch = {
        .subject = pv_gone_subject(&self->survey.census.gone, (pid_t)sample->head.pid, name,
                                   (int64_t)sample->time),
    };
    pv_intake_take_sample(&self->intake, &watch, record,
                          sample->is_kernel_only ? PV_LOSS_NONE : PV_LOSS_PROGRAM_GONE);
}

static struct pv_member *member_for(struct with_bpf *self, const struct pv_bpf_sample *sample,
                                    int64_t now)
{
    struct pv_census *census = &self->survey.census;
    pid_t pid = (pid_t)sample->head.pid;
    struct pv_member *member =
        pv_census_meet(census, pid, !sample->head.generation, (int64_t)sample->time, now);
    /* /proc does not give it for a process that is unreadable, or whose first thread has ended. */
    if (member && !member->subject->process->stack_start)
        member->subject->process->stack_start = sample->stack_start;
    if (member)
        pv_map_slot(&self->sampled, (uint64_t)pid);
    return member;
}

static bool is_of(const struct pv_bpf_sample *sample, const struct pv_watch *watch)
{
    if (sample->head.generation)
        return sample->head.generation == watch->told.generation;
    return sample->is_kernel_only || sample->stack_start == watch->subject->process->stack_start;
}

static void take_sample(struct with_bpf *self, struct pv_cursor record)
{
    struct pv_census *census = &self->survey.census;
    struct pv_bpf_sample sample;
    if (!PV_CURSOR_GET_AT(record, 0, &sample))
        return;
    int64_t now = pv_clock_now();
    struct pv_member *member = member_for(self, &sample, now);
    if (member ? member->membership == PV_MEMBER_UNWANTED
               : !pv_selection_is_everyone(census->options.selection))
        return;
    struct pv_watch *watch = member ? pv_watches_get(&self->intake.watches, member->subject) : NULL;
    if (!watch || !is_of(&sample, watch)) {
        if (!census->options.only_runtimes)
            take_stray(self, &sample, record);
        return;
    }
    pv_census_search(census, member, now);
    enum pv_loss loss = pv_census_loss(member);
    if (loss == PV_LOSS_RUNTIME_UNREAD || !census->options.only_runtimes)
        pv_intake_take_sample(&self->intake, watch, record,
                              sample.is_kernel_only ? PV_LOSS_NONE : loss);
}

static void receive(void *context, struct pv_cursor record)
{
    struct with_bpf *self = context;
    struct pv_probe_head head;
    if (PV_CURSOR_GET_AT(record, 0, &head) && head.kind == PV_BPF_SAMPLE)
        take_sample(self, record);
    else
        pv_intake_receive(&self->intake, record);
}

static void tell_program(struct with_bpf *self, struct pv_member *member)
{
    struct pv_watch *watch = pv_watches_get(&self->intake.watches, member->subject);
    if (watch->has_lost_runtime) {
        watch->has_lost_runtime = false;
        pv_subject_drop_runtime(member->subject);
    }
    /* Threads are polled only to prune them, which is not worth a descriptor. */
    member->subject->threads.kept_fd_limit = 0;
    pv_watch_prune_threads(watch);
    watch->terms = (struct pv_bpf_terms){0};
    if (member->membership == PV_MEMBER_UNWANTED)
        watch->terms.ignored_until = (__u64)member->seen_at + IGNORING_TIME;
    else if (member->membership == PV_MEMBER_READABLE)
        watch->terms.urgent_until = (__u64)member->met_at + YOUTH;
    pv_watches_renew(&self->intake.watches, watch);
}

static void collect(struct pv_survey *survey)
{
    struct with_bpf *self = (struct with_bpf *)survey;
    pv_census_note_ended(&survey->census);
    pv_intake_drain(&self->intake);
    pv_census_forget_ended(&survey->census);
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&self->sampled, &position));) {
        struct pv_member *member = pv_census_find(&survey->census, (pid_t)entry->key);
        if (member)
            tell_program(self, member);
    }
    pv_map_clear(&self->sampled);
    pv_intake_count_drops(&self->intake);
    survey->deadline = pv_clock_now() + PATIENCE;
}

static void finish(struct pv_survey *survey)
{
    pv_bpf_timers_release(&((struct with_bpf *)survey)->timers);
    collect(survey);
}

static struct pv_error *load(struct with_bpf *self)
{
    struct pv_bpf_settings settings = {
        .native = true, .kernel = true, .everyone = true, .may_wake = true};
    pv_bpf_timers_choose_periods(self->intake.slots.rate, settings.periods);
    PV_TRY(pv_bpf_program_load(settings, receive, self, &self->program));
    self->intake.watches.program = self->program;
    epoll_ctl(self->survey.wake_fd, EPOLL_CTL_ADD, pv_bpf_program_ring_fd(self->program),
              &(struct epoll_event){.events = EPOLLIN});
    PV_TRY(pv_bpf_timers_open(&self->timers, settings.periods, pv_bpf_program_fd(self->program)));
    return pv_loads_open(&self->intake.loads, &self->survey.census.by_pid, self->survey.wake_fd);
}

/* Processes that were asked for by pid have their runtime's frames from their first sample on. */
static void meet_chosen(struct with_bpf *self)
{
    struct pv_census *census = &self->survey.census;
    int64_t now = pv_clock_now();
    PV_EACH (chosen, &census->options.selection->processes) {
        struct pv_member *member = pv_census_meet(census, (*chosen)->pid, false, now, now);
        if (member) {
            pv_census_search(census, member, now);
            tell_program(self, member);
        }
    }
}

static struct pv_error *start(const struct pv_survey_options *options, struct pv_survey **survey)
{
    struct with_bpf *self = PV_NEW(struct with_bpf);
    self->survey.kind = &pv_survey_with_bpf;
    self->survey.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    pv_census_init(&self->survey.census, &options->census, on_leaving, self);
    self->intake.sink = options->sink;
    self->intake.loads.keeps_last_times = true;
    self->intake.slots.rate = options->rate;
    struct pv_error *error = load(self);
    if (error) {
        stop(&self->survey);
        return error;
    }
    pv_kernel_symbols_read_or_note(&self->intake.kernel_symbols);
    meet_chosen(self);
    self->intake.slots.origin = pv_clock_now();
    pv_bpf_timers_start(&self->timers);
    *survey = &self->survey;
    return NULL;
}

const struct pv_survey_kind pv_survey_with_bpf = {
    .name = "bpf",
    .start = start,
    .collect = collect,
    .finish = finish,
    .stop = stop,
};
