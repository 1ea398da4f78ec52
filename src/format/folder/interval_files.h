/* Reads one interval from the best of its files. A file that cannot be read is named in the log,
 * and the next best is tried. */
#pragma once

#include "format/folder/listing.h"
#include "format/reader.h"

/* All zeros to begin with. */
struct pv_interval_files {
    /* Files that are forbidden or another profiler's. A folder can have thousands, so only the
     * first is named. */
    size_t refused;
    size_t from_col; /* intervals that were read from a .col file */
};

/* Learns its times, rate and number of samples, from the first line of its .col file if it can.
 * Only the first call reads. False if no file tells. */
bool pv_interval_files_describe(struct pv_interval_files *files, struct pv_listed *listed);

/* Fills the reading's profile, which is newly initialised, with an interval that is described.
 * False if no file has all of its samples. */
bool pv_interval_files_read(struct pv_interval_files *files, struct pv_listed *listed,
                            struct pv_reading *reading);

/* Logs how many files were refused but not named. */
void pv_interval_files_note(const struct pv_interval_files *files);
