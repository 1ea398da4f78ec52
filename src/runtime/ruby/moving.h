/* Reads the frames of a thread that runs on meanwhile.
 *
 * A call takes nanoseconds, so one copy of a stack can join the callers of one moment to the
 * callees of another, and frames that have returned look like those that have not. Several copies
 * are therefore made in one system call, and only the frames from the root up that are the same in
 * all of them are kept. A callee that is briefer than that counts for its caller. */
#pragma once

#include "runtime/ruby/reader.h"

/* All zeros can be released. */
struct pv_ruby_moving {
    struct pv_ruby_reader *reader;
    uint8_t *bytes;
};

/* For a reader that has just opened a thread. Has it hold the steady frames until the release, and
 * start at the innermost of them. False if there are none. */
bool pv_ruby_moving_begin(struct pv_ruby_moving *moving, struct pv_ruby_reader *reader);

/* `frames` are some of those, leaf first. Gives the outermost that has returned by now, or 0. The
 * code of the others has lived all the while, so what was read of it holds. */
pv_address pv_ruby_moving_find_returned(const struct pv_ruby_moving *moving,
                                        const pv_address *frames, size_t count);

void pv_ruby_moving_release(struct pv_ruby_moving *moving);
