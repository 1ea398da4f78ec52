/* Decides what a captured thread's time goes to: a language, native code, the kernel, or a kind of
 * wait. It goes by the thread's pc, its system call and the GIL. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

struct pv_classification {
    enum pv_category category;
    bool is_rough;       /* as PV_SAMPLE_ROUGH */
    pv_address awaited;  /* the GIL that it waits for, or 0 */
    unsigned contention; /* counts down from its last wait for the GIL */
};

/* For a capture that has a stack. `last` is the thread's classification before, or all zeros. */
struct pv_classification pv_category_classify(const struct pv_capture *capture,
                                              const struct pv_classification *last);
