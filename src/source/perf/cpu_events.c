#include "source/perf/cpu_events.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "host/bpf_refusal.h"
#include "source/bpf/timers.h"

enum {
    /* For each CPU. Without CAP_IPC_LOCK the kernel gives about 500 KB in all. */
    LARGEST_BUFFER = 1 << 20,
    SMALLEST_BUFFER = 128 << 10,
};

static struct perf_event_attr attributes_for(uint64_t period)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,

        .disabled = true,
        .exclude_idle = true,

        .wakeup_events = 1,
    };
    pv_perf_sample_request(&attributes, true);
    return attributes;
}

static bool map_buffer(struct pv_cpu_events *samples, int fd, size_t size, int epoll)
{
    struct pv_perf_buffer buffer;
    if (!pv_perf_buffer_map(&buffer, fd, size, epoll))
        return false;
    PV_PUSH(&samples->buffers, buffer);
    return true;
}

/* A CPU's timers share one buffer. */
static struct pv_error *open_cpu(struct pv_cpu_events *samples, int cpu, const __u64 *periods,
                                 size_t size, int epoll)
{
    for (int i = 0, first = -1; i < PV_BPF_TIMERS_A_CPU; i++) {
        int fd = pv_perf_event_open(attributes_for(periods[i]), cpu);
        if (fd < 0)
            return errno == ENODEV ? NULL : pv_bpf_explain(PV_BPF_STEP_PERF_EVENT, errno);
        PV_PUSH(&samples->fds, fd);
        if (i ? ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) != 0
              : !map_buffer(samples, fd, size, epoll))
            return pv_error_remedy(pv_error_errno(errno, "cannot map a perf event's buffer"),
                                   "raise kernel.perf_event_mlock_kb, or 'ulimit -l'");
        first = i ? first : fd;
    }
    return NULL;
}

static struct pv_error *open_cpus(struct pv_cpu_events *samples, uint32_t rate, size_t size,
                                  int epoll)
{
    __u64 periods[PV_BPF_TIMERS_A_CPU];
    pv_bpf_timers_choose_periods(rate, periods);
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        PV_TRY(open_cpu(samples, cpu, periods, size, epoll));

    return NULL;
}

struct pv_error *pv_cpu_events_open(struct pv_cpu_events *samples, uint32_t rate, int epoll)
{
    for (size_t size = LARGEST_BUFFER;; size /= 2) {
        PV_AUTO_PTR(pv_error) error = open_cpus(samples, rate, size, epoll);
        if (!error)
            return NULL;
        pv_cpu_events_release(samples);
        if (size == SMALLEST_BUFFER)
            return PV_TAKE(error);
    }
}

void pv_cpu_events_start(const struct pv_cpu_events *samples)
{
    PV_EACH (fd, &samples->fds)
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void take_record(void *context, uint32_t type, struct pv_cursor body)
{
    struct pv_cpu_events *samples = context;
    uint64_t lost;
    if (type == PERF_RECORD_LOST && PV_CURSOR_GET_AT(body, sizeof(uint64_t), &lost))
        samples->lost += lost;
    struct pv_perf_sample sample;
    if (type == PERF_RECORD_SAMPLE && pv_perf_sample_parse(body, &sample) && sample.pid > 0)
        samples->take(samples->context, &sample);
}

uint64_t pv_cpu_events_read(struct pv_cpu_events *samples)
{
    samples->lost = 0;
    PV_EACH (buffer, &samples->buffers)
        pv_perf_buffer_read(buffer, take_record, samples);
    return samples->lost;
}

void pv_cpu_events_stop(const struct pv_cpu_events *samples)
{
    PV_EACH (fd, &samples->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

void pv_cpu_events_release(struct pv_cpu_events *samples)
{
    PV_EACH (buffer, &samples->buffers)
        pv_perf_buffer_release(buffer);
    PV_ARRAY_RELEASE(&samples->buffers);
    PV_EACH (fd, &samples->fds)
        pv_close_at(fd);
    PV_ARRAY_RELEASE(&samples->fds);
}
