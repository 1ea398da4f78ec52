/* Reads one thread's stack in the least intrusive way that still gives a true one.
 *
 * A thread that is off its CPU is read as it lies. One that runs without the GIL cannot change its
 * Python frames, and is read twice to be sure. One that runs Python has its CPU taken for a moment.
 * Registers come from a perf event or, failing that and if it is allowed, from a pause. */
#pragma once

#include "source/remote/native_stack.h"
#include "source/remote/pause_guard.h"
#include "source/source.h"
#include "target/preemption.h"
#include "target/ptrace/pause.h"

/* All zeros is ready for use. */
struct pv_thread_reader {
    enum pv_pausing pausing;
    bool only_if_attached; /* leave the stack of any other thread empty */
    bool only_if_still;    /* fail rather than read a thread that is moving */
    bool is_patient;       /* an exact stack matters more than its moment */
    bool skips_native;     /* even of a target that shows such frames */
    bool wants_kernel;     /* frames, of each thread that is on a CPU */
    bool wants_pc;         /* of each running thread, if perf events give it */
    bool wants_labels;
    int64_t deadline;  /* until which a thread that has no CPU is waited for */
    int64_t grace_end; /* until which one that keeps its CPU is */
    bool was_still;    /* the last stack holds until its thread next runs */

    struct pv_runtime_stack stack, second_reading, before_sample;
    struct pv_runtime_locals locals; /* they are read if its `value_size` is set */
    struct pv_thread_labels labels, labels_before_sample;
    struct pv_native_stack native;
    struct pv_syscall_state syscall;
    struct pv_preemptor preemptor;
    struct pv_pauser pauser;
    struct pv_pause_guard guard;
    bool has_announced_pauses;
};

enum pv_read_outcome {
    PV_READ_DONE,
    PV_READ_NO_RUNTIME, /* a runtime had shut down, and the target has no frames left */
    PV_READ_DEFERRED,   /* its registers are needed: read again once the thread has stopped */
};

/* Fills in the capture's stacks and losses, which last until the next call. Native frames are taken
 * if the target shows them, or for a context capture. The thread must have been polled just
 * before, or deferred. */
enum pv_read_outcome pv_thread_reader_read(struct pv_thread_reader *reader,
                                           struct pv_capture *capture, bool may_defer);

void pv_thread_reader_release(struct pv_thread_reader *reader);
