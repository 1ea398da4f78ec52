#include "format/io/producer.h"

#include <errno.h>
#include <poll.h>

enum {
    BUFFER_SIZE = 64 * 1024 /* what a pipe holds */
};

/* An ordinary stream would forget why a write failed, and give up on EINTR and EAGAIN. */
struct sink {
    int fd; /* negative to only count */
    int failure;
    off_t size;
};

static int write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            return EIO;
        else if (errno == EAGAIN) /* a program that shares standard output made it non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static ssize_t take_bytes(void *cookie, const char *bytes, size_t size)
{
    struct sink *sink = cookie;
    if (sink->fd >= 0 && !sink->failure)
        sink->failure = write_all(sink->fd, bytes, size);
    sink->size += (off_t)size;
    return (ssize_t)size;
}

static struct sink produce(const struct pv_producer *producer, int fd)
{
    struct sink sink = {.fd = fd};
    FILE *stream = fopencookie(&sink, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!stream)
        return (struct sink){.failure = ENOMEM};
    char buffer[BUFFER_SIZE];
    setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
    producer->write(stream, producer->context);
    fclose(stream);
    return sink;
}

int pv_producer_send(const struct pv_producer *producer, int fd)
{
    return produce(producer, fd).failure;
}

int pv_producer_store(const struct pv_producer *producer, int fd)
{
    int failure = pv_producer_send(producer, fd);
    return !failure && fsync(fd) != 0 && errno != EINVAL ? errno : failure;
}

off_t pv_producer_size(const struct pv_producer *producer)
{
    return produce(producer, -1).size;
}
