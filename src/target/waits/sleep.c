#include "target/waits/sleep.h"

bool pv_sleep_read(const struct pv_threads *threads, struct pv_thread *thread,
                   struct pv_sleep *sleep)
{
    sleep->counters = thread->counters;
    return (thread->saved || pv_thread_read_counters(threads, thread, &sleep->counters)) &&
           pv_thread_read_syscall(threads, thread, &sleep->call) && sleep->call.number >= 0;
}

/* The kernel shows no call of a thread that has been woken. */
bool pv_sleep_lasts(const struct pv_threads *threads, struct pv_thread *thread,
                    const struct pv_sleep *sleep)
{
    struct pv_sleep now;
    return thread->saved || (pv_thread_read_syscall(threads, thread, &now.call) &&
                             pv_thread_read_counters(threads, thread, &now.counters) &&
                             memcmp(&now, sleep, sizeof(now)) == 0);
}

bool pv_sleep_was_polled(const struct pv_thread *thread, const struct pv_sleep *sleep)
{
    return thread->activity == PV_ACTIVITY_ASLEEP &&
           memcmp(&thread->counters, &sleep->counters, sizeof(sleep->counters)) == 0;
}
