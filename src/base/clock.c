#include "base/clock.h"

int64_t pv_clock_thread(void)
{
    static _Thread_local int64_t of_earlier_tasks, last;
    int64_t now = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (now < last)
        of_earlier_tasks += last;
    last = now;
    return of_earlier_tasks + now;
}
