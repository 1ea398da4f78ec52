/* System calls with a timeout, for one thread, at almost no cost while they do not hang.
 *
 * Most waits in the kernel can be ended only by killing the process, and to send each call to
 * another thread, as base/timed_io.h does, would cost more than the call. So the watched thread
 * makes the call itself. If it is still in it after half of the timeout to all of it, a new kernel
 * task takes over the thread's stack and its thread-local storage, and the call fails with
 * ETIMEDOUT (watchdog.h). The old task stays behind with the call.
 *
 * A key names what may hang. While a call has not returned, all calls with its key fail at once.
 * A key that hangs again and again is also refused for a while after each time.
 * With the key 0, and on any other thread, these are the plain system calls. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <unistd.h>

/* It reads a field that the kernel updates only for a thread's first task. */
#pragma GCC poison sched_getcpu

static inline int pv_watched_cpu(void)
{
    unsigned cpu;
    return getcpu(&cpu, NULL) == 0 ? (int)cpu : -1;
}

/* musl's sends the signal to a thread's first task. */
#pragma GCC poison raise

static inline void pv_watched_raise(int number)
{
    syscall(SYS_tgkill, getpid(), gettid(), number);
}

/* Watches the calling thread, which must be the main one, until the process ends. It may be
 * repeated, with another timeout. If no thread can be started, nothing is watched. */
void pv_watched_start(int64_t timeout);

/* The id of the task that now runs the calling thread, or 0 if that is not watched. */
pid_t pv_watched_task(void);

/* While it is pinned the thread keeps its task, as a tracer must, and its calls are made by
 * another thread (delegate.h). That is slower. */
void pv_watched_pin(bool is_pinned);

/* Says that the thread may sleep until then, which saves waking the watchdog for nothing. */
void pv_watched_rest(int64_t deadline);

bool pv_watched_is_hung(uint64_t key);

/* The key of a call that has timed out, once for each; then 0. */
uint64_t pv_watched_next_hang(void);

int pv_watched_openat(uint64_t key, int directory, const char *path, int flags);
ssize_t pv_watched_readlinkat(uint64_t key, int directory, const char *path, char *out,
                              size_t size);
ssize_t pv_watched_pread(uint64_t key, int fd, void *out, size_t size, off_t offset);

/* As process_vm_readv(), for pairs of equal size. */
ssize_t pv_watched_vm_readv(uint64_t key, pid_t tid, const struct iovec *local,
                            const struct iovec *remote, size_t count);
