#include "source/signal/signal.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "source/signal/requests.h"

/* For the answers to the last tick. */
#define FINAL_PATIENCE (200 * PV_MILLISECOND)

struct signal_source {
    struct pv_source source;
    struct pv_source_kind kind; /* which has the runtime's name for it */
    struct pv_source_options options;
    struct pv_runtime_launch *launch;
    const struct pv_runtime_self_sampler *sampler;
    const char *command;
    char *title;                          /* of the first process, */
    uint8_t at_random[PV_AT_RANDOM_SIZE]; /* and what its forks share with it */
    struct pv_map requests;               /* a pv_signal_requests for each target, by its id */
    struct pv_runtime_reports reports;
};

static struct pv_signal_requests *requests_of(struct signal_source *self, struct pv_target *target)
{
    struct pv_signal_requests *requests = pv_map_pointer(&self->requests, target->id);
    if (requests)
        return requests;
    requests = PV_NEW(struct pv_signal_requests);
    *requests =
        (struct pv_signal_requests){target, self->options.sink, .signal = self->sampler->signal};
    pv_map_set_pointer(&self->requests, target->id, requests);
    target->is_self_sampled = true;
    target->command = self->command;
    target->title = self->title;
    return requests;
}

/* Hands on the reports that tell their thread or else, given `presumed`, those that do not. Returns
 * whether it left any out. */
static bool hand_on(struct signal_source *self, struct pv_signal_requests *requests,
                    const struct pv_thread *presumed)
{
    bool has_others = false;
    PV_EACH (report, &self->reports.list) {
        if (!report->thread == !presumed) {
            has_others = true;
            continue;
        }
        const struct pv_thread *thread = presumed ?: report->thread;
        struct pv_runtime_stack stack = {
            .frames.items = report->frame_count
                                ? &self->reports.frames.frames.items[report->first_frame]
                                : NULL,
            .frames.count = report->frame_count,
            .thread_id = self->sampler->thread_id(pv_target_interpreter(requests->target), thread),
        };
        pv_signal_requests_answer(requests, thread, &stack,
                                  report->is_truncated ? PV_LOSS_TRUNCATED : PV_LOSS_NONE);
    }
    return has_others;
}

/* Returns whether its threads can answer. It works after the process has ended too. */
static bool collect(struct signal_source *self, struct pv_signal_requests *requests)
{
    struct pv_runtime *runtime = pv_target_interpreter(requests->target);
    if (!runtime)
        return false;
    bool can_answer = self->sampler->read(runtime, &self->reports);
    bool has_ownerless = hand_on(self, requests, NULL);
    pv_signal_requests_review(requests);
    const struct pv_thread *unheard =
        has_ownerless ? pv_signal_requests_find_unheard(requests) : NULL;
    if (unheard)
        hand_on(self, requests, unheard);
    pv_signal_requests_settle(requests, pv_clock_now());
    return can_answer;
}

/* False until the process has started its sampler, which one that C code forked never does. */
static bool listen_to(struct signal_source *self, struct pv_signal_requests *requests)
{
    struct pv_target *target = requests->target;
    if (!target->runtimes.count) {
        pv_threads_update(&target->threads);
        target->runtimes.items[0] = self->sampler->connect(self->launch, &target->threads);
        target->runtimes.count = target->runtimes.items[0] != NULL;
    }
    return collect(self, requests);
}

static struct pv_error *attach(struct pv_source *source, struct pv_target *root)
{
    struct signal_source *self = (struct signal_source *)source;
    memcpy(self->at_random, root->process->at_random, sizeof(self->at_random));
    if (!listen_to(self, requests_of(self, root)))
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "cannot read what %s's %s writes in process %d",
                         self->launch->kind->name, self->sampler->module, root->process->pid),
            "use --engine remote for native frames");
    root->title = self->title = pv_strdup(pv_target_title(root));
    pv_log_detail("process %d is %s, and samples itself with %s", root->process->pid, self->title,
                  self->sampler->module);
    return NULL;
}

static void forget(struct pv_source *source, struct pv_target *target)
{
    struct signal_source *self = (struct signal_source *)source;
    struct pv_signal_requests *requests = pv_map_pointer(&self->requests, target->id);
    if (!requests)
        return;
    collect(self, requests);
    pv_signal_requests_end(requests, PV_LOSS_THREAD_EXITED);
    free(requests);
    pv_map_remove(&self->requests, target->id);
    target->is_self_sampled = false;
}

/* A thread that the runtime did not start gets no signal, as its code may not expect any. */
static void visit_thread(const struct signal_source *self, struct pv_signal_requests *requests,
                         bool can_answer, struct pv_thread *thread, int64_t time)
{
    struct pv_target *target = requests->target;
    enum pv_activity activity = pv_thread_poll(&target->threads, thread);
    if (activity == PV_ACTIVITY_ENDED ||
        (activity == PV_ACTIVITY_ASLEEP && self->options.interest != PV_INTEREST_ALL))
        return;
    if (can_answer && self->sampler->thread_id(pv_target_interpreter(target), thread))
        pv_signal_requests_ask(requests, thread, time);
    else
        pv_signal_requests_pass_over(requests, thread, time,
                                     can_answer ? PV_LOSS_NONE : PV_LOSS_RUNTIME_UNREAD);
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    struct signal_source *self = (struct signal_source *)source;
    if (!step->is_tick)
        return;
    if (memcmp(target->process->at_random, self->at_random, sizeof(self->at_random)) != 0 ||
        pv_process_has_surely_execed(target->process)) {
        forget(source, target);
        return;
    }
    struct pv_signal_requests *requests = requests_of(self, target);
    bool can_answer = listen_to(self, requests);

    /* Known threads go first: their polls show whether any has made way for a new one. */
    struct pv_threads *threads = &target->threads;
    PV_EACH (thread, &threads->list)
        visit_thread(self, requests, can_answer, *thread, step->time);
    pv_signal_requests_sweep(requests);
    for (size_t i = pv_threads_update(threads); i < threads->list.count; i++)
        visit_thread(self, requests, can_answer, threads->list.items[i], step->time);
    pv_target_review(target);
    if (target->has_ended)
        forget(source, target);
}

static void end_all(struct signal_source *self, int64_t patience)
{
    int64_t deadline = pv_clock_now() + patience;
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&self->requests, &position));) {
        struct pv_signal_requests *requests = pv_map_pointer(&self->requests, entry->key);
        for (collect(self, requests);
             pv_signal_requests_is_waiting(requests) && pv_clock_now() < deadline;
             collect(self, requests))
            usleep(PV_MILLISECOND / PV_MICROSECOND);
        pv_signal_requests_end(requests, PV_LOSS_UNREADABLE);
        free(requests);
    }
    pv_map_release(&self->requests);
}

static void finish(struct pv_source *source, int64_t end)
{
    (void)end;
    end_all((struct signal_source *)source, FINAL_PATIENCE);
}

static void free_source(struct pv_source *source)
{
    struct signal_source *self = (struct signal_source *)source;
    end_all(self, 0);
    PV_ARRAY_RELEASE(&self->reports.list);
    PV_ARRAY_RELEASE(&self->reports.frames.frames);
    free(self->title);
    free(self);
}

struct pv_source *pv_signal_source_new(const struct pv_source_options *options,
                                       struct pv_runtime_launch *launch, const char *command)
{
    struct signal_source *self = PV_NEW(struct signal_source);
    *self = (struct signal_source){
        .source = pv_source_of_kind(&self->kind),
        .kind = {launch->kind->self_sampler->name, attach, .visit = visit, .forget = forget,
                 .finish = finish, .free = free_source},
        .options = *options,
        .launch = launch,
        .sampler = launch->kind->self_sampler,
        .command = command,
    };
    return &self->source;
}
