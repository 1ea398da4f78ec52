/* Takes a thread snapshot from outside: in a tick in which native workers run, finds out where the
 * process's other threads are, so that the work can be charged to one of them.
 *
 * The tick's own samples serve where they can. Beyond them it asks for context captures: of each
 * thread that has run since it was last read, and now and then of a running one, for its native
 * frames. No thread is paused for one. If it comes without registers, its stack is scanned. */
#pragma once

#include "source/capture.h"
#include "source/remote/scanner.h"

struct pv_context_request {
    struct pv_thread *thread;
    bool skips_unwinding;
};

/* All zeros is ready for use. */
struct pv_thread_snapshotter {
    PV_ARRAY(struct pv_thread *) workers, peers;
    PV_ARRAY(struct pv_context_request) requests;
    size_t requests_taken, peer_reads;
    bool is_complete, unwinds_worker;
    bool gets_registers; /* the last context capture of a running thread came with some */
    struct pv_scanner scanner;
    struct pv_map visits; /* by site */
    uint64_t count;
};

/* Takes note of each capture before it is delivered, and may give a context capture its `unwound`.
 */
void pv_thread_snapshotter_note(struct pv_thread_snapshotter *snapshot, struct pv_capture *capture);

/* For a thread that has run since its last capture. */
void pv_thread_snapshotter_forget(struct pv_tracked_thread *tracked);

/* Before the list of threads is updated, which frees those that have gone since their capture. */
void pv_thread_snapshotter_drop_gone(struct pv_thread_snapshotter *snapshot);

/* After the captures of a tick that has `workers`, and polled every thread: chooses the context
 * captures. */
void pv_thread_snapshotter_plan(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                                int64_t time);

/* False once there are no more. Delivering one may add another. */
bool pv_thread_snapshotter_next(struct pv_thread_snapshotter *snapshot,
                                struct pv_context_request *request);

/* Once those are delivered: tells the sink, and makes ready for the next tick. */
void pv_thread_snapshotter_send(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                                int64_t time, const struct pv_capture_sink *sink);

void pv_thread_snapshotter_release(struct pv_thread_snapshotter *snapshot);
