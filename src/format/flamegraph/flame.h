/* Lays out a call tree as an SVG flame graph, which works as a plain image and is interactive in
 * a browser (web/flamegraph/). The plain and the differential graph each supply their colours
 * and texts through the callbacks of struct pv_flame. */
#pragma once

#include <stdio.h>

#include "profile/analysis/tree.h"
#include "profile/model/run.h"

/* Past these, a browser takes seconds to open the file. */
enum {
    PV_FLAME_DEPTH = 300,
    PV_FLAME_BOXES = 12000,
};

/* A fill for boxes. */
#define PV_FLAME_WAITING "url(#pitviper-waiting)"

enum {
    PV_FLAME_HEADLINE_COLUMNS = 160 /* a longer line is cut in the middle */
};

/* The texts are markup, so nothing untrusted goes into them. */
struct pv_flame_box {
    const char *colour;
    struct pv_text counts;     /* ends its title: "N samples, ..." or "7.0 MiB, ..." */
    struct pv_text attributes; /* each after a space; web/flamegraph/graph.js reads them */
    struct pv_text mark;       /* follows its name, if there is room */
};

struct pv_flame {
    FILE *out;
    const struct pv_captions *captions;
    const struct pv_tree *tree; /* its totals are the widths */
    bool has_widths_in_amounts; /* of the shown value */
    const char *title;          /* not escaped */
    const char
        *headline; /* lines above the boxes, each with its '\n'; escaped for a terminal, or NULL */
    const char *if_empty; /* what to say in place of boxes */

    /* Each writes the inside of a <text>. */
    void (*put_facts)(const struct pv_flame *flame);
    void (*put_legend)(const struct pv_flame *flame);
    /* The box's texts are empty to begin with. */
    void (*paint)(const struct pv_flame *flame, size_t node, struct pv_flame_box *box);
    const void *context;
};

void pv_flame_write(const struct pv_flame *flame);

/* For the callbacks. */
void pv_flame_put_run(FILE *out, const struct pv_profile *profile, const struct pv_run *run);
/* Names the profile's shown value, and its sum if asked to; or nothing if that is samples. */
void pv_flame_put_value(FILE *out, const struct pv_profile *profile, bool has_sum);
/* Appends "12 samples" or "7.0 MiB" for one amount, and "3 → 5 samples" for two. */
void pv_flame_add_amounts(const struct pv_profile *profile, const uint64_t *amounts, size_t count,
                          struct pv_flame_box *box);
void pv_flame_put_swatch(FILE *out, const char *colour, const char *meaning);
