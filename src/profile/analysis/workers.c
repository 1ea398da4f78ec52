#include "profile/analysis/workers.h"

#include <string.h>

static bool ends_in(const struct pv_profile *profile, pv_stack_id stack, const char *marker)
{
    const struct pv_frame *frame = pv_profile_frame(profile, profile->stacks.items[stack].frame);
    return frame->kind == PV_FRAME_MARKER &&
           strncmp(pv_profile_string(profile, frame->name), marker, strlen(marker)) == 0;
}

static pv_stack_id root_of(const struct pv_profile *profile, pv_stack_id stack)
{
    while (profile->stacks.items[stack].caller)
        stack = profile->stacks.items[stack].caller;
    return stack;
}

struct pv_worker_counts pv_workers_count(const struct pv_profile *profile)
{
    struct pv_worker_counts counts = {0};
    PV_EACH (total, &profile->totals) {
        if (total->state & PV_SAMPLE_CHARGED) {
            counts.charged += total->count;
        } else if (pv_total_is_on_cpu(total) && total->stack &&
                   ends_in(profile, root_of(profile, total->stack), PV_NATIVE_THREAD_MARKER)) {
            counts.left += total->count;
            if (ends_in(profile, total->stack, PV_SPINNING_MARKER))
                counts.left_spinning += total->count;
        }
    }
    return counts;
}
