#include "target/fs/file.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/background.h"
#include "base/timed_io.h"
#include "target/fs/file_system.h"

/* The size of one timed read, small enough that a slow network can deliver it in time. */
#define TIMED_READ_LIMIT ((size_t)256 << 10)

struct pv_file pv_file_open_found(int found)
{
    struct pv_file file = {0};
    if (found < 0 || fstat(found, &file.stat) != 0 || !S_ISREG(file.stat.st_mode))
        return file;
    enum pv_file_system system = pv_file_system_of(found);
    if (system == PV_FILE_SYSTEM_KERNEL)
        return file;
    PV_AUTO_FREE char *path = pv_sprintf("/proc/self/fd/%d", found);
    /* Without O_NONBLOCK, open() would wait for a lease to be broken. */
    file.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    file.is_open = file.fd >= 0;
    file.is_network = system == PV_FILE_SYSTEM_NETWORK;
    return file;
}

struct pv_file pv_file_copy(const struct pv_file *file)
{
    struct pv_file copy = *file;
    copy.fd = file->is_open ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
    copy.is_open = copy.fd >= 0;
    return copy;
}

static size_t read_untimed(int fd, uint64_t offset, void *out, size_t size)
{
    ssize_t got = pread(fd, out, size, (off_t)offset);
    return got < 0 ? 0 : (size_t)got;
}

struct reading {
    int fd;
    uint64_t offset;
    size_t size;
    void *bytes;
};

static void do_reading(void *job)
{
    struct reading *reading = job;
    reading->size = read_untimed(reading->fd, reading->offset, reading->bytes, reading->size);
}

static void discard_reading(void *job)
{
    free(((struct reading *)job)->bytes);
}

static size_t read_timed(const struct pv_file *file, uint64_t offset, void *out, size_t size)
{
    struct reading reading = {file->fd, offset, size, pv_alloc(size, 1)};
    struct pv_timed_io io = {file->stat.st_dev, do_reading, discard_reading, sizeof(reading)};
    if (!pv_timed_io_run(io, &reading))
        return 0;
    memcpy(out, reading.bytes, reading.size);
    discard_reading(&reading);
    return reading.size;
}

size_t pv_file_read(const struct pv_file *file, uint64_t offset, void *out, size_t size)
{
    if (!file->is_open)
        return 0;
    if (!file->is_network)
        return read_untimed(file->fd, offset, out, size);
    size_t done = 0;
    for (size_t got = TIMED_READ_LIMIT; got == TIMED_READ_LIMIT && done < size; done += got)
        got = read_timed(file, offset + done, (char *)out + done,
                         PV_MIN(size - done, TIMED_READ_LIMIT));
    return done;
}

struct request {
    int fd;
    bool succeeded;
    struct stat info;
};

static void do_stat(void *job)
{
    struct request *request = job;
    request->succeeded = fstat(request->fd, &request->info) == 0;
}

bool pv_file_stat(const struct pv_file *file, struct stat *info)
{
    if (!file->is_open || !file->is_network)
        return file->is_open && fstat(file->fd, info) == 0;
    struct request request = {.fd = file->fd};
    struct pv_timed_io io = {file->stat.st_dev, do_stat, NULL, sizeof(request)};
    if (!pv_timed_io_run(io, &request))
        return false;
    *info = request.info;
    return request.succeeded;
}

struct pv_file pv_file_take(struct pv_file *file)
{
    struct pv_file taken = *file;
    *file = (struct pv_file){0};
    return taken;
}

static void *do_closing(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

/* close() also waits for a FUSE server, so it gets a thread. While the server hangs no more of its
 * files can be opened, which bounds the number of these threads. */
void pv_file_release(struct pv_file *file)
{
    struct pv_file taken = pv_file_take(file);
    pthread_t thread;
    if (taken.is_open && taken.is_network &&
        pv_background_start(&thread, do_closing, (void *)(intptr_t)taken.fd))
        pthread_detach(thread);
    else if (taken.is_open)
        close(taken.fd);
}
