/* The phrases of episode_listing.h. Each call appends text that is not escaped. */
#pragma once

#include "base/text.h"
#include "profile/analysis/episodes/paths.h"
#include "profile/view/view.h"

/* "about", "at most" or "at least". */
extern const char *const pv_episode_words_bounds[PV_BOUND_COUNT];

/* Such as "on I/O". */
extern const char *const pv_episode_words_uses[PV_TIME_USE_COUNT];

void pv_episode_words_time(double nanoseconds, struct pv_text *text);

/* "1.2 s on I/O, 30 ms on a CPU", the largest first. A tick lasts `period` nanoseconds. */
void pv_episode_words_split(const uint64_t *ticks, double period, struct pv_text *text);

/* When it was, on which thread and for which request, and where its time went. */
void pv_episode_words_facts(const struct pv_profile *profile, const struct pv_episode *episode,
                            struct pv_text *text);

/* What held a loop for most of a stall, such as "computing". */
const char *pv_episode_words_cause(const struct pv_profile *profile,
                                   const struct pv_episode *stall);

/* Whether samples show where its thread was for most of its time. */
bool pv_episode_words_is_seen(const struct pv_profile *profile, const struct pv_episode *episode);

/* The stack that ends in a slow call's function, or in the first frame of a stall's callback; 0 if
 * it has none. */
pv_stack_id pv_episode_words_root(const struct pv_paths *paths, const struct pv_episode *episode);

/* The calls from that frame to the innermost, parted by " > ". */
void pv_episode_words_chain(const struct pv_paths *paths, const struct pv_view *view,
                            const struct pv_episode *episode, struct pv_text *text);
