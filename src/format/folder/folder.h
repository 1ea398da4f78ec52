/* Merges a window of the agent's intervals into one profile, each at its place on the clock
 * (profile/model/coverage.h). It holds one interval at a time besides the result. */
#pragma once

#include "format/folder/window.h"

struct pv_folder_options {
    struct pv_window window;
    /* Otherwise those of one application and container become one, once the filter has seen them:
     * a host starts new ones without end. */
    bool keeps_processes;
};

/* As pv_load(), for the agent's folders and single files of its intervals. An interval that cannot
 * be read is named, counted and left out. Fails if none is left. */
PV_MUST_CHECK struct pv_error *pv_folder_load(char *const *paths,
                                              const struct pv_folder_options *options,
                                              const struct pv_filter *filter,
                                              struct pv_profile *profile);
