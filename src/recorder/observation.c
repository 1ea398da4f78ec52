#include "recorder/observation.h"

#include "base/clock.h"
#include "base/log.h"
#include "recorder/invoker.h"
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
        PV_AUTO_PTR(pv_error) error = pv_family_add(&sampler->family, options->companions[i]);
        if (error && error->status != PV_GONE)
            pv_log_note("leaving out a process: %s", error->message);
    }
}

void pv_observation_init(struct pv_observation *observation,
                         const struct pv_record_options *options)
{
    *observation = (struct pv_observation){.options = options};
    if (pv_invoker_find(&observation->owner))
        observation->invoker = &observation->owner;
}

static struct pv_error *launch(struct pv_observation *observation, struct pv_sampler *sampler,
                               char *const *program, struct pv_pypy_start *pypy)
{
    const struct pv_record_options *options = observation->options;
    PV_TRY(pv_sampler_start_engine(sampler));
    if (options->sampler.subprocesses)
        pv_family_adopt_orphans(&sampler->family);
    PV_TRY(pv_launch_start(&observation->launch, program, options->capture, observation->invoker,
                           &observation->signals));
    PV_AUTO_PTR(pv_error) error = pv_pypy_start_await(pypy, &observation->signals);
    error = error ?: pv_sampler_open(sampler, observation->launch.pid);
    if (!error || error->status != PV_GONE)
        return PV_TAKE(error);
    observation->has_ended = true;
    return pv_error_new(PV_GONE, "'%s' ended before any Python was seen in it", *options->program);
}

struct pv_error *pv_observation_run(struct pv_observation *observation, struct pv_profile *profile,
                                    struct pv_loop_listener listener)
{
    const struct pv_record_options *options = observation->options;
    pv_signals_hold(&observation->signals);
    char *const *program = options->program;
    struct pv_sampler_options sampling = options->sampler;
    PV_AUTO(pv_pypy_start) pypy = {0};
    PV_TRY(pv_pypy_start_prepare(&pypy, &program, &sampling));
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, &sampling, profile);
    PV_TRY(program ? launch(observation, &sampler, program, &pypy)
                   : pv_sampler_open(&sampler, options->pid));
    add_companions(&sampler, options);
    name_run(profile, options->program, pv_family_root(&sampler.family)->process);
    PV_TRY(pv_pypy_start_finish(&pypy, &sampler));

    struct pv_loop loop = {
        .sampler = &sampler,
        .signals = &observation->signals,
        .profile = profile,
        .rate = options->sampler.rate,
        .duration = options->duration,
        .patience = patience_for(options),
        /* A launched program's output would run into the line. */
        .shows_progress = !options->hide_progress && (!options->program || options->capture),
        .announces_start = options->announces_start,
        .listener = listener,
    };
    struct pv_error *error = pv_loop_run(&loop);
    observation->has_ended = pv_sampler_has_ended(&sampler) && !observation->signals.stop_signal;
    return error;
}

int pv_observation_end(struct pv_observation *observation)
{
    if (observation->launch.pid && observation->has_ended) {
        int status = pv_launch_collect(&observation->launch);
        return observation->options->ignores_status ? 0 : status;
    }
    if (observation->launch.pid)
        pv_launch_end(&observation->launch, &observation->signals);
    return 0;
}

void pv_observation_release(struct pv_observation *observation)
{
    pv_launch_release(&observation->launch);
    pv_signals_release(&observation->signals);
}
