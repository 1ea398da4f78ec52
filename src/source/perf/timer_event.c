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
    struct pv_timer_sample sample;
    pid_t woken;
};

static int open_timer(pid_t tid, bool sees_kernel)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PV_TIMER_EVENT_DELAY,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .disabled = true,
        .exclude_kernel = !sees_kernel,
        .wakeup_events = 1,
    };
    pv_perf_user_state_request(&attributes, true);
    return pv_perf_event_open_thread(attributes, tid);
}

struct pv_timer_event *pv_timer_event_open(pid_t tid, int fd_limit)
{
    PV_AUTO_FD int fd = open_timer(tid, true);
    bool sees_kernel = fd >= 0;
    if (!sees_kernel && errno == EACCES)
        fd = open_timer(tid, false);
    if (fd < 0)
        return NULL;
    struct pv_perf_buffer buffer;
    errno = EMFILE;
    if (fd >= fd_limit || !pv_perf_buffer_map(&buffer, fd, BUFFER_SIZE, -1))
        return NULL;
    fcntl(fd, F_SETFL, O_ASYNC);
    struct pv_timer_event *event = PV_NEW(struct pv_timer_event);
    *event = (struct pv_timer_event){pv_take_fd(&fd), buffer, .sees_kernel = sees_kernel};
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
    struct pv_timer_sample *sample = &event->sample;
    uint64_t ip;
    if (type != PERF_RECORD_SAMPLE || !PV_CURSOR_GET(&body, &ip) ||
        !PV_CURSOR_GET(&body, &sample->time))
        return;
    event->has_credit = false;
    event->has_sample = pv_perf_user_state_parse(body, &sample->user);
    sample->is_in_kernel = ip != sample->user.registers.values[PV_REGISTER_PC];
}

void pv_timer_event_arm(struct pv_timer_event *event, pid_t woken)
{
    pv_perf_buffer_read(&event->buffer, take_record, event);
    event->has_sample = false;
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

bool pv_timer_event_read(struct pv_timer_event *event, struct pv_timer_sample *sample)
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
