/* How long the uploader goes on, and its waiting in between.
 *
 * Under an agent, the shift lasts until a few seconds after that has gone, for its last interval.
 * Otherwise a signal ends it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pv_shift {
    int signal_fd, lifeline_fd;
    int64_t end; /* on the monotonic clock; INT64_MAX until there is one */
};

/* Blocks the signals. `lifeline_fd` is negative without an agent. */
void pv_shift_begin(struct pv_shift *shift, int lifeline_fd);

/* Returns early if the end is announced meanwhile. False if the shift is, or would by then be,
 * over. */
bool pv_shift_wait(struct pv_shift *shift, int64_t deadline);

bool pv_shift_is_over(struct pv_shift *shift);

static inline bool pv_shift_is_ending(const struct pv_shift *shift)
{
    return shift->end != INT64_MAX;
}
