/* The table that `report` prints: columns of own and total amounts, a bar, and a caption. Each
 * --view fills it with its own rows. */
#pragma once

#include "profile/analysis/functions.h"
#include "profile/analysis/hot_lines.h"
#include "ui/report/report.h"
#include "ui/terminal/row_printer.h"

struct pv_report_table {
    struct pv_row_printer rows;
    const struct pv_profile *profile;
    const struct pv_hot_lines *hot;
    enum pv_hot_part part; /* of the hottest lines' profile, which `profile` is a slice of */
    struct pv_view view;
    const struct pv_report_options *options;
    size_t limit;
    int count_width, bar_width; /* set by the heading; 0 if there is no room */
};

void pv_report_table_heading(struct pv_report_table *table, const char *title);

/* Starts a row. Without samples, that is only blanks. */
void pv_report_table_figures(struct pv_report_table *table, struct pv_share share,
                             enum pv_origin origin);

/* Ends a row. A place that does not fit loses its start. */
void pv_report_table_caption(struct pv_report_table *table, const struct pv_caption *caption);

/* Says how to see the rest, if the limit left some of `count` out. */
void pv_report_table_footing(struct pv_report_table *table, size_t count, const char *what);

void pv_report_table_release(struct pv_report_table *table);

/* The views. Each needs a profile whose shown value is not 0. */
void pv_report_flat(struct pv_report_table *table);
void pv_report_callers(struct pv_report_table *table);
void pv_report_tree(struct pv_report_table *table);
void pv_report_lines(struct pv_report_table *table);
void pv_report_waits(struct pv_report_table *table);

/* For a profile with a coverage. It ends with an empty row. */
void pv_report_applications(struct pv_row_printer *rows, const struct pv_profile *profile);

/* This one is of the whole profile, which may be empty. */
void pv_report_episodes(struct pv_report_table *table, enum pv_episode_kind kind);
