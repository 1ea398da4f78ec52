/* A library whose work an OpenMP team shares, most of it in libm. Build it with -DNAME=... */
#include <math.h>

void NAME(long steps);
void run(long steps, int is_parallel);

static _Thread_local volatile double sink;

/* Its name tells the work of one copy of the library from another's. */
__attribute__((noinline)) void NAME(long steps)
{
    for (long i = 0; i < steps; i++)
        sink = sin((double)i);
}

void run(long steps, int is_parallel)
{
    (void)is_parallel; /* for a linter that does not read OpenMP */
#pragma omp parallel num_threads(2) if (is_parallel)
    {
        NAME(steps);
        sink = 0;
    }
    sink = 0;
}
