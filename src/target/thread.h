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
    PV_ACTIVITY_RUNNING, /* on a CPU; without `sched` files, perhaps waiting for one */
    PV_ACTIVITY_READY,   /* waiting for a CPU, or for its cgroup's quota */
    PV_ACTIVITY_ASLEEP,  /* or stopped, frozen, or in uninterruptible sleep */
};

/* Counters of which at least one changes whenever the thread runs. */
struct pv_run_counters {
    uint64_t runtime;  /* in nanoseconds; up to a scheduler tick behind while it is on a CPU */
    uint64_t arrivals; /* on a CPU */
    uint64_t switches; /* off a CPU; only where there is no `schedstat` for the others */
};

struct pv_core_thread;
struct pv_threads; /* the list that it is in */

struct pv_thread {
    pid_t tid;
    pv_inner_tid inner_tid;
    enum pv_activity activity; /* at the last poll */
    bool has_run;              /* perhaps, between the last two polls */
    bool is_displaced;         /* it is ready on the CPU on which pitviper polled it */
    bool is_gone;
    struct pv_stat stat;
    struct pv_run_counters marks;
    unsigned running_polls; /* in a row */
    struct pv_sched sched;  /* when it was last found runnable on another CPU */
    unsigned wakeful_polls; /* of those, in a row, with no sleep between them */
    int64_t off_cpu_lead;   /* `arrivals` less `sched.switches`, whenever it is on no CPU */
    int schedstat_fd, stat_fd, sched_fd;
    const struct pv_core_thread *saved; /* of a core's thread, which stays as it was */
    void *attachment;                   /* the caller's */
};

/* Renews `activity` and `has_run`. */
enum pv_activity pv_thread_poll(struct pv_threads *threads, struct pv_thread *thread);

/* False once it has gone, even if another thread has its id by now. */
__attribute__((nonnull)) bool pv_thread_exists(const struct pv_threads *threads,
                                               struct pv_thread *thread);

/* Whether a thread that was ready or asleep at its last poll has stayed off every CPU since, so
 * that whatever was read of its stack meanwhile is whole. Renews `activity`. */
bool pv_thread_stayed_off_cpu(struct pv_threads *threads, struct pv_thread *thread);

/* Whether pv_thread_stayed_off_cpu() can be relied on alone. gVisor counts no switches, and that a
 * thread waits for another CPU is inferred. */
bool pv_thread_is_surely_off_cpu(const struct pv_thread *thread);

/* For a thread that was running at its last poll, and whose CPU has been taken since: whether it
 * has stayed off every CPU from then on. */
bool pv_thread_stayed_preempted(const struct pv_threads *threads, struct pv_thread *thread);

/* These read afresh, and are false once it has gone. */
__attribute__((nonnull)) bool pv_thread_read_stat(const struct pv_threads *threads,
                                                  struct pv_thread *thread, struct pv_stat *stat);
__attribute__((nonnull)) bool pv_thread_read_sched(const struct pv_threads *threads,
                                                   struct pv_thread *thread,
                                                   struct pv_sched *sched);

/* Where a thread is blocked, or was interrupted. */
struct pv_syscall_state {
    int64_t number; /* negative if it is not in a system call */
    uint64_t arguments[6];
    pv_address sp, pc;
};

/* All of them for a thread of a core. False for any other. */
bool pv_thread_saved_registers(const struct pv_thread *thread, struct pv_registers *registers);

/* False if the thread is running, or if that may not be read. */
bool pv_thread_read_syscall(const struct pv_threads *threads, const struct pv_thread *thread,
                            struct pv_syscall_state *call);

/* Sets `inner_tid`. False once it has gone. */
bool pv_thread_read_inner_tid(const struct pv_threads *threads, struct pv_thread *thread);

/* Some kernels lack that file, and others fill it with zeros. */
bool pv_thread_schedstat_works(void);

/* Before Linux 6.15 that file takes CONFIG_SCHED_DEBUG. */
bool pv_thread_sched_works(void);
