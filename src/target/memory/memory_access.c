#include "target/memory/memory_access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/scope.h"

static bool open_file(struct pv_memory_access *access, int task_dir, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof(path), "%d/mem", tid);
    access->file = openat(task_dir, path, O_RDONLY | O_CLOEXEC);
    if (access->file < 0 && errno == ENOENT)
        errno = ESRCH;
    return access->is_file_open = access->file >= 0;
}

static ssize_t read_file(int file, const struct iovec *local, const struct iovec *remote,
                         size_t count)
{
    ssize_t done = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t got = pread(file, local[i].iov_base, local[i].iov_len, (off_t)remote[i].iov_base);
        if (got <= 0 && !done && local[i].iov_len) {
            /* The file reads as empty once its memory has gone. */
            errno = got == 0 ? ESRCH : EFAULT;
            return -1;
        }
        done += PV_MAX(got, 0);
        if (got != (ssize_t)local[i].iov_len)
            break;
    }
    return done;
}

ssize_t pv_memory_access_read(struct pv_memory_access *access, int task_dir, pid_t tid,
                              const struct iovec *local, const struct iovec *remote, size_t count)
{
    if (!access->uses_file) {
        ssize_t got = process_vm_readv(tid, local, count, remote, count, 0);
        if (got >= 0 || errno != ENOSYS)
            return got;
        access->uses_file = true;
    }
    if (!access->is_file_open && !open_file(access, task_dir, tid))
        return -1;
    return read_file(access->file, local, remote, count);
}

void pv_memory_access_release(struct pv_memory_access *access)
{
    if (access->is_file_open)
        close(access->file);
    access->is_file_open = false;
}
