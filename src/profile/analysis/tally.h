/* For `top`: running counts of samples by function, line and thread.
 *
 * Each update consumes the profile's totals, so its cost follows what is new, however long the
 * run has been. */
#pragma once

#include "profile/analysis/blame.h"
#include "profile/analysis/idle.h"
#include "profile/transform/by_label.h"
#include "profile/transform/forks.h"
#include "profile/view/captions.h"

/* Counts of samples. For a function they are its own and its total; for a thread, those in which it
 * was active and those in which it held the GIL. */
enum pv_figure {
    PV_FIGURE_OWN,
    PV_FIGURE_TOTAL,
    PV_FIGURE_COUNT,
    PV_FIGURE_ACTIVE = PV_FIGURE_OWN,
    PV_FIGURE_GIL = PV_FIGURE_TOTAL,
};

enum pv_period {
    PV_PERIOD_LATEST, /* between the last two updates */
    PV_PERIOD_ALL,    /* since the start or the last reset */
    PV_PERIOD_COUNT,
};

enum pv_grain {
    PV_GRAIN_FUNCTION,
    PV_GRAIN_LINE,
    PV_GRAIN_HOT_LINE, /* a line's own samples are those charged to it, and none is idle */
    PV_GRAIN_LABEL,    /* a row for each value of one label */
    PV_GRAIN_COUNT,
};

struct pv_figures {
    uint64_t of[PV_PERIOD_COUNT][PV_FIGURE_COUNT];
};

struct pv_tally_row {
    pv_caption_id caption;
    uint64_t last_stack; /* the serial number of the last that counted in its total */
    struct pv_figures figures;
};

struct pv_tally_table {
    PV_ARRAY(struct pv_tally_row) rows;
    struct pv_map places; /* by caption: 1 + the row's index */
};

/* One thread, or all together. */
struct pv_tally_group {
    pv_thread_id thread;
    uint64_t samples[PV_PERIOD_COUNT];
    struct pv_figures figures;
    struct pv_tally_table tables[PV_GRAIN_COUNT];
};

/* All zeros can be released. */
struct pv_tally {
    struct pv_profile *profile;
    struct pv_captions captions[PV_GRAIN_COUNT]; /* their texts are safe for a terminal */
    struct pv_tally_group all;
    PV_ARRAY(struct pv_tally_group) threads; /* of many that have gone quiet, only the busiest */
    struct pv_map thread_places;
    struct pv_forks forks;
    struct pv_by_label by_label;
    const char *label_key;
    struct pv_blame blame;
    struct pv_idle idle;
    uint64_t idle_samples;        /* since the start or the last reset */
    struct pv_map line_captions;  /* by line of the blame: 1 + its caption */
    struct pv_map label_captions; /* likewise by set of labels */
    uint64_t stack_serial;
    struct pv_run runs[PV_PERIOD_COUNT]; /* with the counters of each period alone */
    struct pv_run at_update, at_reset;
};

/* `labels` choose the samples, and the key of PV_GRAIN_LABEL, which is else "request". They may be
 * NULL, and must outlive the tally. */
void pv_tally_init(struct pv_tally *tally, struct pv_profile *profile, const struct pv_view *view,
                   const struct pv_label_options *labels);
void pv_tally_release(struct pv_tally *tally);

void pv_tally_update(struct pv_tally *tally);

/* Also forgets the samples that no update has taken yet. */
void pv_tally_reset(struct pv_tally *tally);

/* NULL if the thread is not among `threads`. */
const struct pv_tally_group *pv_tally_thread(const struct pv_tally *tally, pv_thread_id thread);
