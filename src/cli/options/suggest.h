/* Picks the nearest command or option to a mistyped one, for "did you mean". */
#pragma once

#include <stddef.h>

/* Only `typed` and `length` need be set. */
struct pv_suggestion {
    const char *typed;
    size_t length;
    const char *best; /* NULL while no candidate was near enough */
    size_t distance;
};

void pv_suggestion_consider(struct pv_suggestion *suggestion, const char *candidate);
