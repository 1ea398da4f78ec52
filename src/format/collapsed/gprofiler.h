/* gProfiler's collapsed file: "# " and a JSON object, then "INDEX;CONTAINER;COMM;FRAME;... COUNT".
 *
 * It shares its extension with plain collapsed stacks, so it has no row in the table of formats. */
#pragma once

#include "format/format.h"

/* How every such file that pitviper writes begins. */
#define PV_GPROFILER_SIGNATURE "# {\"generator\":\"pitviper\","

/* As pv_format.write. */
void pv_gprofiler_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);

/* A time as gProfiler spells it, in UTC: 2030-01-31T23:59:59. */
struct pv_gprofiler_time {
    char text[32];
};

struct pv_gprofiler_time pv_gprofiler_time_of(int64_t seconds_since_epoch);
