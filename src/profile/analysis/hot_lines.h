/* The hottest lines, with which every view opens: the shown value, added up by the line that each
 * sample is charged to (blame.h). */
#pragma once

#include "profile/analysis/blame.h"
#include "profile/analysis/idle.h"
#include "profile/view/view.h"

/* Each sample is in one of these. */
enum pv_hot_part {
    PV_HOT_THREADS, /* the hottest lines proper */
    PV_HOT_IDLE,    /* see idle.h; empty unless samples or time are shown */
    PV_HOT_TASKS,   /* suspended */
    PV_HOT_PART_COUNT,
};

struct pv_hot_line {
    pv_frame_id frame; /* of those on the line, the one that was charged most */
    uint64_t amount;
};

struct pv_hot_list {
    PV_ARRAY(struct pv_hot_line) ranked; /* the largest first; none is 0, or a marker */
    uint64_t whole; /* what shares are of; it includes samples without a line */
};

/* All zeros can be released. */
struct pv_hot_lines {
    struct pv_hot_list parts[PV_HOT_PART_COUNT];
    struct pv_blame blame;
    struct pv_idle idle;
};

/* The profile must outlive the result. */
void pv_hot_lines_init(struct pv_hot_lines *hot, const struct pv_profile *profile);
void pv_hot_lines_release(struct pv_hot_lines *hot);

/* `total` points into the profile's totals. */
enum pv_hot_part pv_hot_lines_part(const struct pv_hot_lines *hot, const struct pv_total *total);

/* How many of a part's first `most` lines to list. None if they would have no numbers, as the list
 * would then only repeat that of functions. */
size_t pv_hot_lines_count_shown(const struct pv_hot_lines *hot, enum pv_hot_part part,
                                const struct pv_view *view, size_t most);

/* Whether packages ran, but none of the user's code: a sign that it is installed among them. */
bool pv_hot_lines_lack_my_code(const struct pv_hot_lines *hot);
