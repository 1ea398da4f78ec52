/* The formats that a profile can be written in. A new one is a file and a row in format.c. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/view.h"

struct pv_format {
    const char *name;
    const char *const *extensions; /* with their dot, then NULL; the first is the default */
    enum pv_detail detail;         /* the least that it needs */

    /* Gives the same bytes each time. A failure is left in the stream's error flag. */
    void (*write)(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
};

extern const struct pv_format pv_formats[];
extern const size_t pv_format_count;

/* Both ignore letter case, and give NULL if no format fits. The longest extension wins. */
const struct pv_format *pv_format_named(const char *name);
const struct pv_format *pv_format_for_path(const char *path);
