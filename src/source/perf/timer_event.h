/* A perf event that takes one sample of one thread when asked: its registers and its stack.
 *
 * The sample is taken in a timer interrupt, so the thread is not stopped, and sees no signal. */
#pragma once

#include "base/clock.h"
#include "source/perf/sample.h"

/* The thread runs this long between the request and the sample. */
#define PV_TIMER_EVENT_DELAY (20 * PV_MICROSECOND)

struct pv_timer_event;

struct pv_timer_sample {
    struct pv_perf_user_state user; /* valid until the event is next armed */
    int64_t time;
    bool is_in_kernel;
};

/* NULL, with errno, if perf events are refused. The descriptor stays below `fd_limit`. */
struct pv_timer_event *pv_timer_event_open(pid_t tid, int fd_limit);

/* Accepts NULL. */
void pv_timer_event_free(struct pv_timer_event *event);

/* If not, as with kernel.perf_event_paranoid at 2, a sample waits for the thread to leave it. */
bool pv_timer_event_sees_kernel(const struct pv_timer_event *event);

/* Asks for a sample, at which pitviper's thread `woken` is sent SIGIO, unless it is 0. */
void pv_timer_event_arm(struct pv_timer_event *event, pid_t woken);

/* Sleeps until there is a sample, for at most `span`. */
void pv_timer_event_sleep(const struct pv_timer_event *event, int64_t span);

/* False if the sample has not been taken. It makes no system call. */
bool pv_timer_event_read(struct pv_timer_event *event, struct pv_timer_sample *sample);

/* Withdraws the request, if it still stands. */
void pv_timer_event_disarm(struct pv_timer_event *event);
