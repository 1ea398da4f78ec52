#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/timed_io.h"
#include "unit.h"

enum {
    DAY = 24 * 3600
};

static _Atomic time_t seconds_ahead;

/* Replaces libc's in the unit tests. A wall clock that is set back just after it was read cannot be
 * told from one that reads ahead of the kernel's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("hidden"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME)
        now->tv_sec += seconds_ahead;
    return result;
}

static void hang(void *job)
{
    (void)job;
    pause();
}

UNIT_TEST(test_hung_work_is_given_up_though_the_wall_clock_is_set_back)
{
    seconds_ahead = DAY;
    int job = 0;
    ck_assert(!pv_timed_io_run((struct pv_timed_io){.work = hang, .job_size = sizeof(job)}, &job));
    seconds_ahead = 0;
}

static void answer_slowly(void *job)
{
    struct timespec delay = pv_clock_span(20 * PV_MILLISECOND);
    nanosleep(&delay, NULL);
    *(int *)job = 42;
}

UNIT_TEST(test_slow_work_is_awaited_though_the_wall_clock_is_set_forward)
{
    seconds_ahead = -DAY;
    int job = 0;
    struct pv_timed_io io = {.key = 1, .work = answer_slowly, .job_size = sizeof(job)};
    ck_assert(pv_timed_io_run(io, &job));
    ck_assert_int_eq(job, 42);
    seconds_ahead = 0;
}
