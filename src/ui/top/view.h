/* The interactive state of `top` (sort column, filter, chosen thread), and the keys that change
 * it. */
#pragma once

#include "profile/analysis/tally.h"
#include "ui/terminal/screen.h"

/* All zeros shows all threads' functions, by their latest own time. */
struct pv_top_view {
    enum pv_grain grain;
    enum pv_period period; /* of the percentages */
    unsigned sort_column;
    bool lists_threads;
    bool has_thread; /* only the functions of `thread` are shown */
    pv_thread_id thread;
    bool is_paused, shows_help, edits_filter;
    struct pv_text filter;
    struct pv_text notice; /* shown until the next key */
    size_t first_row, cursor;

    /* Noted by the last page. */
    size_t visible_rows;
    bool is_cursor_on_thread;
    pv_thread_id thread_at_cursor;
};

/* The columns are each figure's percentage, and then each one's time. */
enum {
    PV_TOP_COLUMN_OWN_TIME = PV_FIGURE_COUNT,
    PV_TOP_COLUMN_COUNT = 2 * PV_FIGURE_COUNT,
};

/* What a key asks of the caller. */
enum pv_top_request {
    PV_TOP_NOTHING,
    PV_TOP_QUIT,
    PV_TOP_RESET,
    PV_TOP_SAVE,
};

enum pv_top_request pv_top_press(struct pv_top_view *view, uint32_t key);

/* Appends at most `rows` lines that explain the keys. */
void pv_top_add_help(struct pv_page *page, unsigned rows);

void pv_top_view_release(struct pv_top_view *view);
