/* A perf event that takes one sample of one thread when asked: its registers and its stacks.
 *
 * The sample is taken in a timer interrupt, so the thread is not stopped, and sees no signal. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "source/perf/sample.h"

/* The thread runs this long between the request and the sample. */
#define PV_TIMER_EVENT_DELAY (20 * PV_MICROSECOND)

/* Or this long, if it is not to be caught in the scheduler as it gets a CPU back. */
#define PV_TIMER_EVENT_LONG_DELAY (150 * PV_MICROSECOND)

struct pv_timer_event;

/* NULL, with errno, if perf events are refused. The descriptor stays below `fd_limit`. */
struct pv_timer_event *pv_timer_event_open(pid_t tid, bool with_kernel_frames, int fd_limit);

/* Fails, with a remedy, unless such events may sample the kernel. */
PV_MUST_CHECK struct pv_error *pv_timer_event_check_kernel(void);

/* Accepts NULL. */
void pv_timer_event_free(struct pv_timer_event *event);

/* If not, as with kernel.perf_event_paranoid at 2, a sample waits for the thread to leave it. */
bool pv_timer_event_sees_kernel(const struct pv_timer_event *event);

/* Asks for a sample, at which pitviper's thread `woken` is sent SIGIO, unless it is 0. */
void pv_timer_event_arm(struct pv_timer_event *event, int64_t delay, pid_t woken);

/* Sleeps until there is a sample, for at most `span`. */
void pv_timer_event_sleep(const struct pv_timer_event *event, int64_t span);

/* False if the sample has not been taken. It is valid until the event is next armed. This makes no
 * system call. */
bool pv_timer_event_read(struct pv_timer_event *event, struct pv_perf_sample *sample);

/* Withdraws the request, if it still stands. */
void pv_timer_event_disarm(struct pv_timer_event *event);
