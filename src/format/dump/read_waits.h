/* Reads the `waits_for` and `deadlocked` of JSON dumps into a profile. */
#pragma once

#include "base/cursor.h"
#include "profile/model/profile.h"

/* All but its `owner`. Either value may be missing. */
struct pv_wait pv_wait_read(struct pv_profile *profile, struct pv_cursor waits_for,
                            struct pv_cursor deadlocked);

/* Sets each `owner` among the threads of one dump, which are those from `first` on. */
void pv_waits_find_owners(struct pv_profile *profile, pv_thread_id first);
