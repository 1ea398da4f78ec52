/* Decides when the uploader exits, and lets it sleep until a deadline meanwhile.
 *
 * Under an agent it exits a few seconds after the agent does, which leaves time to send the last
 * interval. Otherwise a signal ends it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pv_lifetime {
    int signal_fd, lifeline_fd;
    int64_t end; /* on the monotonic clock; INT64_MAX until there is one */
};

/* Blocks the signals. `lifeline_fd` is negative without an agent. */
void pv_lifetime_begin(struct pv_lifetime *lifetime, int lifeline_fd);

/* Returns early if the end is announced meanwhile. False if the lifetime is, or would by then be,
 * over. */
bool pv_lifetime_wait(struct pv_lifetime *lifetime, int64_t deadline);

bool pv_lifetime_is_over(struct pv_lifetime *lifetime);

static inline bool pv_lifetime_is_ending(const struct pv_lifetime *lifetime)
{
    return lifetime->end != INT64_MAX;
}
