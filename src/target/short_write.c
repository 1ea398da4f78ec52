#include "target/short_write.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

/* On such a descriptor a short count is routine, and the program is ready for it. */
static bool is_nonblocking(pid_t tid, uint64_t descriptor)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", tid, (int)descriptor);
    PV_AUTO(pv_text) facts = {0};
    uint64_t flags;
    return pv_procfs_read(AT_FDCWD, path, PV_PAGE_SIZE, &facts) &&
           pv_procfs_number(pv_procfs_cursor(&facts), "flags:", 8, &flags) && flags & O_NONBLOCK;
}

bool pv_short_write_is_at(pid_t tid, const struct pv_blocked_call *spot)
{
    return (spot->number == SYS_write || spot->number == SYS_sendto) && spot->result > 0 &&
           (uint64_t)spot->result < spot->arguments[2] && !is_nonblocking(tid, spot->arguments[0]);
}
