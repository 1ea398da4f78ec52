/* Decides when to search a target for runtimes again. Nothing announces that one has started, and
 * a search reads all of the process's mappings, and at worst scans its executable's data.
 *
 * A target with no runtime is searched often at first, and then less and less often. One that has
 * a runtime is searched only when its code changes. So is any target of the host's scope, where
 * most programs never get one, but also each time that its age has doubled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pv_target;

/* All zeros has not been searched. */
struct pv_detection {
    bool has_run;        /* since the last search; whoever sees that sets it */
    bool is_starting;    /* a runtime was then loaded, but not running */
    int64_t searched_at; /* when the last search that got an answer began */
    int64_t due;         /* no search before this */
    int64_t cpu_time;    /* of pitviper's thread, as the last search began */

    /* Of the process's code, when it last changed. */
    int64_t changed_at;
    uint64_t code_size, space_changes;
};

bool pv_detection_is_due(struct pv_target *target, int64_t now);

/* These go around a search. The first gives the time. */
int64_t pv_detection_begin(struct pv_target *target);
void pv_detection_end(struct pv_target *target, int64_t now, bool is_starting);

/* Makes a search due at once, for a target that has no runtime. */
static inline void pv_detection_hasten(struct pv_detection *detection)
{
    detection->has_run = true;
    detection->due = 0;
}
