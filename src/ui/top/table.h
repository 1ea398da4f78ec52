/* The table of `top`: functions, lines or threads, filtered and ranked. */
#pragma once

#include "ui/top/view.h"

/* Appends a heading and at most `room.rows` rows. Keeps the view's place within the table. */
void pv_top_add_table(struct pv_page *page, const struct pv_tally *tally, struct pv_top_view *view,
                      struct pv_size room);

/* Appends "NAME (TID)", and the process if there are several. It is not escaped. */
void pv_top_name_thread(const struct pv_profile *profile, pv_thread_id id, struct pv_text *name);

/* Of the period's ticks, so that 100 is one thread all the time. */
double pv_top_percent(const struct pv_tally *tally, enum pv_period period, uint64_t samples);
