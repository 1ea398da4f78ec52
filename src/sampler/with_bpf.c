#include "sampler/with_bpf.h"

#include <sys/epoll.h>

#include "base/alloc.h"
#include "source/bpf/receiver.h"
#include "source/bpf/timers.h"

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
    struct pv_bpf_receiver receiver;
    struct pv_map sampled; /* the pids of this collection */
};

static void stop(struct pv_survey *survey)
{
    struct with_bpf *self = (struct with_bpf *)survey;
    pv_bpf_timers_release(&self->timers);
    pv_bpf_program_free_at(&self->program);
    pv_bpf_receiver_release(&self->receiver);
    pv_census_release(&survey->census);
    pv_map_release(&self->sampled);
    pv_close_at(&survey->wake_fd);
    free(self);
}

static void on_leaving(void *context, struct pv_member *member)
{
    struct pv_bpf_receiver *receiver = &((struct with_bpf *)context)->receiver;
    pv_process_map_renew(&receiver->process_map,
                         pv_process_map_get(&receiver->process_map, member->target));
    pv_map_remove(&receiver->mmaps.last_times, (uint64_t)member->target->process->pid);
}

/* A sample of a program that has ended, or called exec, has only its name and kernel frames. */
static void take_stray(struct with_bpf *self, const struct pv_bpf_sample *sample,
                       struct pv_cursor record)
{
    char name[PV_THREAD_NAME_SIZE] = "";
    memcpy(name, sample->name, sizeof(name) - 1);
    struct pv_bpf_target entry = {
        .target = pv_exited_target(&self->survey.census.gone, (pid_t)sample->head.pid, name,
                                   (int64_t)sample->time),
    };
    pv_bpf_receiver_take_sample(&self->receiver, &entry, record,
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
    if (member && !member->target->process->stack_start)
        member->target->process->stack_start = sample->stack_start;
    if (member)
        pv_map_slot(&self->sampled, (uint64_t)pid);
    return member;
}

static bool is_of(const struct pv_bpf_sample *sample, const struct pv_bpf_target *entry)
{
    if (sample->head.generation)
        return sample->head.generation == entry->told.generation;
    return sample->is_kernel_only || sample->stack_start == entry->target->process->stack_start;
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
    struct pv_bpf_target *entry =
        member ? pv_process_map_get(&self->receiver.process_map, member->target) : NULL;
    if (!entry || !is_of(&sample, entry)) {
        if (!census->options.only_runtimes)
            take_stray(self, &sample, record);
        return;
    }
    pv_census_search(census, member, now);
    enum pv_loss loss = pv_census_loss(member);
    if (loss == PV_LOSS_RUNTIME_UNREAD || !census->options.only_runtimes)
        pv_bpf_receiver_take_sample(&self->receiver, entry, record,
                                    sample.is_kernel_only ? PV_LOSS_NONE : loss);
}

static void receive(void *context, struct pv_cursor record)
{
    struct with_bpf *self = context;
    struct pv_probe_head head;
    if (PV_CURSOR_GET_AT(record, 0, &head) && head.kind == PV_BPF_SAMPLE)
        take_sample(self, record);
    else
        pv_bpf_receive(&self->receiver, record);
}

static void tell_program(struct with_bpf *self, struct pv_member *member)
{
    struct pv_bpf_target *entry = pv_process_map_get(&self->receiver.process_map, member->target);
    if (entry->has_lost_runtime) {
        entry->has_lost_runtime = false;
        pv_target_drop_runtime(member->target);
    }
    /* Threads are polled only to prune them, which is not worth a descriptor. */
    member->target->threads.kept_fd_limit = 0;
    pv_bpf_target_prune_threads(entry);
    entry->policy = (struct pv_bpf_policy){0};
    if (member->membership == PV_MEMBER_UNWANTED)
        entry->policy.ignored_until = (__u64)member->seen_at + IGNORING_TIME;
    else if (member->membership == PV_MEMBER_READABLE)
        entry->policy.urgent_until = (__u64)member->met_at + YOUTH;
    pv_process_map_renew(&self->receiver.process_map, entry);
}

static void collect(struct pv_survey *survey)
{
    struct with_bpf *self = (struct with_bpf *)survey;
    pv_census_note_ended(&survey->census);
    pv_bpf_receiver_drain(&self->receiver);
    pv_census_forget_ended(&survey->census);
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&self->sampled, &position));) {
        struct pv_member *member = pv_census_find(&survey->census, (pid_t)entry->key);
        if (member)
            tell_program(self, member);
    }
    pv_map_clear(&self->sampled);
    pv_bpf_receiver_count_drops(&self->receiver);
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
    pv_bpf_timers_choose_periods(self->receiver.grid.rate, settings.periods);
    PV_TRY(pv_bpf_program_load(settings, receive, self, &self->program));
    self->receiver.process_map.program = self->program;
    epoll_ctl(self->survey.wake_fd, EPOLL_CTL_ADD, pv_bpf_program_ring_fd(self->program),
              &(struct epoll_event){.events = EPOLLIN});
    PV_TRY(pv_bpf_timers_open(&self->timers, settings.periods, pv_bpf_program_fd(self->program)));
    return pv_mmap_events_open(&self->receiver.mmaps, &self->survey.census.by_pid,
                               self->survey.wake_fd);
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
    self->receiver.sink = options->sink;
    self->receiver.mmaps.keeps_last_times = true;
    self->receiver.grid.rate = options->rate;
    struct pv_error *error = load(self);
    if (error) {
        stop(&self->survey);
        return error;
    }
    pv_kernel_symbols_read_or_note(&self->receiver.kernel_symbols);
    meet_chosen(self);
    self->receiver.grid.origin = pv_clock_now();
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
