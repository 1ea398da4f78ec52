#include "agent/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>

#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/log.h"

/* So that no number of requests takes more than a small part of a CPU. */
#define REST (10 * PV_MILLISECOND)

enum {
    /* A new connection takes the place of the oldest, so idle ones cannot lock a scraper out. */
    VISITOR_LIMIT = 16,
    REQUEST_LIMIT = 8192,
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct visitor {
    int fd;
    size_t size;
    char request[REQUEST_LIMIT];
};

struct pv_listener {
    int fd;
    struct pv_metrics metrics;
    struct visitor visitors[VISITOR_LIMIT];
    size_t visits;
    pthread_t thread;
    bool is_running;
};

static bool parse_host(const char *host, uint16_t port, union address *address)
{
    size_t length = strlen(host);
    if (host[0] == '[' && host[length - 1] == ']') {
        PV_AUTO_FREE char *inner = pv_strndup(host + 1, length - 2);
        address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, inner, &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    return !*host || inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                               &address->v4.sin_addr) == 1;
}

static bool parse_address(const char *text, union address *address)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    PV_AUTO_FREE char *host = colon ? pv_strndup(text, (size_t)(colon - text)) : NULL;
    struct pv_cursor rest = pv_cursor_over(digits, strlen(digits));
    uint64_t port;
    return pv_cursor_number(&rest, 10, &port) && rest.left == 0 && port <= UINT16_MAX &&
           parse_host(host ?: "localhost", (uint16_t)port, address);
}

struct pv_error *pv_listener_open(const char *text, struct pv_listener **opened)
{
    union address address = {0};
    if (!parse_address(text, &address))
        return pv_error_new(PV_USAGE,
                            "'%s' is not valid for --listen: expected PORT, :PORT, "
                            "IPV4:PORT or [IPV6]:PORT",
                            text);
    PV_AUTO_PTR(pv_listener) listener = PV_NEW(struct pv_listener);
    for (size_t i = 0; i < VISITOR_LIMIT; i++)
        listener->visitors[i].fd = -1;
    int fd = listener->fd =
        socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof(address);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot listen on %s", text),
                               "choose another port, or an address that this host has");
    pv_log_note("serving /healthz and /metrics on port %u", ntohs(address.v4.sin_port));
    *opened = PV_TAKE(listener);
    return NULL;
}

static bool asks_for(struct pv_cursor target, const char *path)
{
    return pv_cursor_literal(&target, path) &&
           (pv_cursor_literal(&target, " ") || pv_cursor_literal(&target, "?"));
}

/* Gives the status. */
static const char *compose(const struct pv_metrics *metrics, struct pv_cursor target,
                           struct pv_text *body)
{
    if (asks_for(target, "/metrics")) {
        pv_metrics_describe(metrics, body);
        return "200 OK";
    }
    if (!asks_for(target, "/healthz")) {
        pv_text_add(body, "there are /healthz and /metrics\n");
        return "404 Not Found";
    }
    bool is_healthy = pv_metrics_is_healthy(metrics);
    pv_text_add(body, is_healthy ? "ok\n" : "sampling has stalled\n");
    return is_healthy ? "200 OK" : "503 Service Unavailable";
}

/* An answer is far smaller than a socket's buffer. */
static void answer(const struct pv_metrics *metrics, const struct visitor *visitor)
{
    struct pv_cursor request = pv_cursor_over(visitor->request, visitor->size);
    bool wants_body = pv_cursor_literal(&request, "GET ");
    PV_AUTO(pv_text) body = {0}, whole = {0};
    const char *status = wants_body || pv_cursor_literal(&request, "HEAD ")
                             ? compose(metrics, request, &body)
                             : "405 Method Not Allowed";
    pv_text_printf(&whole,
                   "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                   "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
                   status, pv_text_length(&body), wants_body ? pv_text_string(&body) : "");
    send(visitor->fd, pv_text_string(&whole), pv_text_length(&whole), MSG_NOSIGNAL);
}

static void hear(const struct pv_metrics *metrics, struct visitor *visitor)
{
    ssize_t got =
        read(visitor->fd, visitor->request + visitor->size, REQUEST_LIMIT - visitor->size);
    visitor->size += got > 0 ? (size_t)got : 0;
    bool is_whole = memmem(visitor->request, visitor->size, "\n\r\n", 3) ||
                    memmem(visitor->request, visitor->size, "\n\n", 2);
    if (is_whole)
        answer(metrics, visitor);
    if (is_whole || got == 0 || (got < 0 && errno != EAGAIN) || visitor->size == REQUEST_LIMIT)
        pv_close_at(&visitor->fd);
}

static void admit(struct pv_listener *listener)
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct visitor *visitor = &listener->visitors[listener->visits++ % VISITOR_LIMIT];
    pv_close_at(&visitor->fd);
    visitor->fd = fd;
    visitor->size = 0;
}

static void *serve(void *context)
{
    struct pv_listener *listener = context;
    struct pollfd fds[VISITOR_LIMIT + 1], *door = &fds[VISITOR_LIMIT];
    do {
        for (size_t i = 0; i < VISITOR_LIMIT; i++)
            fds[i] = (struct pollfd){listener->visitors[i].fd, POLLIN, 0};
        *door = (struct pollfd){listener->fd, POLLIN, 0};
        poll(fds, PV_COUNT(fds), -1);
        for (size_t i = 0; i < VISITOR_LIMIT; i++)
            if (fds[i].revents)
                hear(&listener->metrics, &listener->visitors[i]);
        if (door->revents)
            admit(listener);
        nanosleep(&(struct timespec){.tv_nsec = REST}, NULL);
    } while (!(door->revents & POLLHUP));
    return NULL;
}

struct pv_error *pv_listener_start(struct pv_listener *listener, const struct pv_metrics *metrics)
{
    listener->metrics = *metrics;
    listener->is_running = pv_background_start(&listener->thread, serve, listener);
    return listener->is_running ? NULL : pv_error_new(PV_FAILED, "cannot start a thread");
}

void pv_listener_free(struct pv_listener *listener)
{
    if (listener->is_running) {
        shutdown(listener->fd, SHUT_RDWR);
        pthread_join(listener->thread, NULL);
    }
    for (size_t i = 0; i < VISITOR_LIMIT; i++)
        pv_close_at(&listener->visitors[i].fd);
    pv_close_at(&listener->fd);
    free(listener);
}
