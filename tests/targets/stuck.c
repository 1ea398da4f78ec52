/* Native calls that take a given time, or for ever if that is negative. */
#include <time.h>
#include <unistd.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

void spin(int microseconds)
{
    for (long end = now() + microseconds; microseconds < 0 || now() < end;)
        ;
}

void nap(int microseconds)
{
    for (long end = now() + microseconds; microseconds < 0 || now() < end;)
        usleep(2000);
}
