#include "target/memory/memory_access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/watched/watched.h"
#include "target/hang.h"
#include "target/procfs.h"

/* The reads of one sample share a check of the lock. */
#define CHECK_GAP PV_MILLISECOND

static bool open_file(struct pv_memory_access *access, int task_dir, pid_t tid)
{
    if (access->is_file_open)
        return true;
    char path[32];
    snprintf(path, sizeof(path), "%d/%s", tid, access->uses_file ? "mem" : "pagemap");
    access->file = pv_procfs_open(task_dir, path, O_RDONLY);
    if (access->file < 0 && errno == ENOENT)
        errno = ESRCH;
    access->may_keep_file = access->file < pv_procfs_kept_fd_limit();
    return access->is_file_open = access->file >= 0;
}

/* process_vm_readv() waits for mmap_lock in a way that not even SIGKILL ends, so pitviper could
 * not exit. A read of `pagemap` takes the same lock killably, and touches no page. */
bool pv_memory_access_answers(struct pv_memory_access *access, int task_dir, pid_t tid)
{
    int64_t now = pv_clock_now();
    if (access->uses_file || now - access->answered_at < CHECK_GAP)
        return true;
    if (!open_file(access, task_dir, tid))
        return errno != ETIMEDOUT;
    uint64_t entry;
    ssize_t got =
        pv_watched_pread(pv_hang_key(tid, PV_HANG_MEMORY), access->file, &entry, sizeof(entry), 0);
    bool answers = got >= 0 || errno != ETIMEDOUT;
    access->answered_at = answers ? now : 0;
    /* It reads as empty after an exec. */
    if (got == 0 || !access->may_keep_file)
        pv_memory_access_release(access);
    return answers;
}

static ssize_t read_file(uint64_t key, int file, const struct iovec *local,
                         const struct iovec *remote, size_t count)
{
    ssize_t done = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t got = pv_watched_pread(key, file, local[i].iov_base, local[i].iov_len,
                                       (off_t)remote[i].iov_base);
        if (got <= 0 && !done && local[i].iov_len) {
            /* The file reads as empty once its memory has gone. */
            errno = got == 0 ? ESRCH : errno == ETIMEDOUT ? errno : EFAULT;
            return -1;
        }
        done += PV_MAX(got, 0);
        if (got != (ssize_t)local[i].iov_len)
            break;
    }
    return done;
}

/* The kernel may be built without it, and Docker 20.10 refuses it unless CAP_SYS_PTRACE is given.
 */
static bool lacks_vm_readv(int failure)
{
    char byte = 0;
    struct iovec own = {&byte, 1};
    return (failure == ENOSYS || failure == EPERM) &&
           process_vm_readv(getpid(), &own, 1, &own, 1, 0) < 0;
}

ssize_t pv_memory_access_read(struct pv_memory_access *access, int task_dir, pid_t tid,
                              const struct iovec *local, const struct iovec *remote, size_t count)
{
    uint64_t key = pv_hang_key(tid, PV_HANG_MEMORY);
    if (!access->uses_file) {
        if (!pv_memory_access_answers(access, task_dir, tid))
            return -1;
        ssize_t got = pv_watched_vm_readv(key, tid, local, remote, count);
        if (got >= 0 || !lacks_vm_readv(errno))
            return got;
        pv_memory_access_release(access);
        access->uses_file = true;
    }
    if (!open_file(access, task_dir, tid))
        return -1;
    return read_file(key, access->file, local, remote, count);
}

void pv_memory_access_release(struct pv_memory_access *access)
{
    if (access->is_file_open)
        close(access->file);
    access->is_file_open = false;
}
