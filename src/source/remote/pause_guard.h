/* Keeps pauses away from threads that may be in a system call, which a pause can cut short.
 *
 * The kernel does not tell whether a running thread is in one. There is only the share of its time
 * that it has lately spent in the kernel, and what was seen at its call site. CPython lets go of
 * the GIL around nearly every call, so a call site without it is not trusted until it is known. */
#pragma once

#include "base/map.h"
#include "source/capture.h"

/* All zeros is ready for use. */
struct pv_pause_guard {
    struct pv_map call_sites; /* when each was first seen */
};

enum pv_pause_risk {
    PV_PAUSE_RISK_LOW,
    PV_PAUSE_RISK_UNKNOWN, /* until the thread has run for a few hundredths of a second more */
    PV_PAUSE_RISK_HIGH,
};

/* For a runnable thread, with its `stack` just read. */
enum pv_pause_risk pv_pause_guard_assess(struct pv_pause_guard *guard,
                                         const struct pv_capture *capture);

/* For a capture with a `syscall`. If that is in a system call, its call site is never paused again.
 */
void pv_pause_guard_note(struct pv_pause_guard *guard, const struct pv_capture *capture);

void pv_pause_guard_release(struct pv_pause_guard *guard);
