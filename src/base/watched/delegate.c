#include "base/watched/delegate.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/timeslice.h"
#include "base/watched/watched.h"

/* A target is paused meanwhile, and its reads come in quick succession. Each side spins for this
 * long before it sleeps, unless it would keep the other from its CPU. */
#define SPIN_TIME (40 * PV_MICROSECOND)
#define SHORTEST_SLICE (100 * PV_MICROSECOND)

enum side {
    CALLER,
    SERVER,
};

struct delegate {
    _Atomic int turn; /* a side; a futex */
    _Atomic int cpus[2];
    struct pv_call *call;
    atomic_bool is_left; /* by one side, after a call was given up */
};

/* NULL before the first call, and after one was given up. */
static struct delegate *current;

static void leave(struct delegate *delegate)
{
    if (atomic_exchange(&delegate->is_left, true))
        free(delegate);
}

static void pass_turn(struct delegate *delegate, enum side to)
{
    delegate->cpus[!to] = pv_watched_cpu();
    delegate->turn = to;
    syscall(SYS_futex, &delegate->turn, FUTEX_WAKE_PRIVATE, 1);
}

/* It may return early. */
static bool await_turn(struct delegate *delegate, enum side side, const struct timespec *timeout)
{
    int64_t deadline = delegate->cpus[!side] == pv_watched_cpu() ? 0 : pv_clock_now() + SPIN_TIME;
    while (delegate->turn != (int)side && pv_clock_now() < deadline)
        ;
    if (delegate->turn != (int)side)
        syscall(SYS_futex, &delegate->turn, FUTEX_WAIT_PRIVATE, !side, timeout);
    return delegate->turn == (int)side;
}

static void *serve(void *context)
{
    struct delegate *delegate = context;
    pv_timeslice_request(SHORTEST_SLICE);
    for (;; pass_turn(delegate, CALLER)) {
        while (!await_turn(delegate, SERVER, NULL))
            ;
        if (!pv_call_make(delegate->call))
            break;
    }
    delegate->call->is_in_use = false;
    leave(delegate);
    return NULL;
}

static struct delegate *start(void)
{
    PV_AUTO_FREE struct delegate *delegate = PV_NEW(struct delegate);
    pthread_t thread;
    if (!pv_background_start(&thread, serve, delegate))
        return NULL;
    pthread_detach(thread);
    return PV_TAKE(delegate);
}

bool pv_delegate_call(struct pv_call *call, uint64_t serial, int64_t timeout)
{
    call->pending = serial;
    current = current ?: start();
    if (!current)
        return pv_call_make(call);
    current->call = call;
    pass_turn(current, SERVER);
    /* Two waits, so that pitviper's being stopped uses up only one. */
    struct timespec gap = pv_clock_span(timeout / 2);
    int64_t deadline = pv_clock_now() + timeout;
    for (int waits = 1; !await_turn(current, CALLER, &gap); waits++) {
        if (waits >= 2 && pv_clock_now() >= deadline && pv_call_give_up(call, serial)) {
            leave(PV_TAKE(current));
            return false;
        }
    }
    return true;
}
