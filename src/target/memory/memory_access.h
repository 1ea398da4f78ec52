/* The system calls that copy from another process: process_vm_readv() or, in a kernel that lacks
 * it, as older gVisor does, reads of /proc/PID/mem. */
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

/* All zeros is ready for use. */
struct pv_memory_access {
    bool uses_file, is_file_open;
    int file;
};

/* As process_vm_readv(), for pairs of equal size. `task_dir` is /proc/PID/task. */
ssize_t pv_memory_access_read(struct pv_memory_access *access, int task_dir, pid_t tid,
                              const struct iovec *local, const struct iovec *remote, size_t count);

/* Call it also after an exec or a change of `tid`, as an open /proc/PID/mem is bound to both. */
void pv_memory_access_release(struct pv_memory_access *access);
