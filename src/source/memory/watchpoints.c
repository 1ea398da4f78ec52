#include "source/memory/watchpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    THREAD_LIMIT = 1024,  /* each move takes a system call for each */
    DESCRIPTOR_PARTS = 2, /* descriptors past this part of the limit are left for sampling */
};

struct thread_ids {
    PV_ARRAY(pid_t) list;
};

/* A move must give the same but for the address and `disabled`. Writes by the kernel count, as
 * read() fills a buffer that way. */
static struct perf_event_attr attributes_for(pv_address address)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = HW_BREAKPOINT_LEN_8,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR,
        .disabled = !address,
        .inherit = true,
        .inherit_thread = true,
        .remove_on_exec = true,
    };
}

static void add_thread(void *context, pid_t tid)
{
    struct thread_ids *threads = context;
    if (threads->list.count <= THREAD_LIMIT)
        PV_PUSH(&threads->list, tid);
}

static void close_events(struct pv_watchpoints *watchpoints, size_t index)
{
    PV_EACH (fd, &watchpoints->events[index].fds)
        pv_close_at(fd);
    PV_ARRAY_RELEASE(&watchpoints->events[index].fds);
}

/* Returns 0, or an errno value. */
static int open_events(struct pv_watchpoints *watchpoints, const struct thread_ids *threads,
                       int program_fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct perf_event_attr attributes = attributes_for(0);
    PV_EACH (tid, &threads->list) {
        int fd = (int)syscall(SYS_perf_event_open, &attributes, *tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd < 0)
            return errno;
        PV_PUSH(&watchpoints->events[watchpoints->count].fds, fd);
        if ((rlim_t)fd > limit.rlim_cur / DESCRIPTOR_PARTS)
            return EMFILE;
        if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0)
            return errno;
    }
    return 0;
}

static struct pv_error *explain(int number)
{
    if (number == ENOSPC)
        return pv_error_new(PV_FAILED, "a debugger or a profiler has all debug registers");
    if (number == EINVAL || number == E2BIG)
        return pv_error_new(PV_UNSUPPORTED, "watchpoints need Linux 5.13");
    if (number == ENOENT || number == ENODEV || number == EOPNOTSUPP)
        return pv_error_new(PV_UNSUPPORTED, "this machine has no debug registers");
    return pv_error_errno(number, "watchpoints cannot be set");
}

struct pv_error *pv_watchpoints_open(struct pv_watchpoints *watchpoints, struct pv_process *process,
                                     int program_fd)
{
    PV_TRY(pv_watchpoints_check_cpu());
    /* Listed once, as a thread that starts from here on may have inherited some already. */
    PV_AUTO_ARRAY struct thread_ids threads = {0};
    pv_procfs_list(process->task_dir, add_thread, &threads);
    if (threads.list.count > THREAD_LIMIT)
        return pv_error_new(PV_UNSUPPORTED, "the process has more than %d threads", THREAD_LIMIT);
    for (; watchpoints->count < PV_WATCHPOINT_LIMIT; watchpoints->count++) {
        int number = open_events(watchpoints, &threads, program_fd);
        if (number) {
            close_events(watchpoints, watchpoints->count);
            return watchpoints->count ? NULL : explain(number);
        }
    }
    return NULL;
}

void pv_watchpoints_move(const struct pv_watchpoints *watchpoints, size_t index, pv_address address)
{
    struct perf_event_attr attributes = attributes_for(address);
    PV_EACH (fd, &watchpoints->events[index].fds)
        ioctl(*fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes);
}

void pv_watchpoints_release(struct pv_watchpoints *watchpoints)
{
    while (watchpoints->count)
        close_events(watchpoints, --watchpoints->count);
}
