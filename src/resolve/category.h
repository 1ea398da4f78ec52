/* Decides what a captured thread's time goes to. */
#pragma once

#include "engine/capture.h"
#include "profile/profile.h"

struct pv_verdict {
    enum pv_category category;
    bool is_rough;      /* as PV_SAMPLE_ROUGH */
    pv_address awaited; /* the GIL that it waits for, or 0 */
};

/* For a capture that has a stack. */
struct pv_verdict pv_category_judge(const struct pv_capture *capture);
