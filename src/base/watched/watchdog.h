/* Moves the watched thread to a new kernel task when its own is stuck in a call.
 *
 * To libc and to the program it stays the same thread: it has the same stack, thread-local storage,
 * locks and signal mask. To the kernel it is another: its id changes, its CPU clock starts again
 * from zero, and it traces nothing. The call runs on a stack of its own, so the old task shares
 * nothing that it could spoil when it wakes. It then exits or, if it is the process's first,
 * without which /proc/self is empty, sleeps for good. */
#pragma once

#include "base/clock.h"
#include "base/watched/call.h"

/* For the calling thread. False if the watchdog's own thread could not be started. */
bool pv_watchdog_start(void);

/* A call is given up after one to two times this. */
void pv_watchdog_set_gap(int64_t length);

/* As pv_watched_rest(). */
void pv_watchdog_rest(int64_t deadline);

/* The id of the task that now runs the thread. */
pid_t pv_watchdog_task(void);

/* Makes the call, which must never be freed. False if it was given up, and the thread is then on a
 * new task. */
bool pv_watchdog_call(struct pv_call *call, uint64_t serial);
