/* Keeps a growing profile's samples in a temporary file rather than in memory, so that they can be
 * saved as a recording at any moment. */
#pragma once

#include "format/io/output.h"
#include "format/recording/writer.h"

/* Set `profile`, which keeps a timeline, and leave the rest zero. */
struct pv_journal {
    struct pv_profile *profile;
    struct pv_run at_start;
    struct pv_recording_writer writer;
    FILE *file;
    int failure; /* the errno value with which writing ended, or 0 */
};

/* Empties the profile's timeline into the file. A failure shows only when saving. */
void pv_journal_drain(struct pv_journal *journal);

/* Forgets all samples so far. Later ones are timed from this moment. */
void pv_journal_restart(struct pv_journal *journal);

/* Writes a new file in the working directory, and gives its name, which the caller frees. `owner`
 * may be NULL. */
PV_MUST_CHECK struct pv_error *pv_journal_save(struct pv_journal *journal,
                                               const struct pv_owner *owner, char **path);

void pv_journal_release(struct pv_journal *journal);
