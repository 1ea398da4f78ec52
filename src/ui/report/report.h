/* Prints a profile as text: the facts of its run, what its time went to, and one view of it. */
#pragma once

#include <stdio.h>

#include "profile/view/view.h"

enum pv_report_kind {
    PV_REPORT_FLAT,
    PV_REPORT_TREE,
    PV_REPORT_CALLERS,
    PV_REPORT_LINES,
    PV_REPORT_WAITS,
    /* The rest show episodes, in the order of enum pv_episode_kind. */
    PV_REPORT_REQUESTS,
    PV_REPORT_SLOW,
    PV_REPORT_STALLS,
    PV_REPORT_KIND_COUNT,
};

extern const char *const pv_report_kind_names[PV_REPORT_KIND_COUNT];

static inline bool pv_report_shows_episodes(enum pv_report_kind kind)
{
    return kind >= PV_REPORT_REQUESTS;
}

struct pv_report_options {
    enum pv_report_kind kind;
    bool by_line, by_total;
    uint64_t limit; /* of rows, or of functions that each have several; 0 for the view's own */
};

/* The view of lines may read source files of this machine. */
void pv_report_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                     const struct pv_report_options *options);
