#include "recorder/record.h"

#include "base/clock.h"
#include "format/stats.h"
#include "recorder/invoker.h"
#include "recorder/launch.h"
#include "recorder/loop.h"
#include "ui/summary.h"

/* Long enough for a wrapper script to start Python, short enough to report a mistaken pid. */
#define ATTACH_PATIENCE (3 * PV_SECOND)

struct recording {
    const struct pv_record_options *options;
    struct pv_owner owner;
    const struct pv_owner *invoker; /* NULL without sudo */
    struct pv_output *output, *stats;
    struct pv_signals signals;
    struct pv_launch launch;
    struct pv_profile profile;
    bool has_ended; /* the process, by itself */
};

static void recording_release(struct recording *recording)
{
    pv_launch_release(&recording->launch);
    pv_output_free_at(&recording->output);
    pv_output_free_at(&recording->stats);
    pv_profile_release(&recording->profile);
    pv_signals_release(&recording->signals);
}

static int64_t patience_for(const struct pv_record_options *options)
{
    bool expects_python = options->program || options->sampler.subprocesses;
    if (expects_python || (options->duration && options->duration < ATTACH_PATIENCE))
        return options->duration;
    return ATTACH_PATIENCE;
}

static void name_run(struct recording *recording, struct pv_process *process)
{
    PV_AUTO(pv_text) command = {0};
    char *const *program = recording->options->program;
    for (char *const *word = program; word && *word; word++)
        pv_text_printf(&command, "%s%s", word == program ? "" : " ", *word);
    if (!program)
        pv_process_command(process, &command);
    recording->profile.run.command =
        pv_profile_add_string(&recording->profile, pv_text_string(&command));
}

static struct pv_error *sample(struct recording *recording)
{
    const struct pv_record_options *options = recording->options;
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, &options->sampler, &recording->profile);
    if (options->program) {
        PV_TRY(pv_sampler_start_engine(&sampler));
        if (options->sampler.subprocesses)
            pv_family_adopt_orphans(&sampler.family);
        PV_TRY(pv_launch_start(&recording->launch, options->program, options->capture,
                               recording->invoker, &recording->signals));
    }
    struct pv_error *error = pv_sampler_open(&sampler, recording->launch.pid ?: options->pid);
    if (error && error->status == PV_GONE && options->program) {
        pv_error_free(error);
        recording->has_ended = true;
        return pv_error_new(PV_GONE, "'%s' ended before any Python was seen in it",
                            *options->program);
    }
    PV_TRY(error);
    name_run(recording, pv_family_root(&sampler.family)->process);

    struct pv_loop loop = {
        .sampler = &sampler,
        .signals = &recording->signals,
        .profile = &recording->profile,
        .rate = options->sampler.rate,
        .duration = options->duration,
        .patience = patience_for(options),
        /* A launched program's output would run into the line. */
        .shows_progress = !options->hide_progress && (!options->program || options->capture),
    };
    error = pv_loop_run(&loop);
    recording->has_ended = pv_sampler_has_ended(&sampler) && !recording->signals.stop_signal;
    return error;
}

static void write_profile(FILE *out, const void *context)
{
    const struct recording *recording = context;
    recording->options->format->write(out, &recording->profile, &recording->options->view);
}

static void write_stats(FILE *out, const void *profile)
{
    pv_stats_write(out, profile);
}

/* Each destination gets its chance, whatever becomes of the other. */
static struct pv_error *write_results(struct recording *recording, bool *is_written)
{
    struct pv_error *error = pv_output_write(recording->output, write_profile, recording);
    *is_written = !error;
    if (!recording->stats)
        return error;
    PV_AUTO_PTR(pv_error)
    stats_error = pv_output_write(recording->stats, write_stats, &recording->profile);
    return error ?: PV_TAKE(stats_error);
}

struct pv_error *pv_record(const struct pv_record_options *options, int *status)
{
    PV_AUTO(recording) recording = {.options = options};
    enum pv_detail least_detail = options->view.threads ? PV_DETAIL_THREADS : PV_DETAIL_STACKS;
    pv_profile_init(&recording.profile, PV_MAX(options->format->detail, least_detail));
    if (pv_invoker_find(&recording.owner))
        recording.invoker = &recording.owner;
    PV_TRY(pv_output_open(options->output, recording.invoker, &recording.output));
    if (options->stats)
        PV_TRY(pv_output_open(options->stats, recording.invoker, &recording.stats));
    pv_signals_hold(&recording.signals);

    struct pv_error *error = sample(&recording);
    bool has_profile = !error;
    bool is_written = false;
    if (has_profile)
        error = write_results(&recording, &is_written);
    if (recording.launch.pid && recording.has_ended)
        *status = pv_launch_collect(&recording.launch);
    else if (recording.launch.pid)
        pv_launch_end(&recording.launch, &recording.signals);
    if (has_profile)
        pv_summary_print(stderr, &recording.profile, &options->view,
                         is_written ? options->output : NULL, options->format->name);
    return error;
}
