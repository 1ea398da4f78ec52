#include "resolve/waits/wakers.h"

#include "base/alloc.h"
#include "profile/view/waker_names.h"

/* A wait is told of when its thread gets a CPU, which on an overloaded machine can take seconds. */
#define MEMORY (10 * PV_SECOND)

enum {
    RECENT_LIMIT = 100000
};

void pv_wakers_note(struct pv_wakers *wakers, uint64_t wait_id, pv_link_id link, int64_t time)
{
    if (time - wakers->recent_since > MEMORY || wakers->recent.count >= RECENT_LIMIT) {
        PV_SWAP(wakers->recent, wakers->older);
        pv_map_clear(&wakers->recent);
        wakers->recent_since = time;
    }
    *pv_map_slot(&wakers->recent, wait_id) = link;
}

pv_link_id pv_wakers_find(const struct pv_wakers *wakers, uint64_t wait_id)
{
    const uint64_t *link =
        pv_map_find(&wakers->recent, wait_id) ?: pv_map_find(&wakers->older, wait_id);
    return link ? (pv_link_id)*link : 0;
}

pv_link_id pv_wakers_link_marker(struct pv_profile *profile, const struct pv_scheduled_wait *wait)
{
    static const char *const kinds[PV_WAKER_COUNT] = {
        [PV_WAKER_PROCESS] = PV_WAKER_NAME_PROCESS, [PV_WAKER_TIMER] = PV_WAKER_NAME_TIMER,
        [PV_WAKER_NETWORK] = PV_WAKER_NAME_NETWORK, [PV_WAKER_DISK] = PV_WAKER_NAME_DISK,
        [PV_WAKER_KERNEL] = PV_WAKER_NAME_KERNEL,   [PV_WAKER_EXIT] = PV_WAKER_NAME_EXIT,
    };
    if (!kinds[wait->waker])
        return 0;
    /* After a slash, a kernel thread's name has the number of a CPU or the like. */
    int length = wait->waker == PV_WAKER_PROCESS  ? (int)strlen(wait->waker_name)
                 : wait->waker == PV_WAKER_KERNEL ? (int)strcspn(wait->waker_name, "/")
                                                  : 0;
    PV_AUTO_FREE char *name =
        pv_sprintf("[%s%s%.*s]", kinds[wait->waker], length ? ": " : "", length, wait->waker_name);
    pv_stack_id stack = pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, name));
    return pv_profile_add_link(profile, (struct pv_link){PV_NO_THREAD, stack});
}

void pv_wakers_release(struct pv_wakers *wakers)
{
    pv_map_release(&wakers->recent);
    pv_map_release(&wakers->older);
}
