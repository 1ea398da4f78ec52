/* Describes a process for a profile of a whole host: its name, application and container.
 *
 * A process is read when it is first sampled in an interval. That can be just after its end, so
 * what was last read is kept. */
#pragma once

#include "host/container.h"
#include "profile/model/profile.h"
#include "source/target.h"

struct pv_tagger {
    struct pv_containers containers;
    bool exports_commands; /* or else a process's name stands for its command */
};

/* What was last read of one process. All zeros is nothing. */
struct pv_process_tags {
    struct pv_text texts; /* several, each with its terminator */
    int64_t read_at;
};

/* Whether the process is to be read again, given its entry. */
bool pv_process_tags_are_stale(const struct pv_process_tags *tags, const struct pv_target *target,
                               const struct pv_profile_process *entry);

/* Reads the process, and gives its entry. */
struct pv_profile_process pv_process_tags_read(struct pv_process_tags *tags,
                                               struct pv_tagger *tagger, struct pv_target *target,
                                               struct pv_profile *profile);
