/* A pool that never sleeps, and whose caller takes a share of each job. As in newer versions of
 * OpenBLAS, its waiting loop makes no call, and so leaves no trace on the worker's stack. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

void run(long steps, int is_parallel);

typedef double job_function(long steps);

static job_function *_Atomic pending;
static _Atomic long share;
static volatile double sink;

static inline __attribute__((always_inline)) void relax(void)
{
#if defined(__aarch64__)
    __asm__ volatile("yield");
#else
    __builtin_ia32_pause();
#endif
}

__attribute__((noinline)) static double shared_job(long steps)
{
    double sum = 0;
    for (long i = 0; i < steps; i++)
        sum += sin((double)i);
    return sum;
}

__attribute__((noinline)) static double own_job(long steps)
{
    double sum = 0;
    for (long i = 0; i < steps; i++)
        sum += cos((double)i);
    return sum;
}

static void *serve(void *unused)
{
    for (;;) {
        job_function *job;
        while (!(job = pending))
            relax();
        sink = job(share);
        pending = NULL;
    }
    return unused;
}

static void start(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, serve, NULL);
}

void run(long steps, int is_parallel)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start);
    if (!is_parallel) {
        sink = own_job(steps);
        return;
    }
    share = steps;
    pending = shared_job;
    sink = shared_job(steps);
    while (pending)
        relax();
}
