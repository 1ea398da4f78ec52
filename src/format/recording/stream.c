#include "format/recording/stream.h"

#include <errno.h>

#include "base/background.h"
#include "base/text.h"
#include "profile/model/run.h"

void pv_stream_init(struct pv_stream *stream, struct pv_profile *profile, struct pv_output *output,
                    bool has_file)
{
    *stream = (struct pv_stream){.output = output, .profile = profile, .has_file = has_file};
    profile->queues_samples = true;
}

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
    stream->failure = stream->has_file ? append_bytes(stream)
                                       : pv_output_write(stream->output, put_bytes, stream);
    stream->has_file = true;
    stream->safe_seconds = stream->seconds;
    return NULL;
}

static void encode(struct pv_stream *stream)
{
    pv_text_release(&stream->bytes);
    FILE *out = pv_text_stream_open(&stream->bytes);
    /* A view that owns nothing. */
    struct pv_profile news = *stream->profile;
    news.timeline = news.queue;
    (stream->is_last ? pv_recording_finish : pv_recording_append)(&stream->writer, out, &news);
    fclose(out);
    stream->profile->queue.count = 0;
    stream->seconds = pv_run_seconds(&stream->profile->run);
}

static void await_thread(struct pv_stream *stream)
{
    if (stream->is_busy)
        pthread_join(stream->thread, NULL);
    stream->is_busy = false;
}

const struct pv_error *pv_stream_append(struct pv_stream *stream)
{
    if (stream->is_busy && pthread_tryjoin_np(stream->thread, NULL) == EBUSY)
        return NULL;
    stream->is_busy = false;
    if (stream->failure) {
        stream->profile->queues_samples = false;
        return stream->failure;
    }
    encode(stream);
    stream->is_busy = pv_background_start(&stream->thread, deliver, stream);
    if (!stream->is_busy)
        deliver(stream);
    return NULL;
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
    *stream = (struct pv_stream){0};
}
