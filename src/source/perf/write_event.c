#include "source/perf/write_event.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/scope.h"

int pv_write_event_open(pid_t tid, pv_address word)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(attributes),
        .sample_period = 1,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = word,
        .bp_len = HW_BREAKPOINT_LEN_4,
    };
    PV_AUTO_FD int fd =
        (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0 ? pv_take_fd(&fd) : -1;
}

bool pv_write_event_has_fired(int fd)
{
    uint64_t count;
    return read(fd, &count, sizeof(count)) != sizeof(count) || count;
}

bool pv_write_events_work(void)
{
    static volatile uint32_t word;
    PV_AUTO_FD int fd = pv_write_event_open(0, (uintptr_t)&word);
    if (fd < 0 || pv_write_event_has_fired(fd))
        return false;
    word = 0;
    return pv_write_event_has_fired(fd);
}
