/* Parses the two kinds of line that `perf script` prints: a sample's heading, and a frame. */
#pragma once

#include "base/cursor.h"
#include "profile/model/profile.h"

/* "COMM [PID/]TID [[CPU]] SECONDS: [PERIOD] [EVENT:] REST" */
struct pv_perf_heading {
    struct pv_cursor command;
    int32_t pid, tid;       /* 0 if unknown */
    int64_t time;           /* nanoseconds */
    uint64_t period;        /* 0 if unknown */
    struct pv_cursor event; /* without modifiers, such as ":ppp"; may be empty */
    struct pv_cursor rest;  /* a frame, if the sample has no call chain */
};

bool pv_perf_parse_heading(struct pv_cursor line, struct pv_perf_heading *heading);

/* "ADDRESS SYMBOL[+0xOFFSET] [(FILE)]" */
bool pv_perf_is_frame(struct pv_cursor line);
pv_frame_id pv_perf_parse_frame(struct pv_profile *profile, struct pv_cursor line);
