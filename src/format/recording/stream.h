/* Keeps a recording's file up to date during a run. Another thread does the writing, so that a slow
 * disk or a pipe that nobody reads holds up no tick. */
#pragma once

#include <pthread.h>

#include "format/io/output.h"
#include "format/recording/writer.h"

/* How often to append. A kill is to cost at most a second, of which a worker's sample spends 300 ms
 * waiting for its caller. */
#define PV_STREAM_GAP (500 * PV_MILLISECOND)

/* All zeros can be released. */
struct pv_stream {
    struct pv_output *output;
    struct pv_profile *profile;
    struct pv_recording_writer writer;
    bool is_busy;
    pthread_t thread;

    /* These belong to the thread while it is busy. */
    struct pv_text bytes;
    bool has_file, is_last;
    double seconds, safe_seconds; /* of the run that `bytes` reach to, and that the file does */
    struct pv_error *failure;
};

/* Before the first sample. Neither is owned. Unless the output `has_file`, the first append
 * replaces any old one. */
void pv_stream_init(struct pv_stream *stream, struct pv_profile *profile, struct pv_output *output,
                    bool has_file);

/* Writes the samples that are new, unless the last write is still under way. Once writing has
 * failed it gives that failure, which stays the stream's, and keeps no more samples. */
const struct pv_error *pv_stream_append(struct pv_stream *stream);

/* Writes the rest, and waits for it. Gives any failure, also an earlier one. */
PV_MUST_CHECK struct pv_error *pv_stream_finish(struct pv_stream *stream);

void pv_stream_release(struct pv_stream *stream);
