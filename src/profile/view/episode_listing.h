/* The views of requests, slow calls and stalls as rows of words, which the terminal and the HTML
 * report both show. The text is not escaped. */
#pragma once

#include "base/text.h"
#include "profile/analysis/episodes/paths.h"
#include "profile/view/view.h"

enum pv_listing_role {
    PV_LISTING_NOTE,    /* on the whole view; these come first */
    PV_LISTING_HEADING, /* of a route, a function or a line */
    PV_LISTING_LINE,    /* one of a route's hottest */
    PV_LISTING_CAPTION, /* between those and its requests */
    PV_LISTING_EPISODE,
    PV_LISTING_DETAIL, /* of the episode before it */
    PV_LISTING_MORE,   /* what a limit left out */
    PV_LISTING_ROLE_COUNT,
};

struct pv_listing_row {
    enum pv_listing_role role;
    struct pv_text lead; /* a heading's subject, or a length of time; may be empty */
    struct pv_text text;
    const struct pv_episode *episode; /* only in that role */
};

struct pv_episode_listing {
    /* Set these, and leave the rest zero. */
    const struct pv_profile *profile;
    const struct pv_view *view;
    size_t most_headings, most_under_heading;

    PV_ARRAY(struct pv_listing_row) rows;
    size_t headings;
    struct pv_paths paths;
};

/* Replaces the rows. They last no longer than the profile's episodes. */
void pv_episode_listing_fill(struct pv_episode_listing *listing, enum pv_episode_kind kind);
void pv_episode_listing_release(struct pv_episode_listing *listing);

/* Appends a sentence on the longest stall, if there is any. */
void pv_episode_listing_worst_stall(const struct pv_profile *profile, const struct pv_view *view,
                                    struct pv_text *text);
