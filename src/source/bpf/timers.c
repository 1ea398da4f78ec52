#include "source/bpf/timers.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "host/bpf_refusal.h"
#include "source/perf/buffer.h"

void pv_bpf_timers_choose_periods(uint32_t rate, __u64 periods[PV_BPF_TIMERS_A_CPU])
{
    const double golden_ratio = 1.618033988749895;
    double period = (double)PV_SECOND / rate;
    periods[0] = (__u64)(period * golden_ratio);
    periods[1] = (__u64)(period * golden_ratio * golden_ratio);
}

static struct pv_error *open_timer(struct pv_bpf_timers *timers, int cpu, __u64 period,
                                   int program_fd)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,
        .disabled = true,
        /* An idle CPU has no scheduler tick to reset the count by which the kernel throttles. */
        .exclude_idle = true,
    };
    int fd = pv_perf_event_open(attributes, cpu);
    if (fd < 0) {
        bool is_offline = errno == ENODEV;
        return is_offline ? NULL : pv_bpf_explain(PV_BPF_STEP_PERF_EVENT, errno);
    }
    PV_PUSH(&timers->fds, fd);
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0)
        return pv_bpf_explain(PV_BPF_STEP_ATTACH, errno);
    return NULL;
}

struct pv_error *pv_bpf_timers_open(struct pv_bpf_timers *timers,
                                    const __u64 periods[PV_BPF_TIMERS_A_CPU], int program_fd)
{
    int cpu_count = libbpf_num_possible_cpus();
    for (int cpu = 0; cpu < cpu_count; cpu++)
        for (int i = 0; i < PV_BPF_TIMERS_A_CPU; i++)
            PV_TRY(open_timer(timers, cpu, periods[i], program_fd));
    return timers->fds.count ? NULL : pv_bpf_explain(PV_BPF_STEP_PERF_EVENT, ENODEV);
}

void pv_bpf_timers_start(const struct pv_bpf_timers *timers)
{
    PV_EACH (fd, &timers->fds)
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

void pv_bpf_timers_release(struct pv_bpf_timers *timers)
{
    PV_EACH (fd, &timers->fds) {
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
        pv_close_at(fd);
    }
    PV_ARRAY_RELEASE(&timers->fds);
}
