/* The text of source files, line by line: as a profile keeps it, or else as this machine has it.
 *
 * A profile may name any file. So only a regular one is read, and only if its name or its first
 * line shows it to be source. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "profile/model/profile.h"

enum pv_listing_origin {
    PV_LISTING_NONE,
    PV_LISTING_RECORDED,
    PV_LISTING_LOCAL, /* it may have changed since the run */
};

/* All zeros is the listing of no file. */
struct pv_listing {
    pv_string_id file;
    enum pv_listing_origin origin;
    PV_ARRAY(struct pv_cursor) lines;
    char *text; /* that the lines lie in */
};

/* Replaces the listing, unless it is of that file already. */
void pv_listing_load(struct pv_listing *listing, const struct pv_profile *profile,
                     pv_string_id file);

/* The same, but it reads no file. */
void pv_listing_load_recorded(struct pv_listing *listing, const struct pv_profile *profile,
                              pv_string_id file);

/* Appends a line, counted from 1, with spaces for its tabs; or nothing if there is none such. */
void pv_listing_line(const struct pv_listing *listing, int64_t number, struct pv_text *text);

void pv_listing_release(struct pv_listing *listing);
