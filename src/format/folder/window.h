/* Chooses the intervals that a window of time touches, and opens no others but, after a gap, the
 * first line of the next. An interval is taken whole, as its samples have no times. */
#pragma once

#include "format/folder/interval_files.h"

/* Both are whole seconds since the epoch, and INT64_MIN and INT64_MAX leave an end open. An
 * interval's ends are cut to whole seconds too, as they are in its name and in what is printed. */
struct pv_window {
    struct pv_span span;
    struct pv_span rival; /* an interval that touches it too is left out; all zeros is none */
};

#define PV_ALL_TIME ((struct pv_window){.span = {INT64_MIN, INT64_MAX}})

static inline bool pv_window_is_set(const struct pv_window *window)
{
    return window->span.from != INT64_MIN || window->span.to != INT64_MAX;
}

/* All zeros is empty. */
struct pv_window_choice {
    PV_ARRAY(struct pv_listed *) chosen; /* by their starts; a copy of another is not among them */
    uint64_t unread;                     /* those that may belong, but no file of which tells */
    size_t shared;                       /* with the rival */
};

/* The filter's `from` and `to` narrow the window. They count from the start of its first interval,
 * to the nearest second. */
void pv_window_choose(struct pv_window_choice *choice, const struct pv_window *window,
                      const struct pv_filter *filter, struct pv_folder_listing *listing,
                      struct pv_interval_files *files);
void pv_window_choice_release(struct pv_window_choice *choice);
