/* Looks up a file format by its name or a file's extension. table.h lists them. */
#pragma once

#include <stdio.h>

#include "format/reader.h"
#include "profile/model/profile.h"
#include "profile/view/view.h"

struct pv_format {
    const char *name;
    const char *const *extensions; /* with their dot, then NULL; the first is the default */
    enum pv_detail detail;         /* the least that it needs */
    bool implies_order;            /* of samples, also of those that have no times */
    bool needs_durations;          /* so it shows a stored value as it does samples without times */
    bool is_streamed;              /* `record` writes it during the run, with recording/stream.h */
    bool is_view;                  /* for people, so it gets pv_filter_prepare_view() */
    bool holds_sources;            /* so `record` reads them */

    /* Gives the same bytes each time. A failure is left in the stream's error flag. */
    void (*write)(FILE *out, const struct pv_profile *profile, const struct pv_view *view);

    const struct pv_reader *reader; /* may be NULL; see reader.h */
};

extern const struct pv_format pv_formats[];
extern const size_t pv_format_count;

/* Both ignore letter case, and give NULL if no format fits. The longest extension wins. */
const struct pv_format *pv_format_named(const char *name);
const struct pv_format *pv_format_for_path(const char *path);

/* The end of `path` by which that format is told; empty if there is none. */
const char *pv_format_extension(const char *path);

/* Whether it is for people to look at. Under the name py-spy, nothing is. */
static inline bool pv_format_is_view(const struct pv_format *format, const struct pv_view *view)
{
    return format->is_view && !view->is_strict;
}

/* What a profile must keep to be written in this format and view. */
enum pv_detail pv_format_detail(const struct pv_format *format, const struct pv_view *view);
