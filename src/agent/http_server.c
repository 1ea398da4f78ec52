#include "agent/http_server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "agent/seccomp.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/cursor.h"

/* So that no number of requests takes more than a small part of a CPU. */
#define REST (10 * PV_MILLISECOND)

enum {
    /* A new connection takes the place of the oldest, so idle ones cannot lock a scraper out. */
    VISITOR_LIMIT = 16,
    REQUEST_LIMIT = 8192,
    BODY_LIMIT = 32768, /* several times the metrics' size */
    HEAD_LIMIT = 256,
};

/* All that it does once it serves. It allocates nothing. */
static const unsigned needed_calls[] = {
    SYS_ppoll,     SYS_accept4,         SYS_recvfrom,   SYS_sendto,          SYS_close,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_exit_group, SYS_restart_syscall,
#ifdef __SANITIZE_THREAD__ /* which maps its own state as it goes */
    SYS_mmap,
#endif
};

struct visitor {
    int fd;
    size_t size;
    char request[REQUEST_LIMIT];
};

struct server {
    struct visitor visitors[VISITOR_LIMIT];
    size_t visits;
    char body[BODY_LIMIT], response[HEAD_LIMIT + BODY_LIMIT];
};

struct reply {
    const char *status, *body;
};

static bool asks_for(struct pv_cursor target, const char *path)
{
    return pv_cursor_literal(&target, path) &&
           (pv_cursor_literal(&target, " ") || pv_cursor_literal(&target, "?"));
}

static bool tell_agent(char message)
{
    return send(PV_HTTP_SERVER_AGENT_FD, &message, 1, MSG_NOSIGNAL) == 1;
}

/* Empty if the agent has gone. */
static const char *ask_agent(struct server *server, char message)
{
    ssize_t got =
        tell_agent(message) ? recv(PV_HTTP_SERVER_AGENT_FD, server->body, BODY_LIMIT - 1, 0) : 0;
    server->body[PV_MAX(got, 0)] = '\0';
    return server->body;
}

static struct reply compose(struct server *server, struct pv_cursor target)
{
    const struct reply stalled = {"503 Service Unavailable", "sampling has stalled\n"};
    if (asks_for(target, "/metrics"))
        return *ask_agent(server, PV_HTTP_SERVER_METRICS) ? (struct reply){"200 OK", server->body}
                                                          : stalled;
    if (asks_for(target, "/healthz"))
        return *ask_agent(server, PV_HTTP_SERVER_HEALTH) ? (struct reply){"200 OK", "ok\n"}
                                                         : stalled;
    return (struct reply){"404 Not Found", "there are /healthz and /metrics\n"};
}

/* An answer is far smaller than a socket's buffer. */
static void answer(struct server *server, const struct visitor *visitor)
{
    struct pv_cursor request = pv_cursor_over(visitor->request, visitor->size);
    bool wants_body = pv_cursor_literal(&request, "GET ");
    struct reply reply = wants_body || pv_cursor_literal(&request, "HEAD ")
                             ? compose(server, request)
                             : (struct reply){"405 Method Not Allowed", ""};
    snprintf(server->response, sizeof(server->response),
             "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
             "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
             reply.status, strlen(reply.body), wants_body ? reply.body : "");
    send(visitor->fd, server->response, strlen(server->response), MSG_NOSIGNAL);
}

static void hear(struct server *server, struct visitor *visitor)
{
    ssize_t got =
        recv(visitor->fd, visitor->request + visitor->size, REQUEST_LIMIT - visitor->size, 0);
    visitor->size += got > 0 ? (size_t)got : 0;
    bool is_whole = memmem(visitor->request, visitor->size, "\n\r\n", 3) ||
                    memmem(visitor->request, visitor->size, "\n\n", 2);
    if (is_whole)
        answer(server, visitor);
    if (is_whole || got == 0 || (got < 0 && errno != EAGAIN) || visitor->size == REQUEST_LIMIT)
        pv_close_at(&visitor->fd);
}

static void admit(struct server *server)
{
    int fd = accept4(PV_HTTP_SERVER_PORT_FD, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct visitor *visitor = &server->visitors[server->visits++ % VISITOR_LIMIT];
    pv_close_at(&visitor->fd);
    visitor->fd = fd;
    visitor->size = 0;
}

/* The agent says nothing unasked, so news from it is its end. */
static void serve(struct server *server)
{
    struct pollfd fds[VISITOR_LIMIT + 2], *port = &fds[VISITOR_LIMIT], *agent = port + 1;
    for (size_t i = 0; i < VISITOR_LIMIT; i++)
        server->visitors[i].fd = -1;
    for (;;) {
        for (size_t i = 0; i < VISITOR_LIMIT; i++)
            fds[i] = (struct pollfd){server->visitors[i].fd, POLLIN, 0};
        *port = (struct pollfd){PV_HTTP_SERVER_PORT_FD, POLLIN, 0};
        *agent = (struct pollfd){PV_HTTP_SERVER_AGENT_FD, POLLIN, 0};
        ppoll(fds, PV_COUNT(fds), NULL, NULL);
        if (agent->revents)
            return;
        for (size_t i = 0; i < VISITOR_LIMIT; i++)
            if (fds[i].revents)
                hear(server, &server->visitors[i]);
        if (port->revents)
            admit(server);
        nanosleep(&(struct timespec){.tv_nsec = REST}, NULL);
    }
}

/* Under systemd it has the agent's user, whose files are every profile of the host. */
static struct pv_error *confine(void)
{
    prctl(PR_SET_NAME, PV_HTTP_SERVER_NAME);
    prctl(PR_SET_DUMPABLE, 0);
    /* A terminal or systemd signals the agent too, and that decides. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    syscall(SYS_close_range, PV_HTTP_SERVER_PORT_FD + 1, ~0U, 0);
    bool is_root = geteuid() == 0;
    if (!pv_seccomp_allow_only(needed_calls, PV_COUNT(needed_calls)) && is_root)
        return pv_error_remedy(
            pv_error_errno(errno, "--listen would be served by root, without a seccomp filter"),
            "give the agent CAP_SETUID and CAP_SETGID");
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    return NULL;
}

struct pv_error *pv_http_server_run(void)
{
    PV_AUTO_FREE struct server *server = PV_NEW(struct server);
    int is_listening = 0;
    getsockopt(PV_HTTP_SERVER_PORT_FD, SOL_SOCKET, SO_ACCEPTCONN, &is_listening,
               &(socklen_t){sizeof(is_listening)});
    if (!is_listening)
        return pv_error_new(PV_FAILED, PV_HTTP_SERVER_NAME " is only for the agent to start");
    PV_TRY(confine());
    if (tell_agent(PV_HTTP_SERVER_READY))
        serve(server);
    /* What runs at an ordinary exit would need other calls. */
    _exit(0);
}
