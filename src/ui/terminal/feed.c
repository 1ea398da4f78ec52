#include "ui/terminal/feed.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

void pv_feed_send(struct pv_feed *feed, int patience_ms)
{
    while (!feed->failure && feed->sent < pv_text_length(&feed->text)) {
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, patience_ms) != 1)
            return;
        /* A pipe that is ready takes this much without blocking. */
        size_t size = PV_MIN(pv_text_length(&feed->text) - feed->sent, PIPE_BUF);
        ssize_t written = write(STDOUT_FILENO, pv_text_string(&feed->text) + feed->sent, size);
        if (written >= 0)
            feed->sent += (size_t)written;
        else if (errno != EAGAIN && errno != EINTR)
            feed->failure = errno;
    }
    pv_text_cut(&feed->text, 0);
    feed->sent = 0;
}

struct pv_error *pv_feed_error(const struct pv_feed *feed)
{
    if (!feed->failure || feed->failure == EPIPE)
        return NULL;
    return pv_error_errno(feed->failure, "cannot write to standard output");
}

void pv_feed_release(struct pv_feed *feed)
{
    pv_text_release(&feed->text);
}
