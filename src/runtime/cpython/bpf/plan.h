/* What CPython's probe is told about a process, and what it tells about code. Needs no libc. */
#pragma once

#include "runtime/cpython/frames/finalizers.h"
#include "runtime/probe.h"

struct pv_python_plan {
    struct pv_layout layout;
    __u64 interpreters, gil_holder;       /* as in struct pv_python */
    __u64 code_type;                      /* 0 until user space has seen a code object */
    struct pv_collector_places collector; /* all zeros unless it is watched */
    __u64 anchor_filter; /* of the code whose frames may lead to labels: see pv_anchor_bits() */
    __u32 forked_without_exec;
    __u32 epoch; /* changes when the notes so far have been forgotten */
};

_Static_assert(sizeof(struct pv_python_plan) <= sizeof(struct pv_probe_plan), "the plan must fit");

enum {
    PV_NOTE_PARTS = 3,         /* in the order of enum pv_code_part */
    PV_NOTE_PART_LIMIT = 8192, /* the line table of about a thousand lines */
};

/* A code object as it was in the interrupt, so that it can be named after it has been freed. The
 * contents of its parts follow it. */
struct pv_code_note {
    __u64 key; /* odd, so that it is no code's address */
    __u64 address;
    __u8 header[PV_LAYOUT_CODE_LIMIT];
    __u32 sizes[PV_NOTE_PARTS], widths[PV_NOTE_PARTS];
    __u64 is_whole; /* else a part was cut at the limit, or left out as it was not resident */
};
