/* Follows PERF_RECORD_MMAP events, to know when a process has mapped new code.
 *
 * A stack is unwound a moment after it was copied, by the libraries that are mapped then. If one
 * took another's place in between, the frames would get its names. */
#pragma once

#include "base/map.h"
#include "native/unwind/unwind.h"
#include "source/perf/buffer.h"

#define PV_RECENT_MMAP_EVENTS 256

struct pv_mmap_event {
    pid_t pid;
    int64_t time;
    pv_address start, end;
    uint64_t name; /* a hash of the file's base name */
};

/* All zeros is closed. */
struct pv_mmap_events {
    const struct pv_map *pids;                          /* of the watched processes */
    PV_ARRAY(struct pv_perf_buffer) buffers;            /* one for each CPU */
    struct pv_mmap_event recent[PV_RECENT_MMAP_EVENTS]; /* of watched processes, in a circle */
    size_t count;
    int64_t newest;       /* the time of any of those */
    int64_t missed_until; /* loads before this may have been missed */
    int64_t overflowed_at;
    bool keeps_last_times;    /* the caller's to set; it then removes the processes that end */
    struct pv_map last_times; /* by pid */
};

/* Fails as pv_bpf_explain() says. `epoll`, unless negative, is told when it is time to listen. */
PV_MUST_CHECK struct pv_error *pv_mmap_events_open(struct pv_mmap_events *mmaps,
                                                   const struct pv_map *pids, int epoll);

/* Takes what the kernel has to say. Only so much of that can wait. */
void pv_mmap_events_listen(struct pv_mmap_events *mmaps);

/* Whether a process is known to have mapped no code since some seconds before `time`. */
bool pv_mmap_events_is_settled(struct pv_mmap_events *mmaps, pid_t pid, int64_t time);

/* Ends a stack that was copied at `time` before its first frame whose library is in doubt. Must
 * come after the unwinding. */
void pv_mmap_events_check(struct pv_mmap_events *mmaps, struct pv_process *process, int64_t time,
                          struct pv_unwound *unwound);

void pv_mmap_events_release(struct pv_mmap_events *mmaps);
