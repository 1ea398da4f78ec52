/* The system calls that copy from another process: process_vm_readv() or, where that is missing or
 * filtered, reads of /proc/PID/mem. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* All zeros is ready for use. */
struct pv_memory_access {
    bool uses_file, is_file_open, may_keep_file;
    int file; /* `mem` if it uses that, and else `pagemap` */
    int64_t answered_at;
};

/* As process_vm_readv(), for pairs of equal size. `task_dir` is /proc/PID/task. It fails with
 * ETIMEDOUT if the process hangs (target/hang.h). */
ssize_t pv_memory_access_read(struct pv_memory_access *access, int task_dir, pid_t tid,
                              const struct iovec *local, const struct iovec *remote, size_t count);

/* False if the process's mmap_lock cannot be had in time. */
bool pv_memory_access_answers(struct pv_memory_access *access, int task_dir, pid_t tid);

/* Call it also after an exec or a change of `tid`, as its open file is bound to both. */
void pv_memory_access_release(struct pv_memory_access *access);
