/* Tells when a pause has cut a write short.
 *
 * A large write to a pipe or socket that has to wait for room returns what it has done so far if
 * its thread is told to stop. Nothing shows beforehand that a running thread is in one, and
 * finishing it would leave the thread damaged if pitviper were killed meanwhile. */
#pragma once

#include "target/thread.h"

/* `spot` is where the thread has stopped. */
bool pv_short_write_is_at(pid_t tid, const struct pv_blocked_call *spot);
