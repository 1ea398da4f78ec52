#include "source/perf/timer_event.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"

#include "source/perf/buffer.h"

enum {
    BUFFER_SIZE = 64 << 10,
};

struct pv_timer_event {
    int fd;
    struct pv_perf_buffer buffer;
    bool sees_kernel;
    bool has_credit; /* the kernel disables the event when it has used that up on a sample */
    bool has_sample;
    struct pv_perf_sample sample;
    int64_t delay;
    pid_t woken;
};

static int open_timer(pid_t tid, bool sees_kernel, bool with_kernel_frames)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PV_TIMER_EVENT_DELAY,

        .disabled = true,
        .exclude_kernel = !sees_kernel,
        .wakeup_events = 1,
    };
    pv_perf_sample_request(&attributes, with_kernel_frames);
    return pv_perf_event_open_thread(attributes, tid);
}

struct pv_error *pv_timer_event_check_kernel(void)
{
    PV_AUTO_FD int fd = open_timer(0, true, true);
    if (fd >= 0)
        return NULL;
    return pv_error_remedy(pv_error_errno(errno, "perf events may not sample the kernel"),
                           "run with sudo or CAP_PERFMON, which in Docker is --cap-add PERFMON, or "
                           "set kernel.perf_event_paranoid to 1");
}

struct pv_timer_event *pv_timer_event_open(pid_t tid, bool with_kernel_frames, int fd_limit)
{
    PV_AUTO_FD int fd = open_timer(tid, true, with_kernel_frames);
    bool sees_kernel = fd >= 0;
    if (!sees_kernel && errno == EACCES)
        fd = open_timer(tid, false, false);
    if (fd < 0)
        return NULL;
    struct pv_perf_buffer buffer;
    errno = EMFILE;
    if (fd >= fd_limit || !pv_perf_buffer_map(&buffer, fd, BUFFER_SIZE, -1))
        return NULL;
    fcntl(fd, F_SETFL, O_ASYNC);
    struct pv_timer_event *event = PV_NEW(struct pv_timer_event);
    *event = (struct pv_timer_event){pv_take_fd(&fd), buffer, .sees_kernel = sees_kernel,
                                     .delay = PV_TIMER_EVENT_DELAY};
    return event;
}

void pv_timer_event_free(struct pv_timer_event *event)
{
    if (!event)
        return;
    pv_perf_buffer_release(&event->buffer);
    close(event->fd);
    free(event);
}

bool pv_timer_event_sees_kernel(const struct pv_timer_event *event)
{
    return event->sees_kernel;
}

static void take_record(void *context, uint32_t type, struct pv_cursor body)
{
    struct pv_timer_event *event = context;
    if (type != PERF_RECORD_SAMPLE)
        return;
    event->has_credit = false;
    event->has_sample = pv_perf_sample_parse(body, &event->sample);
}

void pv_timer_event_arm(struct pv_timer_event *event, int64_t delay, pid_t woken)
{
    pv_perf_buffer_read(&event->buffer, take_record, event);
    event->has_sample = false;
    if (delay != event->delay)
        ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){(uint64_t)delay});
    event->delay = delay;
    if (woken != event->woken)
        fcntl(event->fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, woken});
    event->woken = woken;
    if (event->has_credit)
        ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
    else
        ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 1);
    event->has_credit = true;
}

void pv_timer_event_sleep(const struct pv_timer_event *event, int64_t span)
{
    struct timespec timeout = pv_clock_span(span);
    ppoll(&(struct pollfd){.fd = event->fd, .events = POLLIN}, 1, &timeout, NULL);
}

bool pv_timer_event_read(struct pv_timer_event *event, struct pv_perf_sample *sample)
{
    pv_perf_buffer_read(&event->buffer, take_record, event);
    *sample = event->sample;
    return event->has_sample;
}

void pv_timer_event_disarm(struct pv_timer_event *event)
{
    if (event->has_credit)
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}
