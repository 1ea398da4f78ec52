/* A recording that is kept beside an output which is written only at the end, so that a pitviper
 * that is killed leaves something to open. Its failures are logged, and do not end the run. */
#pragma once

#include "format/recording/stream.h"

/* All zeros is none, for which each call does nothing. */
struct pv_backup {
    struct pv_output *file;
    struct pv_stream stream;
};

/* Before the first sample. */
void pv_backup_begin(struct pv_backup *backup, struct pv_profile *profile,
                     const struct pv_output *output);

/* To be called every PV_STREAM_GAP. */
void pv_backup_append(struct pv_backup *backup);

/* For an output that could not be written: completes the recording, and says where it is. */
void pv_backup_keep(struct pv_backup *backup);

/* Deletes a recording that is not to be kept. */
void pv_backup_release(struct pv_backup *backup);
