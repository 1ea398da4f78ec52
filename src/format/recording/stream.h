/* Keeps a recording's file up to date during a run. Another thread does the writing, so that a slow
 * disk or a pipe that nobody reads holds up no tick. */
#pragma once

#include <pthread.h>

#include "format/output.h"
#include "format/recording/writer.h"

/* How often to append: "at least once a second", with room for a busy machine. */
#define PV_STREAM_GAP (750 * PV_MILLISECOND)

/* Set `output` and `profile`, which are not owned, and `outlasts_disk`. Leave the rest zero. */
struct pv_stream {
    struct pv_output *output;
    struct pv_profile *profile;
    bool outlasts_disk; /* the run is to go on if the disk fails, as its end would end a program */
    bool has_said_so;
    struct pv_recording_writer writer;
    bool is_busy;
    pthread_t thread;

    /* These belong to the thread while it is busy. */
    struct pv_text bytes;
    bool has_begun, is_last;
    double seconds, safe_seconds; /* of the run that `bytes` reach to, and that the file does */
    struct pv_error *failure;
};

/* Moves the timeline into the file, unless the last write is still under way. The first call
 * replaces any old file. False once writing has failed, and the run is to end. */
bool pv_stream_append(struct pv_stream *stream);

/* Writes the rest, and waits for it. Gives any failure, also an earlier one. */
PV_MUST_CHECK struct pv_error *pv_stream_finish(struct pv_stream *stream);

void pv_stream_release(struct pv_stream *stream);
