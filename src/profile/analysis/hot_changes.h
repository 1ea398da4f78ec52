/* For `diff`: how the hottest lines (hot_lines.h) changed.
 *
 * An edit moves lines, so a line is known by its file, its function and its text, never by its
 * number. Lines of a function that read alike are one, and an edited line is gone and new. Where a
 * side lacks a file's source, each function of that file counts as one line. */
#pragma once

#include "profile/analysis/changes.h"

struct pv_line_change {
    struct pv_function_change function; /* its text has the later line's number, if it has one */
    const char *source;                 /* without indentation, and not escaped; may be empty */
};

/* All zeros can be released. */
struct pv_hot_changes {
    /* The largest difference first; none of 0. Empty if no line has its source. */
    PV_ARRAY(struct pv_line_change) ranked;
    bool lacks_source; /* there are lines, but none can be compared */
    struct pv_intern texts;
};

void pv_hot_changes_init(struct pv_hot_changes *changes, const struct pv_comparison *comparison);
void pv_hot_changes_release(struct pv_hot_changes *changes);
