#include "recorder/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "recorder/launch/sudo_user.h"
#include "recorder/pypy/start.h"

/* Long enough for a wrapper script to start Python, short enough to report a mistaken pid. */
#define ATTACH_PATIENCE (3 * PV_SECOND)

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

static void add_companions(struct pv_sampler *sampler, const struct pv_record_options *options)
{
    for (size_t i = 0; i < options->companion_count; i++) {
        PV_AUTO_PTR(pv_error) error = pv_tree_scope_add(&sampler->tree, options->companions[i]);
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

static struct pv_error *launch(struct pv_session *session, struct pv_sampler *sampler,
                               char *const *program, struct pv_pypy_start *pypy)
{
    const struct pv_record_options *options = session->options;
    PV_TRY(pv_sampler_start_engine(sampler));
    /* It would be too early for the program to get it. */
    if (pv_signals_wait(&session->signals, 0, false) == PV_WAKE_STOP)
        return pv_error_new(PV_FAILED, "interrupted before '%s' was started", *options->program);
    struct pv_launch_plan plan = {program, options->streams, session->sudo_user,
                                  sampler->descriptor_limit};
    PV_TRY(pv_launch_start(&session->launch, &plan));
    PV_TRY(pv_pypy_start_await(pypy, &session->signals));
    PV_AUTO_PTR(pv_error) error = pv_sampler_open(sampler, session->launch.pid);
    if (!error || error->status != PV_GONE)
        return PV_TAKE(error);
    pv_tree_scope_add_ended(&sampler->tree, session->launch.pid);
    return NULL;
}

struct pv_error *pv_session_run(struct pv_session *session, struct pv_profile *profile,
                                struct pv_loop_listener listener)
{
    const struct pv_record_options *options = session->options;
    pv_signals_hold(&session->signals);
    char *const *program = options->program;
    if (program)
        pv_launch_prepare(&session->launch, &session->signals);
    struct pv_sampler_options sampling = options->sampler;
    sampling.is_launched = program != NULL;
    sampling.strangers = program ? &session->launch.strangers : NULL;
    sampling.outlasts_root = sampling.subprocesses && options->duration;
    PV_AUTO(pv_pypy_start) pypy = {0};
    PV_TRY(pv_pypy_start_prepare(&pypy, &program, &sampling));
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, &sampling, profile);
    PV_TRY(program ? launch(session, &sampler, program, &pypy)
                   : pv_sampler_open(&sampler, options->pid));
    add_companions(&sampler, options);
    name_run(profile, options->program, sampler.tree.root->process);
    PV_TRY(pv_pypy_start_finish(&pypy, &sampler));

    struct pv_loop loop = {
        .sampler = &sampler,
        .signals = &session->signals,
        .launch = &session->launch,
        .busy_children = &session->busy_children,
        .profile = profile,
        .rate = options->sampler.rate,
        .duration = options->duration,
        .patience = patience_for(options),
        /* A launched program's output would run into the line. */
        .shows_progress = !options->hide_progress &&
                          (!options->program || options->streams != PV_STREAMS_INHERITED),
        .announces_start = options->announces_start,
        .listener = listener,
    };
    PV_TRY(pv_loop_run(&loop, &session->end));
    pv_busy_children_check_last(&session->busy_children, &sampler.tree);
    return NULL;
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
