#include "format/recording/stream.h"

#include <errno.h>

#include "base/background.h"
#include "base/log.h"
#include "base/text_stream.h"
#include "profile/run.h"

static void put_bytes(FILE *out, const void *context)
{
    const struct pv_stream *stream = context;
    fwrite(pv_text_string(&stream->bytes), 1, pv_text_length(&stream->bytes), out);
}

static struct pv_error *append_bytes(struct pv_stream *stream)
{
    struct pv_error *error = pv_output_append(stream->output, put_bytes, stream, stream->is_last);
    if (!error || error->status == PV_GONE)
        return error;
    return pv_error_remedy(error, "its first %.1f s are whole, and can be opened; for more, %s",
                           stream->safe_seconds, error->remedy);
}

static void *deliver(void *context)
{
    struct pv_stream *stream = context;
    stream->failure = stream->has_begun ? append_bytes(stream)
                                        : pv_output_write(stream->output, put_bytes, stream);
    stream->has_begun = true;
    stream->safe_seconds = stream->seconds;
    return NULL;
}

static void encode(struct pv_stream *stream)
{
    pv_text_release(&stream->bytes);
    FILE *out = pv_text_stream_open(&stream->bytes);
    (stream->is_last ? pv_recording_finish : pv_recording_append)(&stream->writer, out,
                                                                  stream->profile);
    fclose(out);
    pv_profile_drop_times(stream->profile);
    stream->seconds = pv_run_seconds(&stream->profile->run);
}

static void await_thread(struct pv_stream *stream)
{
    if (stream->is_busy)
        pthread_join(stream->thread, NULL);
    stream->is_busy = false;
}

/* A reader that has left wants no more. */
static bool go_on_without_file(struct pv_stream *stream)
{
    if (!stream->outlasts_disk || stream->failure->status == PV_GONE)
        return false;
    if (!stream->has_said_so)
        pv_log_note("%s; the program goes on, and the rest is not recorded",
                    stream->failure->message);
    stream->has_said_so = true;
    pv_profile_drop_times(stream->profile);
    return true;
}

bool pv_stream_append(struct pv_stream *stream)
{
    if (stream->is_busy && pthread_tryjoin_np(stream->thread, NULL) == EBUSY)
        return true;
    stream->is_busy = false;
    if (stream->failure)
        return go_on_without_file(stream);
    encode(stream);
    stream->is_busy = pv_background_start(&stream->thread, deliver, stream);
    if (!stream->is_busy)
        deliver(stream);
    return true;
}

struct pv_error *pv_stream_finish(struct pv_stream *stream)
{
    await_thread(stream);
    if (!stream->failure) {
        stream->is_last = true;
        encode(stream);
        deliver(stream);
    }
    return PV_TAKE(stream->failure);
}

void pv_stream_release(struct pv_stream *stream)
{
    await_thread(stream);
    pv_recording_writer_release(&stream->writer);
    pv_text_release(&stream->bytes);
    pv_error_free(stream->failure);
}
