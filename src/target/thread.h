/* One thread's scheduling state, from /proc: whether it is on a CPU, runnable or asleep, whether it
 * has run since the last poll, and the system call in which it is blocked.
 *
 * Polling a sleeping thread costs one read of its schedstat file, which is kept open while
 * RLIMIT_NOFILE leaves room. The list in target/threads.h owns each thread. */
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
    uint64_t switches; /* off a CPU; used only where there is no `schedstat` */
};

struct pv_core_thread;
struct pv_threads; /* the list that it is in */

struct pv_thread {
    pid_t tid;
    pv_inner_tid inner_tid;
    enum pv_activity activity; /* at the last poll */
    bool has_run;              /* between the last two polls, or that cannot be ruled out */
    bool is_displaced;         /* runnable on the CPU from which pitviper polled it */
    bool is_gone;
    struct pv_stat stat;
    struct pv_run_counters counters;
    unsigned running_polls; /* in a row */
    struct pv_sched sched;  /* when it was last found runnable on another CPU */
    unsigned wakeful_polls; /* such polls in a row with no sleep between them */
    int64_t off_cpu_lead;   /* `arrivals` less `sched.switches`, whenever it is on no CPU */
    int schedstat_fd, stat_fd, sched_fd;
    const struct pv_core_thread *saved; /* its record in a core; NULL if it is alive */
    void *attachment;                   /* the caller's data: see pv_threads_init() */
};

/* Renews `activity` and `has_run`. */
enum pv_activity pv_thread_poll(struct pv_threads *threads, struct pv_thread *thread);

/* False once it has gone, even if another thread has its id by now. */
__attribute__((nonnull)) bool pv_thread_exists(const struct pv_threads *threads,
                                               struct pv_thread *thread);

/* Whether a thread that was ready or asleep at its last poll has stayed off every CPU since, so
 * that what was read of its stack meanwhile is consistent. Renews `activity`. */
bool pv_thread_stayed_off_cpu(struct pv_threads *threads, struct pv_thread *thread);

/* Whether pv_thread_stayed_off_cpu() is proof enough. It is not on gVisor, which counts no context
 * switches, nor for a thread that is only inferred to be waiting for another CPU. */
bool pv_thread_is_surely_off_cpu(const struct pv_thread *thread);

/* For a thread that was running at its last poll and has since been preempted
 * (target/preemption.h): whether it has not been back on any CPU. */
bool pv_thread_stayed_preempted(const struct pv_threads *threads, struct pv_thread *thread);

/* These read the file again, and are false once the thread has gone. */
__attribute__((nonnull)) bool pv_thread_read_counters(const struct pv_threads *threads,
                                                      struct pv_thread *thread,
                                                      struct pv_run_counters *counters);
__attribute__((nonnull)) bool pv_thread_read_stat(const struct pv_threads *threads,
                                                  struct pv_thread *thread, struct pv_stat *stat);
__attribute__((nonnull)) bool pv_thread_read_sched(const struct pv_threads *threads,
                                                   struct pv_thread *thread,
                                                   struct pv_sched *sched);

/* The system call in which a thread is blocked or was stopped, as in /proc/TID/syscall. */
struct pv_syscall_state {
    int64_t number; /* negative if it is not in a system call */
    uint64_t arguments[6];
    pv_address sp, pc;
};

/* The registers of a core's thread. False for a live one. */
bool pv_thread_saved_registers(const struct pv_thread *thread, struct pv_registers *registers);

/* Reads /proc/TID/syscall. False if the thread is running, or without permission. */
bool pv_thread_read_syscall(const struct pv_threads *threads, const struct pv_thread *thread,
                            struct pv_syscall_state *call);

/* Reads /proc/TID/stack, which takes CAP_SYS_ADMIN. */
bool pv_thread_read_kernel_stack(const struct pv_threads *threads, const struct pv_thread *thread,
                                 struct pv_text *text);

/* For a thread that a poll has found asleep without having run: notices if it has been woken, and
 * waits for a CPU. */
void pv_thread_check_woken(struct pv_threads *threads, struct pv_thread *thread);

/* Sets `inner_tid`. False once it has gone. */
bool pv_thread_read_inner_tid(const struct pv_threads *threads, struct pv_thread *thread);

/* Whether /proc/TID/schedstat works. Some kernels lack it, and others fill it with zeros. */
bool pv_thread_schedstat_works(void);

/* Whether /proc/TID/sched exists. Before Linux 6.15 it takes CONFIG_SCHED_DEBUG. */
bool pv_thread_sched_works(void);
