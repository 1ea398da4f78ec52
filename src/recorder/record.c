#include "recorder/record.h"

#include "base/log.h"
#include "format/stats.h"
#include "profile/analysis/episodes/search.h"
#include "profile/transform/filter.h"
#include "recorder/backup.h"
#include "recorder/session.h"
#include "ui/summary.h"

struct recording {
    const struct pv_record_options *options;
    struct pv_session session;
    struct pv_output *output, *stats;
    struct pv_profile profile;
    struct pv_stream stream; /* of a format that is streamed, */
    struct pv_backup backup; /* or else */
    bool has_told_failure;
};

static void recording_release(struct recording *recording)
{
    pv_stream_release(&recording->stream);
    pv_backup_release(&recording->backup);
    pv_output_free_at(&recording->output);
    pv_output_free_at(&recording->stats);
    pv_profile_release(&recording->profile);
    pv_session_release(&recording->session);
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

/* The run goes on without its file if its end would end a program, unless a reader has left. */
static bool append_to_output(struct recording *recording)
{
    const struct pv_error *failure = pv_stream_append(&recording->stream);
    pv_profile_drop_times(&recording->profile);
    if (!failure || !recording->options->program || failure->status == PV_GONE)
        return !failure;
    if (!recording->has_told_failure)
        pv_log_note("%s; the program goes on, and the rest is not recorded", failure->message);
    recording->has_told_failure = true;
    return true;
}

static bool append(void *context)
{
    struct recording *recording = context;
    pv_backup_append(&recording->backup);
    return !recording->options->format->is_streamed || append_to_output(recording);
}

static void begin(void *context)
{
    struct recording *recording = context;
    if (recording->options->format->is_streamed)
        pv_stream_init(&recording->stream, &recording->profile, recording->output, false);
    else
        pv_backup_begin(&recording->backup, &recording->profile, recording->output);
    /* There is then something to open, however soon pitviper is killed. */
    append(recording);
    if (recording->options->voice)
        recording->options->voice->begin(recording->options);
}

static void conclude(struct recording *recording, bool is_written)
{
    const struct pv_record_options *options = recording->options;
    struct pv_record_outcome outcome = {
        .profile = &recording->profile,
        .has_ended = recording->session.end == PV_LOOP_END_EXIT,
        .was_interrupted = recording->session.signals.stop_signal != 0,
        .path = is_written ? pv_output_path(recording->output) : NULL,
        .hint = pv_busy_children_hint(&recording->session.busy_children),
    };
    if (options->voice) {
        options->voice->end(options, &outcome);
        return;
    }
    if (!pv_format_is_view(options->format, &options->view))
        pv_filter_prepare_view(&recording->profile);
    struct pv_summary_end end = {outcome.hint, pv_ending_remark(&recording->session.ending),
                                 outcome.path, options->format->name};
    pv_summary_print(stderr, &recording->profile, &options->view, end);
}

static struct pv_error *apply_labels(struct recording *recording)
{
    const struct pv_label_options *labels = recording->options->labels;
    return labels ? pv_filter_apply(&(struct pv_filter){.labels = *labels}, &recording->profile)
                  : NULL;
}

/* Each destination gets its chance, whatever becomes of the other. */
static struct pv_error *write_results(struct recording *recording, bool *is_written)
{
    if (pv_format_is_view(recording->options->format, &recording->options->view))
        pv_filter_prepare_view(&recording->profile);
    struct pv_error *error = recording->options->format->is_streamed
                                 ? pv_stream_finish(&recording->stream)
                                 : apply_labels(recording) ?: pv_output_write(recording->output, write_profile, recording);
    *is_written = !error;
    if (error && error->status != PV_GONE)
        pv_backup_keep(&recording->backup);
    pv_backup_release(&recording->backup);
    if (!recording->stats)
        return error;
    PV_AUTO_PTR(pv_error)
    stats_error = pv_output_write(recording->stats, write_stats, &recording->profile);
    return error ?: PV_TAKE(stats_error);
}

static struct pv_error *open_outputs(struct recording *recording)
{
    const struct pv_record_options *options = recording->options;
    const struct pv_owner *owner = recording->session.sudo_user;
    PV_TRY(options->is_default_output
               ? pv_output_open_new(options->output, owner, &recording->output)
               : pv_output_open(options->output, owner, &recording->output));
    if (options->writes_in_place)
        pv_output_keep_in_place(recording->output);
    return options->stats ? pv_output_open(options->stats, owner, &recording->stats) : NULL;
}

/* An HTML report has all kinds of episode, and the summary has stalls. */
static struct pv_error *sample(struct recording *recording, struct pv_session_listener listener)
{
    struct pv_profile *profile = &recording->profile;
    PV_AUTO_PTR(pv_episode_search) search = pv_episode_search_begin(
        profile, (struct pv_episode_options){recording->options->stall_threshold,
                                             .only_stalls = profile->detail != PV_DETAIL_BINS});
    PV_TRY(pv_session_run(&recording->session, profile, listener));
    pv_episode_search_finish(search, profile->run.duration);
    return NULL;
}

struct pv_error *pv_record(const struct pv_record_options *options, int *status)
{
    if (options->announces_start)
        setpgid(0, 0);
    PV_AUTO(recording) recording = {.options = options};
    pv_profile_init(&recording.profile, pv_format_detail(options->format, &options->view));
    recording.profile.run.my_code =
        pv_profile_add_string(&recording.profile, options->my_code ?: "");
    struct pv_session *session = &recording.session;
    pv_session_init(session, options);
    PV_TRY(open_outputs(&recording));

    struct pv_session_listener listener = {
        .begin = begin, .attend = append, .context = &recording, .gap = PV_STREAM_GAP};
    struct pv_error *error = sample(&recording, listener);
    bool has_profile = !error;
    bool is_written = false;
    if (has_profile)
        error = write_results(&recording, &is_written);
    pv_session_begin_end(session);
    if (has_profile)
        conclude(&recording, is_written);
    *status = pv_session_end(session, error);
    return error;
}
