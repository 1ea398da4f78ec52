/* Keeps a growing profile's samples in a temporary file rather than in memory, so that they can be
 * saved as a recording at any moment. */
#pragma once

#include "format/output.h"
#include "format/recording/writer.h"

/* Set `profile`, which keeps a timeline, and leave the rest zero. */
struct pv_spool {
    struct pv_profile *profile;
    struct pv_run at_start;
    struct pv_recording_writer writer;
    FILE *file;
    int failure; /* the errno value with which spooling ended, or 0 */
};

/* Empties the profile's timeline into the file. A failure shows only when saving. */
void pv_spool_drain(struct pv_spool *spool);

/* Forgets all samples so far. Later ones are timed from this moment. */
void pv_spool_restart(struct pv_spool *spool);

/* Writes a new file in the working directory, and gives its name, which the caller frees. `owner`
 * may be NULL. */
PV_MUST_CHECK struct pv_error *pv_spool_save(struct pv_spool *spool, const struct pv_owner *owner,
                                             char **path);

void pv_spool_release(struct pv_spool *spool);
