#include "source/remote/pause_guard.h"

#include "target/syscall/syscalls.h"

#define BARRED UINT64_MAX

enum {
    WINDOW = 2,              /* hundredths of a second of CPU time; one may be mere rounding */
    CALL_SITE_LIMIT = 24000, /* fills a table of 512 KB, which then starts afresh */
};

/* NULL for a thread without Python frames. A forked child has the same call sites. */
static uint64_t *find_call_site(struct pv_pause_guard *guard, const struct pv_capture *capture)
{
    const struct pv_runtime_frame *leaf = capture->stack->frames.items;
    if (!capture->stack->frames.count)
        return NULL;
    if (guard->call_sites.count >= CALL_SITE_LIMIT)
        pv_map_clear(&guard->call_sites);
    return pv_map_slot(&guard->call_sites, pv_hash_pair(leaf->code, (uint32_t)leaf->position));
}

/* The first window is the thread's whole life so far. */
static void advance(struct pv_mode_window *window, const struct pv_stat *stat, int64_t now)
{
    uint64_t user = stat->user_time - window->user_time;
    uint64_t kernel = stat->kernel_time - window->kernel_time;
    if (user + kernel >= WINDOW)
        *window =
            (struct pv_mode_window){stat->user_time, stat->kernel_time, now,
                                    .was_in_kernel = kernel >= user, .last_start = window->start};
}

enum pv_pause_risk pv_pause_guard_assess(struct pv_pause_guard *guard,
                                         const struct pv_capture *capture)
{
    struct pv_mode_window *window = &capture->tracked->window;
    struct pv_stat stat;
    if (!pv_thread_read_stat(&capture->target->threads, capture->thread, &stat))
        return PV_PAUSE_RISK_HIGH;
    int64_t now = pv_clock_now();
    advance(window, &stat, now);
    uint64_t *first_seen = find_call_site(guard, capture);
    if (first_seen && !*first_seen)
        *first_seen = (uint64_t)now;
    if (first_seen && *first_seen == BARRED)
        return PV_PAUSE_RISK_HIGH;
    if (first_seen && !capture->stack->is_attached && *first_seen > (uint64_t)window->last_start)
        return PV_PAUSE_RISK_UNKNOWN;
    return window->was_in_kernel ? PV_PAUSE_RISK_HIGH : PV_PAUSE_RISK_LOW;
}

void pv_pause_guard_note(struct pv_pause_guard *guard, const struct pv_capture *capture)
{
    const struct pv_syscall_state *call = capture->syscall;
    const struct pv_syscall *known = call->number < 0 ? NULL : pv_syscall_find(call->number);
    /* Any call site can wait for the GIL, or for its workers. */
    if (!known || pv_syscall_wait(call->number, call->arguments) == PV_WAIT_FUTEX)
        return;
    uint64_t *first_seen = find_call_site(guard, capture);
    if (first_seen)
        *first_seen = BARRED;
}

void pv_pause_guard_release(struct pv_pause_guard *guard)
{
    pv_map_release(&guard->call_sites);
}
