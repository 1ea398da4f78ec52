/* Reads one thread's stack in the least intrusive way that still gives a true one.
 *
 * A thread that is off its CPU is read as it lies. One that runs without the GIL cannot change its
 * frames, and is read twice to be sure. Only one that is running Python is paused. */
#pragma once

#include "engine/subject.h"
#include "target/pause.h"

/* All zeros is ready for use. */
struct pv_reader {
    bool may_pause;
    bool only_if_attached;         /* leave the stack of any other thread empty */
    struct pv_runtime_stack stack; /* the result */
    struct pv_runtime_stack second_reading;
    struct pv_pauser pauser;
};

/* The thread must have been polled just before. The stack has no frames if `loss` is anything but
 * PV_LOSS_NONE or PV_LOSS_TRUNCATED. Returns false if the subject's runtime has gone. */
bool pv_reader_read(struct pv_reader *reader, struct pv_subject *subject, struct pv_thread *thread,
                    enum pv_loss *loss);

void pv_reader_release(struct pv_reader *reader);
