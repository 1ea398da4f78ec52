/* What the source for --memory exchanges with the resolver. */
#pragma once

#include "base/array.h"
#include "source/capture.h"

/* The resolver's number for a thread and a stack that took memory. 0 if they are not known. */
typedef uint64_t pv_taker;

/* Goes with a capture of the kind PV_CAPTURE_TAKER. */
struct pv_taker_request {
    /* Unless it is NULL, this thread took the memory, outside every interpreter. The capture's
     * stack then gets a number only if its call is known to give that thread work. */
    const struct pv_tracked_thread *worker;
    pv_taker taker; /* the answer */
};

enum pv_memory_share_kind {
    PV_SHARE_TAKEN,  /* by its taker; without one it is unplaced */
    PV_SHARE_FILES,  /* mapped files, and memory that is shared through a file */
    PV_SHARE_IN_USE, /* scratch that happened to be in use at the end */
};

/* A part of a process's growth or scratch, in bytes. */
struct pv_memory_share {
    enum pv_memory_share_kind kind;
    pv_taker taker;
    int64_t time; /* when it was taken, on the monotonic clock */
    double growth, scratch;
    double variance; /* of the growth */
};

struct pv_memory_shares {
    PV_ARRAY(struct pv_memory_share) list;
};

/* The change in the objects of one type between two counts. */
struct pv_type_change {
    const char *name;
    int64_t count, bytes;
};

/* Whether the kernel has killed a process for want of memory. */
enum pv_oom_verdict {
    PV_OOM_NOT_KILLED,
    PV_OOM_LIKELY_KILLED,
    PV_OOM_KILLED,
};

/* Goes with a capture of the kind PV_CAPTURE_MEMORY. Each replaces the one before. */
struct pv_memory_report {
    const struct pv_type_change *types; /* those that grew, most first */
    size_t type_count;
    int64_t counted_span;   /* the time between the two counts; 0 until there are two */
    const char *limitation; /* sentences on what is missing, and why; may be empty */
    uint64_t limit;         /* of its cgroup; or 0 */
    const struct pv_memory_shares *shares;

    /* Only a process's last report has these. An earlier one has the shares of the peak so far. */
    bool is_last;
    bool is_of_peak;
    enum pv_oom_verdict verdict;
};
