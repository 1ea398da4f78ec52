#include "base/watched/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/background.h"
#include "base/timeslice.h"
#include "base/watched/context.h"

/* ThreadSanitizer takes every clone() for a fork. It does not know glibc's other name for it. */
#ifdef __SANITIZE_THREAD__
extern __typeof__(clone) __clone;
#define clone __clone
#endif

/* What hangs one process often hangs many, so for a while after a hang the checks are closer. */
#define ALERT_TIME PV_SECOND

enum {
    ALERT_SPEEDUP = 10,
    STATUS_SIZE = 16 << 10,
    SIGNAL_SET_SIZE = sizeof(uint64_t), /* the kernel's */
};

/* Global, as there is one watched thread, until the process ends. */
static struct {
    void *thread_pointer;
    int timer;
    _Atomic int64_t expiry; /* as the watched thread last set it; 0 once it has expired */
    _Atomic int64_t gap, alert_until, began;
    _Atomic pid_t task;
    struct pv_call *_Atomic call; /* NULL between two */

    /* For a new task. The watchdog leaves all alone until `is_moving` has been cleared. */
    _Atomic pid_t is_moving;
    uint64_t stuck, blocked_signals;
    _Alignas(16) char stack[PV_CALL_STACK_SIZE];
} watched;

PV_BARE static void retire(struct pv_call *call)
{
    const uint64_t all = UINT64_MAX;
    pv_context_syscall(SIG_SETMASK, (long)&all, 0, SIGNAL_SET_SIZE, 0, 0, SYS_rt_sigprocmask);
    long task = pv_context_syscall((long)&call->is_in_use, 0, 0, 0, 0, 0, SYS_set_tid_address);
    if (task != pv_context_syscall(0, 0, 0, 0, 0, 0, SYS_getpid))
        pv_context_syscall(0, 0, 0, 0, 0, 0, SYS_exit);
    for (;;)
        pv_context_syscall((long)&call->is_in_use, FUTEX_WAIT_PRIVATE, true, 0, 0, 0, SYS_futex);
}

struct attempt {
    struct pv_call *call;
    uint64_t serial;
    bool has_returned;
};

/* The attempt is on the thread's stack, so it is touched only while this task has the thread. */
PV_BARE static void make(void *context)
{
    struct attempt *attempt = context;
    struct pv_call *call = attempt->call;
    atomic_store_explicit(&call->pending, attempt->serial, memory_order_release);
    if (!pv_call_make(call))
        retire(call);
    attempt->has_returned = true;
}

/* A new task starts with the watchdog's settings. */
static void settle(void)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &watched.blocked_signals, NULL, SIGNAL_SET_SIZE);
    prctl(PR_SET_TIMERSLACK, 1);
    pv_timeslice_renew();
    watched.task = gettid();
    watched.is_moving = false;
}

static int64_t gap(void)
{
    return watched.gap / (watched.began < watched.alert_until ? ALERT_SPEEDUP : 1);
}

/* 0 stops it. */
static void set_timer(int64_t span)
{
    timerfd_settime(watched.timer, 0, &(struct itimerspec){.it_value = pv_clock_span(span)}, NULL);
}

/* To wake the watchdog costs more than a sample does, so its timer is kept from expiring. */
static void put_off_expiry(void)
{
    int64_t now = pv_clock_now();
    atomic_store_explicit(&watched.began, now, memory_order_relaxed);
    int64_t left = watched.expiry - now;
    if (left < gap() || left > 2 * gap()) {
        watched.expiry = now + 2 * gap();
        set_timer(2 * gap());
    }
}

bool pv_watchdog_call(struct pv_call *call, uint64_t serial)
{
    struct attempt attempt = {call, serial, false};
    watched.call = call;
    put_off_expiry();
    pv_context_call(&attempt, make, call->stack + sizeof(call->stack), &call->caller);
    atomic_store_explicit(&watched.call, NULL, memory_order_release);
    if (!attempt.has_returned)
        settle();
    return attempt.has_returned;
}

/* The new task itself gives the call up, so nothing is lost if it cannot be started. */
PV_BARE static int take_over(void *context)
{
    struct pv_call *call = context;
    if (pv_call_give_up(call, watched.stuck))
        pv_context_resume(call->caller);
    return 0;
}

/* False if it only lacks a CPU, or has just been continued. Reads its signal mask too. */
static bool is_asleep(void)
{
    char path[64], status[STATUS_SIZE] = "";
    snprintf(path, sizeof(path), "/proc/self/task/%d/status", watched.task);
    PV_AUTO_FD int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, status, sizeof(status) - 1) <= 0)
        return false;
    const char *mask = strstr(status, "\nSigBlk:");
    if (mask)
        watched.blocked_signals = strtoull(mask + strlen("\nSigBlk:"), NULL, 16);
    return mask && (strstr(status, "\nState:\tD") || strstr(status, "\nState:\tS"));
}

static void start_task(struct pv_call *call, uint64_t stuck)
{
    const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                      CLONE_SYSVSEM | CLONE_SETTLS | CLONE_CHILD_CLEARTID;
    watched.stuck = stuck;
    watched.is_moving = true;
    if (clone(take_over, watched.stack + sizeof(watched.stack), flags, call, NULL,
              watched.thread_pointer, &watched.is_moving) < 0)
        watched.is_moving = false;
}

static void *watch(void *unused)
{
    (void)unused;
    for (uint64_t expiries;
         read(watched.timer, &expiries, sizeof(expiries)) > 0 || errno == EINTR;) {
        /* In this order, a call that is not seen here sets the timer itself. */
        watched.expiry = 0;
        struct pv_call *call = watched.call;
        if (!call)
            continue;
        uint64_t pending = call->pending;
        if (pending && !watched.is_moving && pv_clock_now() - watched.began >= gap() &&
            is_asleep()) {
            watched.alert_until = pv_clock_now() + ALERT_TIME;
            start_task(call, pending);
        }
        set_timer(gap());
    }
    return NULL;
}

bool pv_watchdog_start(void)
{
    watched.thread_pointer = __builtin_thread_pointer();
    watched.task = gettid();
    watched.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    pv_background_reserve_descriptors();
    pthread_t thread;
    return watched.timer >= 0 && pv_background_start(&thread, watch, NULL) &&
           pthread_detach(thread) == 0;
}

void pv_watchdog_set_gap(int64_t length)
{
    watched.gap = length;
}

void pv_watchdog_rest(int64_t deadline)
{
    if (watched.expiry && deadline >= watched.expiry) {
        set_timer(0);
        watched.expiry = 0;
    }
}

pid_t pv_watchdog_task(void)
{
    return watched.task;
}
