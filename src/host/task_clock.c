#include "host/task_clock.h"

#include <fcntl.h>

#include "base/clock.h"
#include "target/procfs.h"

int pv_task_clock_open(void)
{
    return open("/proc/thread-self/sched", O_RDONLY | O_CLOEXEC);
}

bool pv_task_clock_at(int clock, int64_t time, uint64_t *reading)
{
    /* Asking for its own CPU time has the kernel bring the caller's `sched` up to date. */
    pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t age = pv_clock_now() - time;
    char bytes[PV_PROCFS_SCHED_SIZE];
    ssize_t size = pread(clock, bytes, sizeof(bytes), 0);
    struct pv_sched own;
    if (size < 0 || !pv_procfs_parse_sched(pv_cursor_over(bytes, (size_t)size), &own))
        return false;
    *reading = own.last_ran - (uint64_t)age;
    return true;
}
