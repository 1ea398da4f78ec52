/* Decides what a captured thread's time goes to. */
#pragma once

#include "engine/capture.h"
#include "profile/model/profile.h"

struct pv_verdict {
    enum pv_category category;
    bool is_rough;       /* as PV_SAMPLE_ROUGH */
    pv_address awaited;  /* the GIL that it waits for, or 0 */
    unsigned contention; /* counts down from its last wait for the GIL */
};

/* For a capture that has a stack. `last` is the thread's verdict before, or all zeros. */
struct pv_verdict pv_category_judge(const struct pv_capture *capture,
                                    const struct pv_verdict *last);
