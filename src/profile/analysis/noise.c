#include "profile/analysis/noise.h"

#include <math.h>

#include "base/scope.h"

static const double FALSE_ALARMS = 0.01;

enum {
    BISECTIONS = 24 /* leave an error that is far below the digits shown */
};

double pv_noise_strictness(size_t comparisons)
{
    return log(2 * (double)PV_MAX(comparisons, 1) / FALSE_ALARMS);
}

/* Of `seen` events where `seen + excess` are expected. */
static double poisson_surprise(double seen, double excess)
{
    return seen > 0 ? excess - seen * log1p(excess / seen) : excess;
}

/* Chance gives a count as far off as this one with a probability of at most exp(-surprise). */
static double surprise(struct pv_draws draws, double excess)
{
    double of_hits = poisson_surprise(draws.hits, excess);
    return draws.tries > 0 ? of_hits + poisson_surprise(draws.tries - draws.hits, -excess)
                           : of_hits;
}

double pv_noise_reach(struct pv_draws draws, enum pv_direction direction, double strictness)
{
    double near = 0;
    double far = 2 * strictness + sqrt(2 * strictness * draws.hits);
    if (direction == PV_DOWN)
        far = PV_MIN(far, draws.hits);
    else if (draws.tries > 0)
        far = PV_MIN(far, draws.tries - draws.hits);
    for (int i = 0; i < BISECTIONS && far > 0; i++) {
        double middle = (near + far) / 2;
        if (surprise(draws, direction * middle) < strictness)
            near = middle;
        else
            far = middle;
    }
    return far;
}
