/* Stands in for what differs between runs, so that the same seed gives the same run. */
#include <time.h>

#include "base/background.h"
#include "base/hash.h"
#include "base/timed_io.h"
#include "fuzz.h"

FUZZ_STAND_IN(pv_hash_secret);
FUZZ_STAND_IN(pv_background_start);
FUZZ_STAND_IN(pv_timed_io_run);
FUZZ_STAND_IN(clock_gettime);

uint64_t __wrap_pv_hash_secret(void)
{
    return 1;
}

/* Without a thread, its work is done at once. */
bool __wrap_pv_background_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    (void)thread, (void)run, (void)context;
    return false;
}

bool __wrap_pv_timed_io_run(struct pv_timed_io io, void *job)
{
    io.work(job);
    return true;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){.tv_sec = 1000};
    return 0;
}
