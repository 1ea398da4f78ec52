/* Confidence bounds on a count of samples.
 *
 * The bounds are Chernoff's. Unlike those of the normal approximation, they also hold for counts
 * of 0 or 1, which most functions of a profile have. */
#pragma once

#include <stddef.h>

/* A count of independent samples. */
struct pv_draws {
    double hits;
    double tries; /* of which the hits are a share; 0 if the hits have no limit, as with time */
};

enum pv_direction {
    PV_DOWN = -1,
    PV_UP = 1,
};

/* For bounds that all of `comparisons` keep, in both directions, in 99 of 100 cases or more. */
double pv_noise_strictness(size_t comparisons);

/* How far the expected number of hits may lie from the one seen, in that direction. */
double pv_noise_reach(struct pv_draws draws, enum pv_direction direction, double strictness);
