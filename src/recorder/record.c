#include "recorder/record.h"

#include "format/recording/stream.h"
#include "format/stats.h"
#include "recorder/observation.h"
#include "ui/summary.h"

struct recording {
    const struct pv_record_options *options;
    struct pv_observation observation;
    struct pv_output *output, *stats;
    struct pv_profile profile;
    struct pv_stream stream;
};

static void recording_release(struct recording *recording)
{
    pv_stream_release(&recording->stream);
    pv_output_free_at(&recording->output);
    pv_output_free_at(&recording->stats);
    pv_profile_release(&recording->profile);
    pv_observation_release(&recording->observation);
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

static bool append(void *context)
{
    struct recording *recording = context;
    return pv_stream_append(&recording->stream);
}

static void announce(void *context)
{
    const struct recording *recording = context;
    if (recording->options->voice)
        recording->options->voice->begin(recording->options);
}

static struct pv_loop_listener listener_for(struct recording *recording)
{
    struct pv_loop_listener listener = {.begin = announce, .context = recording};
    if (!recording->options->format->is_streamed)
        return listener;
    recording->stream.output = recording->output;
    recording->stream.profile = &recording->profile;
    recording->stream.outlasts_disk = recording->options->program != NULL;
    listener.attend = append;
    listener.gap = PV_STREAM_GAP;
    return listener;
}

static void conclude(const struct recording *recording, bool is_written)
{
    const struct pv_record_options *options = recording->options;
    struct pv_record_outcome outcome = {
        .profile = &recording->profile,
        .has_ended = recording->observation.has_ended,
        .was_interrupted = recording->observation.signals.stop_signal != 0,
        .is_written = is_written,
    };
    if (options->voice)
        options->voice->end(options, &outcome);
    else
        pv_summary_print(stderr, &recording->profile, &options->view,
                         is_written ? options->output : NULL, options->format->name);
}

/* Each destination gets its chance, whatever becomes of the other. */
static struct pv_error *write_results(struct recording *recording, bool *is_written)
{
    struct pv_error *error = recording->options->format->is_streamed
                                 ? pv_stream_finish(&recording->stream)
                                 : pv_output_write(recording->output, write_profile, recording);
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
    pv_profile_init(&recording.profile, pv_format_detail(options->format, &options->view));
    struct pv_observation *observation = &recording.observation;
    pv_observation_init(observation, options);
    PV_TRY(pv_output_open(options->output, observation->invoker, &recording.output));
    if (options->writes_in_place)
        pv_output_keep_in_place(recording.output);
    if (options->stats)
        PV_TRY(pv_output_open(options->stats, observation->invoker, &recording.stats));

    struct pv_error *error =
        pv_observation_run(observation, &recording.profile, listener_for(&recording));
    bool has_profile = !error;
    bool is_written = false;
    if (has_profile)
        error = write_results(&recording, &is_written);
    *status = pv_observation_end(observation);
    if (has_profile)
        conclude(&recording, is_written);
    return error;
}
