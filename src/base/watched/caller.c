#include "base/watched/caller.h"

#include <errno.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/array.h"
#include "base/watched/delegate.h"
#include "base/watched/watchdog.h"
#include "base/watched/watched.h"

/* A key is refused for this long at least, so that a caller can learn why its reads failed. */
#define SHORTEST_REFUSAL (100 * PV_MILLISECOND)

enum {
    HANG_LIMIT = 256, /* tasks that may be left behind; past it, a call is waited for */
    /* So one key costs the thread at most a twentieth of its time, however often it hangs. */
    TIMEOUTS_OF_REST = 20,
};

struct hang {
    uint64_t key;
    struct pv_call *call;
    int64_t since, refused_until;
    bool was_told;
};

/* Only the watched thread's is used. */
static _Thread_local struct {
    bool is_watched, is_pinned;
    PV_ARRAY(struct pv_call *) spares; /* the last is the next to be made */
    uint64_t serial;
    int64_t timeout;
    PV_ARRAY(struct hang) hangs;
} caller;

static void stop_in_child(void)
{
    caller.is_watched = false;
    caller.hangs.count = 0;
}

void pv_watched_start(int64_t timeout)
{
    caller.timeout = timeout;
    pv_watchdog_set_gap(timeout / 2);
    if (!caller.is_watched)
        caller.is_watched = pthread_atfork(NULL, NULL, stop_in_child) == 0 && pv_watchdog_start();
}

pid_t pv_watched_task(void)
{
    return caller.is_watched ? pv_watchdog_task() : 0;
}

void pv_watched_rest(int64_t deadline)
{
    if (caller.is_watched)
        pv_watchdog_rest(deadline);
}

void pv_watched_pin(bool is_pinned)
{
    caller.is_pinned = is_pinned;
}

static int64_t rest(void)
{
    return TIMEOUTS_OF_REST * caller.timeout;
}

static bool lasts(const struct hang *hang)
{
    return !hang->call->has_returned || pv_clock_now() < hang->refused_until;
}

bool pv_watched_is_hung(uint64_t key)
{
    PV_EACH (hang, &caller.hangs)
        if (hang->key == key && lasts(hang))
            return true;
    return false;
}

uint64_t pv_watched_next_hang(void)
{
    for (size_t i = caller.hangs.count; i-- > 0;) {
        struct hang *hang = &caller.hangs.items[i];
        if (!hang->was_told) {
            hang->was_told = true;
            return hang->key;
        }
        /* It is remembered past its rest, for the next hang to be known as a repeat. */
        if (!hang->call->is_in_use && pv_clock_now() - hang->since > 2 * rest()) {
            PV_PUSH(&caller.spares, hang->call);
            PV_SWAP_REMOVE(&caller.hangs, hang);
        }
    }
    return 0;
}

struct pv_call *pv_caller_prepare(uint64_t key, long number)
{
    if (!key || !caller.is_watched ||
        (caller.hangs.count >= HANG_LIMIT && !pv_watched_is_hung(key)))
        return NULL;
    if (!caller.spares.count)
        PV_PUSH(&caller.spares, PV_NEW(struct pv_call));
    struct pv_call *call = caller.spares.items[caller.spares.count - 1];
    if (!call->is_in_use) {
        call->is_in_use = true;
        call->has_returned = false;
    }
    call->number = number;
    call->gives_descriptor = false;
    return call;
}

static void leave_behind(uint64_t key, struct pv_call *call)
{
    int64_t now = pv_clock_now(), refusal = SHORTEST_REFUSAL;
    PV_EACH (earlier, &caller.hangs)
        if (earlier->key == key)
            refusal = rest();
    caller.spares.count--;
    PV_PUSH(&caller.hangs, (struct hang){key, call, now, now + refusal, false});
}

static long result_of(uint64_t key, struct pv_call *call)
{
    caller.serial++;
    if (caller.is_pinned ? pv_delegate_call(call, caller.serial, caller.timeout)
                         : pv_watchdog_call(call, caller.serial))
        return call->result;
    leave_behind(key, call);
    return -ETIMEDOUT;
}

long pv_caller_make(uint64_t key, struct pv_call *call)
{
    long result = pv_watched_is_hung(key) ? -ETIMEDOUT : result_of(key, call);
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}
