/* How a profile's frames are labelled and grouped when it is shown. */
#pragma once

#include <stdbool.h>

enum pv_lines {
    PV_LINES_EXACT,    /* the line being run */
    PV_LINES_FUNCTION, /* the function's first line (-F) */
    PV_LINES_NONE,     /* --nolineno */
};

struct pv_view {
    enum pv_lines lines;
    bool full_filenames;
    bool threads;   /* each stack starts with its thread (-t) */
    bool processes; /* and before that with its process and that one's ancestors (-s) */
};
