/* Lays out what `top` shows: the facts of the run, the table, and the keys. */
#pragma once

#include "ui/top/view.h"

/* Fills a window of that size. A small one gives its rows to the table first. */
void pv_top_page_for_screen(struct pv_page *page, const struct pv_tally *tally,
                            struct pv_top_view *view, struct pv_size size);

/* The facts, the table's first `rows` rows, and an empty line. */
void pv_top_page_for_print(struct pv_page *page, const struct pv_tally *tally,
                           struct pv_top_view *view, unsigned rows);
