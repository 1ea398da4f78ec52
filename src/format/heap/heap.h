/* The outputs of `heap` for programs. The strings of a snapshot are escaped for each. */
#pragma once

#include <stdio.h>

#include "profile/model/heap.h"
#include "profile/model/profile.h"

/* One object. If `are_several` may have been read, it has their sums, and lists each. */
void pv_heap_write_json(FILE *out, const pv_heap_snapshots *snapshots, bool are_several);

/* Fills a new profile, with holders' paths as stacks and with bytes as the value that is shown. A
 * snapshot without holders gives its types instead. */
void pv_heap_fill_profile(struct pv_profile *profile, const pv_heap_snapshots *snapshots);
