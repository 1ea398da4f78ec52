/* Guards against a new script that has taken the very addresses of a dead one.
 *
 * A program that makes scripts alike can get the same closure, function and code addresses after a
 * full collection. An old sample's pointers then all agree with the wrong function, and what is
 * left of a dead script agrees with a new sample. V8 publishes no count of collections, so any sign
 * that code was freed stands in for one. For a while after it, a late sample may only have scripts
 * that were seen before it was taken. And a script must show again that it still runs. */
#pragma once

#include "base/map.h"

/* All zeros is empty. */
struct pv_node_history {
    struct pv_map first_seen; /* by script */
    struct pv_map last_run;   /* by script: the time of the last sample that was tied to it */
    int64_t freed_at;         /* the time of the last sample that showed freed code */
    int64_t wary_until;

    /* Of this walk. */
    int64_t time, now;
    bool has_trusted; /* a script that it would refuse after a sign of freed code */
    bool has_sign;
};

/* `time` is that of the sample, and is `now` for a thread that is still there. */
void pv_node_history_begin(struct pv_node_history *history, int64_t time, int64_t now);
void pv_node_history_note_freed_code(struct pv_node_history *history);

/* Whether the sample may have this script. It `is_tied` if the frame itself leads to it. */
bool pv_node_history_admits(struct pv_node_history *history, uint64_t script, bool is_tied);

/* False if this walk has admitted a script that it might now refuse. */
bool pv_node_history_confirm(const struct pv_node_history *history);

size_t pv_node_history_size(const struct pv_node_history *history);
void pv_node_history_release(struct pv_node_history *history);
