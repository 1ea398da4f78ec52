/* Enters in the profile what --memory reads: some of the resident sizes, and each process's report.
 *
 * Who kept memory is known only at the end. Its samples then come with the times at which it was
 * taken, and weigh nothing. Until then the profile's interim table has the growth so far. */
#pragma once

#include "profile/model/profile.h"
#include "source/memory/report.h"

/* What is kept for each process. All zeros is the start. Times count as those of samples do. */
struct pv_process_growth {
    bool has_reading;
    struct pv_resident latest;
    size_t summary; /* 1 + its index in the profile, or 0 */

    /* Of the readings in the profile. */
    struct pv_resident last_kept;
    int64_t first_time;
    uint64_t peak;
};

/* Takes each tick's reading, and keeps some of them in the profile. */
void pv_growth_take(struct pv_process_growth *growth, struct pv_profile *profile,
                    struct pv_resident reading);

static inline pv_taker pv_growth_taker(pv_thread_id thread, pv_stack_id stack)
{
    return stack ? pv_map_pair(thread, stack) : 0;
}

/* For the process of the last reading. */
void pv_growth_take_report(struct pv_process_growth *growth, struct pv_profile *profile,
                           const struct pv_memory_report *report, int64_t first_tick);
