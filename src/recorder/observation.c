#include "recorder/observation.h"

#include "base/clock.h"
#include "base/log.h"
#include "recorder/pypy/start.h"
#include "recorder/sudo_user.h"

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
        PV_AUTO_PTR(pv_error) error = pv_family_add(&sampler->family, options->companions[i]);
        if (error && error->status != PV_GONE)
            pv_log_note("leaving out a process: %s", error->message);
    }
}

void pv_observation_init(struct pv_observation *observation,
                         const struct pv_record_options *options)
{
    *observation = (struct pv_observation){.options = options, .end = PV_LOOP_END_FAILURE};
    if (pv_sudo_user_find(&observation->owner))
        observation->sudo_user = &observation->owner;
}

static struct pv_error *launch(struct pv_observation *observation, struct pv_sampler *sampler,
                               char *const *program, struct pv_pypy_start *pypy)
{
    const struct pv_record_options *options = observation->options;
    PV_TRY(pv_sampler_start_engine(sampler));
    /* It would be too early for the program to get it. */
    if (pv_signals_wait(&observation->signals, 0, false) == PV_WAKE_STOP)
        return pv_error_new(PV_FAILED, "interrupted before '%s' was started", *options->program);
    struct pv_launch_plan plan = {program, options->streams, observation->sudo_user,
                                  sampler->descriptor_limit};
    PV_TRY(pv_launch_start(&observation->launch, &plan));
    PV_TRY(pv_pypy_start_await(pypy, &observation->signals));
    PV_AUTO_PTR(pv_error) error = pv_sampler_open(sampler, observation->launch.pid);
    if (!error || error->status != PV_GONE)
        return PV_TAKE(error);
    pv_family_add_ended(&sampler->family, observation->launch.pid);
    return NULL;
}

struct pv_error *pv_observation_run(struct pv_observation *observation, struct pv_profile *profile,
                                    struct pv_loop_listener listener)
{
    const struct pv_record_options *options = observation->options;
    pv_signals_hold(&observation->signals);
    char *const *program = options->program;
    if (program)
        pv_launch_prepare(&observation->launch, &observation->signals);
    struct pv_sampler_options sampling = options->sampler;
    sampling.is_launched = program != NULL;
    sampling.strangers = program ? &observation->launch.strangers : NULL;
    sampling.outlasts_root = sampling.subprocesses && options->duration;
    PV_AUTO(pv_pypy_start) pypy = {0};
    PV_TRY(pv_pypy_start_prepare(&pypy, &program, &sampling));
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, &sampling, profile);
    PV_TRY(program ? launch(observation, &sampler, program, &pypy)
                   : pv_sampler_open(&sampler, options->pid));
    add_companions(&sampler, options);
    name_run(profile, options->program, sampler.family.root->process);
    PV_TRY(pv_pypy_start_finish(&pypy, &sampler));

    struct pv_loop loop = {
        .sampler = &sampler,
        .signals = &observation->signals,
        .launch = &observation->launch,
        .busy_children = &observation->busy_children,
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
    PV_TRY(pv_loop_run(&loop, &observation->end));
    pv_busy_children_check_last(&observation->busy_children, &sampler.family);
    return NULL;
}

void pv_observation_begin_end(struct pv_observation *observation)
{
    const struct pv_record_options *options = observation->options;
    struct pv_ending *ending = &observation->ending;
    *ending = (struct pv_ending){&observation->launch, .kill_after = options->kill_after};
    if (observation->end == PV_LOOP_END_TIME)
        ending->cause = PV_ENDING_DURATION;
    if (observation->end == PV_LOOP_END_LISTENER)
        ending->cause = PV_ENDING_QUIT;
    /* A program that cannot be profiled still gets its time. */
    if (observation->end == PV_LOOP_END_FAILURE && options->duration &&
        !observation->signals.stop_signal) {
        ending->cause = PV_ENDING_DURATION;
        ending->due = pv_clock_now() + options->duration;
    }
    pv_ending_begin(ending);
}

int pv_observation_end(struct pv_observation *observation, const struct pv_error *failure)
{
    int status = pv_ending_finish(&observation->ending, failure);
    return observation->options->ignores_status ? 0 : status;
}

void pv_observation_release(struct pv_observation *observation)
{
    pv_busy_children_release(&observation->busy_children);
    pv_launch_release(&observation->launch);
    pv_signals_release(&observation->signals);
}
