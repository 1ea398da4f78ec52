/* Whether one thread is running, and where it is blocked if it is not.
 *
 * A thread that sleeps costs one small read a poll, on a file that is kept open while the limit
 * on descriptors leaves room. */
#pragma once

#include "target/process.h"
#include "target/procfs.h"
#include "target/registers.h"

enum pv_activity {
    PV_ACTIVITY_ENDED,   /* exiting or gone */
    PV_ACTIVITY_RUNNING, /* on a CPU, or perhaps waiting for one */
    PV_ACTIVITY_READY,   /* waiting for a CPU, for certain */
    PV_ACTIVITY_ASLEEP,  /* or stopped, frozen, or in uninterruptible sleep */
};

/* Counters of which at least one changes whenever the thread gets a CPU. */
struct pv_run_marks {
    uint64_t values[2];
};

struct pv_core_thread;
struct pv_threads; /* the list that it is in */

struct pv_thread {
    pid_t tid;
    pv_inner_tid inner_tid;
    enum pv_activity activity; /* at the last poll */
    bool has_run;              /* perhaps, between the last two polls */
    bool is_gone;
    struct pv_stat stat;
    struct pv_run_marks marks;
    unsigned running_polls; /* in a row */
    int marks_fd, stat_fd, call_fd;
    const struct pv_core_thread *saved; /* of a core's thread, which stays as it was */
    void *attachment;                   /* the caller's */
};

/* Renews `activity` and `has_run`. */
enum pv_activity pv_thread_poll(struct pv_threads *threads, struct pv_thread *thread);

/* False once it has gone, even if another thread has its id by now. */
__attribute__((nonnull)) bool pv_thread_exists(const struct pv_threads *threads,
                                               struct pv_thread *thread);

/* For a thread that seemed to be running but had no CPU: the next polls will look more closely. */
void pv_thread_doubt_running(struct pv_thread *thread);

/* Whether a thread that was ready or asleep at its last poll has stayed off every CPU since, so
 * that whatever was read of its stack meanwhile is whole. Renews `activity`. */
bool pv_thread_stayed_still(struct pv_threads *threads, struct pv_thread *thread);

/* Its page faults so far. False once it has gone. */
__attribute__((nonnull)) bool pv_thread_read_faults(const struct pv_threads *threads,
                                                    struct pv_thread *thread, uint64_t *faults);

/* Where a thread is blocked, or was interrupted. */
struct pv_blocked_call {
    int64_t number; /* negative if it is not in a system call */
    uint64_t arguments[6];
    pv_address sp, pc;
    int64_t result; /* only of a thread that stopped on its way out of the call; else 0 */
};

/* All of them for a thread of a core. False for any other. */
bool pv_thread_saved_registers(const struct pv_thread *thread, struct pv_registers *registers);

/* False if the thread is running, or if that may not be read. */
bool pv_thread_blocked_call(const struct pv_threads *threads, const struct pv_thread *thread,
                            struct pv_blocked_call *call);

/* Sets `inner_tid`. False once it has gone. */
bool pv_thread_read_inner_tid(const struct pv_threads *threads, struct pv_thread *thread);

/* Some kernels lack that file, and others fill it with zeros. */
bool pv_thread_schedstat_works(void);
