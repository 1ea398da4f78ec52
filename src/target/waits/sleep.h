/* Tells whether a thread has slept in one system call from one moment to another. Unlike a poll, it
 * leaves what is known of the thread as it was. */
#pragma once

#include "target/threads.h"

struct pv_sleep {
    struct pv_run_counters counters;
    struct pv_syscall_state call;
};

/* False unless the thread is blocked in a system call. */
bool pv_sleep_read(const struct pv_threads *threads, struct pv_thread *thread,
                   struct pv_sleep *sleep);

/* Whether it has neither run nor been woken since. */
bool pv_sleep_lasts(const struct pv_threads *threads, struct pv_thread *thread,
                    const struct pv_sleep *sleep);

/* Whether it is the one in which the thread's last poll found it. */
bool pv_sleep_was_polled(const struct pv_thread *thread, const struct pv_sleep *sleep);
