/* What makes a read of a process hang, as keys for base/watched/watched.h.
 *
 * A read of its memory waits for the page, which a file system or a userfaultfd may never supply,
 * and for its mmap_lock, which a thread may hold while it waits for such a page. Many of its files
 * in /proc wait for its exec_update_lock, which exec holds while it closes files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum pv_hang {
    PV_HANG_MEMORY,
    PV_HANG_EXEC,
};

static inline uint64_t pv_hang_key(pid_t tid, enum pv_hang hang)
{
    return (uint64_t)tid << 1 | hang;
}

static inline pid_t pv_hang_thread(uint64_t key)
{
    return (pid_t)(key >> 1);
}

/* For a name in a thread's directory in /proc, and what may follow it. 0 if it cannot hang. */
uint64_t pv_hang_key_of_entry(pid_t tid, const char *name);

/* For a path in /proc that starts with a process or thread, such as "/proc/12/maps" or
 * "12/fd/3". 0 if it cannot hang. */
uint64_t pv_hang_key_of_path(const char *path);
