/* Finds out where the other threads are, in a tick in which native workers run.
 *
 * The tick's own captures serve where they can. Beyond them it asks for *asides*: of each thread
 * that has run since it was last read, and now and then of a running one, for its native frames. No
 * thread is paused for one. If it comes without registers, the thread's stack is scanned. */
#pragma once

#include "engine/capture.h"
#include "engine/remote/scanner.h"

struct pv_aside {
    struct pv_thread *thread;
    bool is_glance;
};

/* All zeros is ready for use. */
struct pv_muster {
    PV_ARRAY(struct pv_thread *) workers, peers;
    PV_ARRAY(struct pv_aside) asides;
    size_t asides_taken, peer_reads;
    bool is_complete, looks_at_worker;
    bool gets_registers; /* the last aside of a running thread came with some */
    struct pv_scanner scanner;
    struct pv_map visits; /* by place */
    uint64_t rolls;
};

/* Takes note of each capture before it is delivered, and may give an aside its `look`. */
void pv_muster_note(struct pv_muster *muster, struct pv_capture *capture);

/* For a thread that has run since its last capture. */
void pv_muster_forget(struct pv_tracked_thread *tracked);

/* Before the list of threads is updated, which frees those that have gone since their capture. */
void pv_muster_drop_gone(struct pv_muster *muster);

/* After the captures of a tick that has `workers`, and polled every thread: chooses the asides. */
void pv_muster_plan(struct pv_muster *muster, struct pv_subject *subject, int64_t time);

/* False once there are no more. Delivering one may add another. */
bool pv_muster_next(struct pv_muster *muster, struct pv_aside *aside);

/* Once those are delivered: tells the sink, and makes ready for the next tick. */
void pv_muster_call_roll(struct pv_muster *muster, const struct pv_capture_sink *sink);

void pv_muster_release(struct pv_muster *muster);
