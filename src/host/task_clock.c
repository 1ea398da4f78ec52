#include "host/task_clock.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/watched/watched.h"
#include "target/procfs.h"

struct pv_task_clock pv_task_clock_open(void)
{
    return (struct pv_task_clock){open("/proc/thread-self/sched", O_RDONLY | O_CLOEXEC),
                                  pv_watched_task()};
}

void pv_task_clock_release(struct pv_task_clock *clock)
{
    pv_close_at(&clock->file);
}

bool pv_task_clock_at(struct pv_task_clock *clock, int64_t time, uint64_t *reading)
{
    if (clock->task != pv_watched_task()) {
        pv_task_clock_release(clock);
        *clock = pv_task_clock_open();
    }
    /* Asking for its own CPU time has the kernel bring the caller's `sched` up to date. */
    pv_clock_thread();
    int64_t age = pv_clock_now() - time;
    char bytes[PV_PROCFS_SCHED_SIZE];
    ssize_t size = pread(clock->file, bytes, sizeof(bytes), 0);
    struct pv_sched own;
    if (size < 0 || !pv_procfs_parse_sched(pv_cursor_over(bytes, (size_t)size), &own))
        return false;
    *reading = own.last_ran - (uint64_t)age;
    return true;
}
