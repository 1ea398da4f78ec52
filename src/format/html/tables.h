/* Picks the processes, threads, functions and stacks that samples refer to, and numbers them
 * densely for the HTML report's JSON. */
#pragma once

#include "base/json_writer.h"
#include "profile/model/profile.h"

/* Of the JSON. It goes up only for a change that an older reader would get wrong by skipping it.
 * Version 1 has no such member. */
#define PV_HTML_VERSION 2

/* Gives the ids that are used numbers from 0, in order of first use. */
struct pv_numbering {
    struct pv_map numbers;
    PV_ARRAY(uint32_t) ids; /* by number */
};

/* The id must have been numbered. */
static inline uint32_t pv_numbering_get(const struct pv_numbering *numbering, uint32_t id)
{
    return (uint32_t)*pv_map_find(&numbering->numbers, id) - 1;
}

/* One line of one function. */
struct pv_html_site {
    uint32_t function;
    int32_t line;
};

struct pv_html_stack {
    uint32_t depth, site;
};

struct pv_html_tables {
    struct pv_numbering processes, threads;
    struct pv_numbering ancestors;        /* of those processes, but not among them */
    struct pv_numbering links;            /* number 0 is no link */
    struct pv_numbering files, libraries; /* of strings */
    struct pv_intern functions;           /* of struct pv_frame, without what differs by line */
    struct pv_intern sites;
    PV_ARRAY(pv_frame_id) site_frames; /* by site: one of its frames */
    /* In the order of a depth-first walk, so that depths give the shape. 0 has no frames. */
    PV_ARRAY(struct pv_html_stack) stacks;
    uint32_t *stack_numbers; /* by the profile's id */
    uint32_t *frame_sites;   /* likewise: 1 + the site of each frame that is in a stack */
};

void pv_html_tables_init(struct pv_html_tables *tables, const struct pv_profile *profile);
void pv_html_tables_release(struct pv_html_tables *tables);

/* Control characters and direction marks are spelled out, so that no name can pose as another. */
void pv_html_put_text(struct pv_json_writer *json, const char *key, const char *string);
