#include "recorder/session.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "profile/model/ongoing.h"
#include "recorder/launch/self_sampling.h"
#include "recorder/launch/sudo_user.h"
#include "sampler/schedule.h"
#include "ui/progress.h"

/* Long enough for a wrapper script to start Python, short enough to report a mistaken pid. */
#define ATTACH_PATIENCE (3 * PV_SECOND)

/* An interpreter starts within milliseconds, so the first searches for it come close together. */
#define SHORTEST_SEARCH_GAP (500 * PV_MICROSECOND)
#define LONGEST_SEARCH_GAP (10 * PV_MILLISECOND)
#define QUIET_WAIT PV_SECOND

/* One call of pv_session_run(). */
struct run {
    struct pv_session *session;
    struct pv_session_listener listener;
    int64_t listener_due; /* 0 before the first tick */
    struct pv_progress progress;
    struct pv_self_sampling self_sampling;
    struct pv_sampler sampler;
};

static void run_release(struct run *run)
{
    pv_progress_release(&run->progress);
    pv_sampler_release(&run->sampler);
    pv_self_sampling_release(&run->self_sampling);
}

static int64_t patience_for(const struct pv_record_options *options)
{
    bool expects_python = options->program || options->sampler.subprocesses;
    if (expects_python || (options->duration && options->duration < ATTACH_PATIENCE))
        return options->duration;
    return ATTACH_PATIENCE;
}

static void name_run(struct pv_profile *profile, char *const *program, struct pv_process *process)
{
    PV_AUTO(pv_text) command = {0};
    for (char *const *word = program; word && *word; word++)
        pv_text_printf(&command, "%s%s", word == program ? "" : " ", *word);
    if (!program)
        pv_process_command(process, &command);
    profile->run.command = pv_profile_add_string(profile, pv_text_string(&command));
}

static void add_other_pids(struct pv_sampler *sampler, const struct pv_record_options *options)
{
    for (size_t i = 0; i < options->other_pid_count; i++) {
        PV_AUTO_PTR(pv_error) error = pv_tree_scope_add(&sampler->tree, options->other_pids[i]);
        if (error && error->status != PV_GONE)
            pv_log_note("leaving out a process: %s", error->message);
    }
}

void pv_session_init(struct pv_session *session, const struct pv_record_options *options)
{
    *session = (struct pv_session){.options = options, .end = PV_LOOP_END_FAILURE};
    if (pv_sudo_user_find(&session->owner))
        session->sudo_user = &session->owner;
}

static struct pv_error *launch(struct run *run, char *const *program)
{
    struct pv_session *session = run->session;
    const struct pv_record_options *options = session->options;
    name_run(run->sampler.resolver.profile, options->program, NULL);
    PV_TRY(pv_sampler_open_engine(&run->sampler));
    /* It would be too early for the program to get it. */
    if (pv_signals_wait(&session->signals, 0, false) == PV_WAKE_STOP)
        return pv_error_new(PV_FAILED, "interrupted before '%s' was started", *options->program);

    struct pv_launch_plan plan = {program, options->streams, session->sudo_user,
                                  run->sampler.descriptor_limit};
    PV_TRY(pv_launch_start(&session->launch, &plan));
    PV_TRY(pv_self_sampling_await(&run->self_sampling, &session->signals));
    PV_AUTO_PTR(pv_error) error = pv_sampler_open(&run->sampler, session->launch.pid);
    if (error && error->status != PV_GONE)
        return PV_TAKE(error);
    if (error)
        pv_tree_scope_add_ended(&run->sampler.tree, session->launch.pid);
    pv_self_sampling_open_gate(&run->self_sampling);
    return NULL;
}

static struct pv_error *attach(struct run *run)
{
    const struct pv_record_options *options = run->session->options;
    PV_TRY(pv_sampler_open(&run->sampler, options->pid));
    add_other_pids(&run->sampler, options);
    name_run(run->sampler.resolver.profile, NULL, run->sampler.tree.root->process);
    return NULL;
}

/* False, with the reason in the session's `end`, if none came. */
static bool await_runtime(struct run *run, const struct pv_loop *loop)
{
    struct pv_session *session = run->session;
    struct pv_tree_scope *tree = &run->sampler.tree;
    int64_t start = pv_clock_now(), patience = patience_for(session->options);
    bool has_spoken = false;
    while (!pv_tree_scope_search(tree)) {
        int64_t now = pv_clock_now();
        int64_t gap = PV_MIN(PV_MAX((now - start) / 50, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP);
        if (!has_spoken && now - start >= QUIET_WAIT) {
            pv_log_note("waiting for Python to start in process %d", tree->root->process->pid);
            has_spoken = true;
        }
        pv_launch_collect(&session->launch);
        if (tree->scope.has_ended)
            session->end = PV_LOOP_END_EXIT;
        else if (pv_tree_scope_is_hopeless(tree))
            session->end = PV_LOOP_END_FAILURE;
        else if (patience && now - start >= patience)
            session->end = PV_LOOP_END_TIME;
        else if (pv_loop_sleep(loop, now + gap) == PV_WAKE_STOP)
            session->end = PV_LOOP_END_SIGNAL;
        else
            continue;
        return false;
    }
    return true;
}

static void note_first_tick(struct run *run)
{
    int64_t start = run->sampler.resolver.first_tick;
    run->listener_due = start + run->listener.gap;
    if (run->session->options->announces_start) {
        printf("%" PRId64 "\n", start);
        fflush(stdout);
    }
}

static int64_t attend(void *context, int64_t now)
{
    struct run *run = context;
    struct pv_session *session = run->session;
    if (!run->listener_due)
        note_first_tick(run);
    struct pv_run so_far = run->sampler.resolver.profile->run;
    if (run->progress.is_on)
        so_far.samples += pv_ongoing_waits_ticks(run->sampler.resolver.profile);
    pv_progress_update(&run->progress, &so_far);
    pv_busy_children_check(&session->busy_children, &run->sampler.tree, now);
    pv_launch_collect(&session->launch);
    if (now >= run->listener_due) {
        run->listener_due = now + run->listener.gap;
        if (!run->listener.attend(run->listener.context))
            return PV_LOOP_STOP;
    }
    return PV_MIN(run->listener_due, session->busy_children.next_check);
}

static void before_suspend(void *context)
{
    const struct pv_session_listener *listener = &((struct run *)context)->listener;
    if (listener->before_suspend)
        listener->before_suspend(listener->context);
}

static struct pv_error *sample(struct run *run)
{
    struct pv_session *session = run->session;
    const struct pv_record_options *options = session->options;
    struct pv_loop loop = {&run->sampler, &session->signals, options->duration,
                           .listener = {attend, before_suspend, .context = run}};
    pv_schedule_be_punctual();
    if (!await_runtime(run, &loop))
        return pv_tree_scope_no_runtime(&run->sampler.tree);

    run->sampler.resolver.profile->run.started = pv_clock_read(CLOCK_REALTIME);
    pv_busy_children_check(&session->busy_children, &run->sampler.tree, pv_clock_now());
    if (run->listener.begin)
        run->listener.begin(run->listener.context);
    /* A launched program's output would run into the line. */
    if (!options->hide_progress && (!options->program || options->streams != PV_STREAMS_INHERITED))
        pv_progress_begin(&run->progress, options->duration);
    session->end = pv_loop_run(&loop);
    run->sampler.resolver.profile->run.is_complete =
        options->program && session->end == PV_LOOP_END_EXIT && !session->signals.stop_signal;
    pv_busy_children_check_last(&session->busy_children, &run->sampler.tree);
    return NULL;
}

struct pv_error *pv_session_run(struct pv_session *session, struct pv_profile *profile,
                                struct pv_session_listener listener)
{
    const struct pv_record_options *options = session->options;
    pv_signals_hold(&session->signals);
    char *const *program = options->program;
    if (program)
        pv_launch_prepare(&session->launch, &session->signals);
    struct pv_sampler_options sampling = options->sampler;
    sampling.is_launched = program != NULL;
    sampling.other_children = program ? &session->launch.other_children : NULL;
    sampling.outlasts_root = sampling.subprocesses && options->duration;
    PV_AUTO(run) run = {session, .listener = listener};
    PV_TRY(pv_self_sampling_prepare(&run.self_sampling, &program, &sampling));
    pv_sampler_init(&run.sampler, &sampling, profile);
    PV_TRY(program ? launch(&run, program) : attach(&run));
    return sample(&run);
}

void pv_session_begin_end(struct pv_session *session)
{
    const struct pv_record_options *options = session->options;
    struct pv_ending *ending = &session->ending;
    *ending = (struct pv_ending){&session->launch, .kill_after = options->kill_after};
    if (session->end == PV_LOOP_END_TIME)
        ending->cause = PV_ENDING_DURATION;
    if (session->end == PV_LOOP_END_LISTENER)
        ending->cause = PV_ENDING_QUIT;
    /* A program that cannot be profiled still gets its time. */
    if (session->end == PV_LOOP_END_FAILURE && options->duration && !session->signals.stop_signal) {
        ending->cause = PV_ENDING_DURATION;
        ending->due = pv_clock_now() + options->duration;
    }
    pv_ending_begin(ending);
}

int pv_session_end(struct pv_session *session, const struct pv_error *failure)
{
    int status = pv_ending_finish(&session->ending, failure);
    return session->options->ignores_status ? 0 : status;
}

void pv_session_release(struct pv_session *session)
{
    pv_busy_children_release(&session->busy_children);
    pv_launch_release(&session->launch);
    pv_signals_release(&session->signals);
}
