/* Reads one thread's stack in the least intrusive way that still gives a true one.
 *
 * A thread that is off its CPU is read as it lies. One that runs without the GIL cannot change its
 * Python frames, and is read twice to be sure. It is paused only if it is running Python, or if its
 * native frames or its locals are wanted. */
#pragma once

#include "engine/capture.h"
#include "engine/remote/native_stack.h"
#include "target/pause.h"

/* All zeros is ready for use. */
struct pv_reader {
    bool may_pause;
    bool only_if_attached; /* leave the stack of any other thread empty */
    bool only_if_still;    /* fail rather than read a thread that is moving */
    struct pv_runtime_stack stack, second_reading;
    struct pv_runtime_locals locals; /* they are read if its `value_size` is set */
    struct pv_native_stack native;
    struct pv_blocked_call spot;
    struct pv_pauser pauser;
    struct pv_map
        writing_places; /* in the runtime's code, at which a pause has cut a write short */
};

enum pv_reading {
    PV_READING_DONE,
    PV_READING_NO_RUNTIME, /* the subject's runtime has gone */
    PV_READING_DEFERRED,   /* its registers are needed: read again once the thread has stopped */
};

/* Fills in the capture's stacks and losses, which last until the next call. Native frames are taken
 * if the subject has a `space`, or for an aside. The thread must have been polled just before, or
 * deferred. */
enum pv_reading pv_reader_read(struct pv_reader *reader, struct pv_capture *capture,
                               bool may_defer);

void pv_reader_release(struct pv_reader *reader);
