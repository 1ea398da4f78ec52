/* Tells what a thread has done between two of its samples: see enum pv_continuity. */
#pragma once

#include "profile/model/sample.h"
#include "source/capture.h"

/* What is remembered of a thread's last sample. All zeros is the start. */
struct pv_continuity_state {
    uint64_t turn;
    int64_t time;
    int64_t wait_end; /* 0 unless the scheduler told of it */
};

/* `turn` is that of the stack that stands for the capture. */
enum pv_continuity pv_continuity_follow(struct pv_continuity_state *last,
                                        const struct pv_capture *capture, uint64_t turn);
