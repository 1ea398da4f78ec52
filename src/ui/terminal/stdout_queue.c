#include "ui/terminal/stdout_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

void pv_stdout_queue_send(struct pv_stdout_queue *queue, int patience_ms)
{
    while (!queue->failure && queue->sent < pv_text_length(&queue->text)) {
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, patience_ms) != 1)
            return;
        /* A pipe that is ready takes this much without blocking. */
        size_t size = PV_MIN(pv_text_length(&queue->text) - queue->sent, PIPE_BUF);
        ssize_t written = write(STDOUT_FILENO, pv_text_string(&queue->text) + queue->sent, size);
        if (written >= 0)
            queue->sent += (size_t)written;
        else if (errno != EAGAIN && errno != EINTR)
            queue->failure = errno;
    }
    pv_text_cut(&queue->text, 0);
    queue->sent = 0;
}

struct pv_error *pv_stdout_queue_error(const struct pv_stdout_queue *queue)
{
    if (!queue->failure || queue->failure == EPIPE)
        return NULL;
    return pv_error_errno(queue->failure, "cannot write to standard output");
}

void pv_stdout_queue_release(struct pv_stdout_queue *queue)
{
    pv_text_release(&queue->text);
}
