/* The lines at which threads waited, each with who ended its waits or was waited for.
 *
 * Both are the lines that samples are charged to (blame.h). A line has an entry for each category
 * of wait, and for each part of the hottest lines. */
#pragma once

#include "profile/analysis/hot_lines.h"

struct pv_waiting_line {
    pv_frame_id frame;
    enum pv_category category;
    enum pv_hot_part part;
    uint64_t ticks, waits;           /* the second is 0 if they were not counted */
    size_t first_ender, ender_count; /* in `ranked_enders` */
};

enum pv_ender_kind {
    PV_ENDER_UNKNOWN,
    PV_ENDER_WAKER,
    PV_ENDER_OWNER,  /* of what was waited for */
    PV_ENDER_JOINED, /* a thread that has ended */
};

struct pv_ender {
    uint32_t line; /* an index of `lines` */
    enum pv_ender_kind kind;
    pv_frame_id frame; /* of a waker or an owner; a marker if it has no frames, or is no thread */
    int32_t pid;       /* 0 if it is in the waiter's process; -1 if it is in several others */
    uint64_t ticks;
};

/* All zeros can be released. */
struct pv_waits {
    const struct pv_profile *profile;
    PV_ARRAY(struct pv_waiting_line) lines;
    PV_ARRAY(struct pv_ender) enders;
    PV_ARRAY(uint32_t) ranked_lines, ranked_enders; /* indexes, the longest first */
    PV_ARRAY(uint32_t) total_enders; /* by total: 1 + an index of `enders`, or 0 if it is no wait */
    bool has_wakers;                 /* the scheduler was watched */
};

/* The hottest lines' profile must outlive the result. */
void pv_waits_init(struct pv_waits *waits, const struct pv_hot_lines *hot);
void pv_waits_release(struct pv_waits *waits);
