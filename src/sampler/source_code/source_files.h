/* Fills a profile's sources while it is recorded, since a process's files may be gone by the end.
 *
 * Only files in which a sample has a frame are read. A process chooses those names, so each is read
 * through its own root and with its own rights. */
#pragma once

#include "profile/model/profile.h"
#include "sampler/process_table.h"
#include "sampler/source_code/source_fetch.h"

/* All zeros is the start. */
struct pv_source_files {
    struct pv_map watched; /* by pid */
    int64_t next_sweep;
    size_t totals_seen;
    PV_ARRAY(bool) stacks_seen;
    struct pv_map claims;                       /* by file: how its reading stands */
    PV_ARRAY(struct pv_source_fetch *) fetches; /* the first is under way, if `is_busy` */
    bool is_busy;
    size_t size;      /* of the texts so far */
    size_t too_large; /* files that were past a limit */
    bool lacked_rights;
};

/* After each tick. It waits for nothing, and makes no system call unless something is new. */
void pv_source_files_advance(struct pv_source_files *sources, const struct pv_process_table *table,
                             struct pv_profile *profile);

/* Once the profile has all its samples. Says what had to be left out. */
void pv_source_files_finish(struct pv_source_files *sources, const struct pv_process_table *table,
                            struct pv_profile *profile);

void pv_source_files_release(struct pv_source_files *sources);
