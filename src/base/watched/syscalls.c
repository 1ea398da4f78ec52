/* The system calls of watched.h. Each copies its arguments into the call, and its result out. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "base/watched/caller.h"
#include "base/watched/watched.h"

#define MAKE(key, call, ...)                                                                       \
    (memcpy((call)->arguments, (long[6]){__VA_ARGS__}, sizeof((call)->arguments)),                 \
     pv_caller_make(key, call))

/* NULL also for a path that is too long, which the plain call refuses. */
static struct pv_call *prepare_with_path(uint64_t key, long number, const char *path)
{
    struct pv_call *call = pv_caller_prepare(key, number);
    return call && memccpy(call->path, path, '\0', sizeof(call->path)) ? call : NULL;
}

int pv_watched_openat(uint64_t key, int directory, const char *path, int flags)
{
    struct pv_call *call = prepare_with_path(key, SYS_openat, path);
    if (!call)
        return openat(directory, path, flags);
    call->gives_descriptor = true;
    return (int)MAKE(key, call, directory, (long)call->path, flags);
}

ssize_t pv_watched_readlinkat(uint64_t key, int directory, const char *path, char *out, size_t size)
{
    struct pv_call *call = prepare_with_path(key, SYS_readlinkat, path);
    if (!call)
        return readlinkat(directory, path, out, size);
    size = PV_MIN(size, sizeof(call->data));
    ssize_t got = MAKE(key, call, directory, (long)call->path, (long)call->data, (long)size);
    if (got > 0)
        memcpy(out, call->data, (size_t)got);
    return got;
}

ssize_t pv_watched_pread(uint64_t key, int fd, void *out, size_t size, off_t offset)
{
    struct pv_call *call = pv_caller_prepare(key, SYS_pread64);
    if (!call)
        return pread(fd, out, size, offset);
    for (ssize_t done = 0;;) {
        long part = (long)PV_MIN(size - (size_t)done, sizeof(call->data));
        ssize_t got = MAKE(key, call, fd, (long)call->data, part, offset + done);
        if (got < 0)
            return done ?: got;
        memcpy((char *)out + done, call->data, (size_t)got);
        done += got;
        if (got < part || (size_t)done == size)
            return done;
    }
}

/* What is left of a list of ranges. */
struct ranges {
    const struct iovec *next, *end;
    size_t used; /* of the next */
};

static struct iovec take(struct ranges *ranges, size_t limit)
{
    struct iovec part = {(void *)((uintptr_t)ranges->next->iov_base + ranges->used),
                         PV_MIN(ranges->next->iov_len - ranges->used, limit)};
    ranges->used += part.iov_len;
    if (ranges->used == ranges->next->iov_len)
        *ranges = (struct ranges){ranges->next + 1, ranges->end, 0};
    return part;
}

static void scatter(struct ranges *to, const char *bytes, size_t size)
{
    while (size) {
        struct iovec part = take(to, size);
        if (part.iov_len)
            memcpy(part.iov_base, bytes, part.iov_len);
        bytes += part.iov_len;
        size -= part.iov_len;
    }
}

ssize_t pv_watched_vm_readv(uint64_t key, pid_t tid, const struct iovec *local,
                            const struct iovec *remote, size_t count)
{
    struct pv_call *call = pv_caller_prepare(key, SYS_process_vm_readv);
    if (!call)
        return process_vm_readv(tid, local, count, remote, count, 0);
    struct ranges from = {remote, remote + count, 0}, to = {local, local + count, 0};
    for (ssize_t done = 0;;) {
        size_t size = 0, parts = 0;
        for (; from.next < from.end && parts < PV_CALL_RANGE_LIMIT && size < sizeof(call->data);
             size += call->remote[parts++].iov_len)
            call->remote[parts] = take(&from, sizeof(call->data) - size);
        call->local = (struct iovec){call->data, size};
        ssize_t got = MAKE(key, call, tid, (long)&call->local, 1, (long)call->remote, (long)parts);
        if (got < 0)
            return done ?: got;
        scatter(&to, call->data, (size_t)got);
        done += got;
        if ((size_t)got < size || from.next == from.end)
            return done;
    }
}
