#include "host/loadavg.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>

#include "base/cursor.h"
#include "base/scope.h"
#include "base/watched/watched.h"

enum {
    AVERAGES = 3
};

int pv_loadavg_open(void)
{
    PV_AUTO_FD int load = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    struct statfs system;
    return fstatfs(load, &system) == 0 && system.f_type == PROC_SUPER_MAGIC ? pv_take_fd(&load)
                                                                            : -1;
}

unsigned pv_loadavg_runnable(int load)
{
    char bytes[128];
    ssize_t size = pread(load, bytes, sizeof(bytes), 0);
    struct pv_cursor text = pv_cursor_over(bytes, size < 0 ? 0 : (size_t)size);
    struct pv_cursor average;
    for (int i = 0; i < AVERAGES; i++)
        pv_cursor_until(&text, ' ', &average);
    uint64_t count;
    return pv_cursor_number(&text, 10, &count) ? (unsigned)count : 0;
}

void pv_loadavg_leave_cpu(int load)
{
    cpu_set_t allowed;
    if (pv_loadavg_runnable(load) > sysconf(_SC_NPROCESSORS_ONLN) ||
        sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)pv_watched_cpu(), &others);
    if (sched_setaffinity(0, sizeof(others), &others) == 0)
        sched_setaffinity(0, sizeof(allowed), &allowed);
}
