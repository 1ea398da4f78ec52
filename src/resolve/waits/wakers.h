/* Makes the links to what has ended waits. A thread's stack comes apart from the wait that it
 * ended, before or after it, so it is kept for a while by that wait's id. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

/* All zeros is empty. */
struct pv_wakers {
    struct pv_map recent, older; /* links */
    int64_t recent_since;
};

/* `time` counts as samples' do. */
void pv_wakers_note(struct pv_wakers *wakers, uint64_t wait_id, pv_link_id link, int64_t time);

/* 0 if no thread is known to have ended it. */
pv_link_id pv_wakers_find(const struct pv_wakers *wakers, uint64_t wait_id);

/* The link to a marker such as [timer]; 0 if the wait has no waker, or a thread as one. */
pv_link_id pv_wakers_link_marker(struct pv_profile *profile, const struct pv_scheduled_wait *wait);

void pv_wakers_release(struct pv_wakers *wakers);
