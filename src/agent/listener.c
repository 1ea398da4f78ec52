#include "agent/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "agent/http_server.h"
#include "agent/unprivileged.h"
#include "base/alloc.h"
#include "base/background.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/log.h"

#define ENDING_PATIENCE PV_SECOND

enum {
    STARTING_MILLISECONDS = 30000,
    RESTART_MILLISECONDS = 1000,
    /* So that no number of questions takes more than a small part of a CPU. */
    REST_MILLISECONDS = 10,
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct pv_listener {
    int port, program, root;
    int server; /* a socket to the process; negative while there is none */
    int stop;   /* readable once the thread is to end */
    uid_t user;
    pid_t pid;
    struct pv_metrics metrics;
    pthread_t thread;
    bool is_running;
};

static bool parse_host(const char *host, uint16_t port, union address *address)
{
    size_t length = strlen(host);
    if (!length || (host[0] == '[' && host[length - 1] == ']')) {
        PV_AUTO_FREE char *inner = length ? pv_strndup(host + 1, length - 2) : NULL;
        address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, inner ?: "::", &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    return inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host,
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

/* One IPv6 socket takes both families, whatever net.ipv6.bindv6only says, and also where no
 * interface has IPv6. Only a kernel without IPv6 refuses to make it. */
static int open_for_every_address(union address *address, int type)
{
    int fd = socket(AF_INET6, type, 0);
    if (fd >= 0) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        return fd;
    }
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = address->v6.sin6_port};
    return socket(AF_INET, type, 0);
}

static struct pv_error *bind_port(struct pv_listener *listener, const char *text, uint16_t *port)
{
    union address address = {0};
    if (!parse_address(text, &address))
        return pv_error_new(PV_USAGE,
                            "'%s' is not valid for --listen: expected PORT, :PORT, "
                            "IPV4:PORT or [IPV6]:PORT",
                            text);
    const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    int fd = listener->port = *text == ':' ? open_for_every_address(&address, type)
                                           : socket(address.any.sa_family, type, 0);
    socklen_t size = sizeof(address);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot listen on %s", text),
                               "choose another port, or an address that this host has");
    *port = ntohs(address.v4.sin_port);
    return NULL;
}

/* False if the listener is to stop. A negative `fd` is never ready. */
static bool wait_for(const struct pv_listener *listener, int fd, int milliseconds)
{
    struct pollfd fds[] = {{listener->stop, POLLIN, 0}, {fd, POLLIN, 0}};
    poll(fds, PV_COUNT(fds), milliseconds);
    return !fds[0].revents;
}

static struct pv_error *spawn(struct pv_listener *listener)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return pv_error_errno(errno, "cannot start " PV_HTTP_SERVER_NAME);
    PV_AUTO_FD int ours = ends[0], its = ends[1];
    /* pitviper may have found its own libraries by it. */
    const char *libraries = getenv("LD_LIBRARY_PATH");
    PV_AUTO_FREE char *variable = libraries ? pv_sprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
    const struct pv_unprivileged plan = {
        .program = listener->program,
        .directory = listener->root,
        .arguments = (char *const[]){(char *)PV_HTTP_SERVER_NAME, NULL},
        .environment = (char *const[]){variable, NULL},
        .user = listener->user,
        .may_stay_root = true,
        .descriptors = {[PV_HTTP_SERVER_AGENT_FD] = its,
                        [STDOUT_FILENO] = STDERR_FILENO,
                        [STDERR_FILENO] = STDERR_FILENO,
                        [PV_HTTP_SERVER_PORT_FD] = listener->port},
    };
    PV_TRY(pv_unprivileged_spawn(&plan, PV_HTTP_SERVER_NAME, &listener->pid));
    pv_close_at(&its);
    char message;
    wait_for(listener, ours, STARTING_MILLISECONDS);
    if (recv(ours, &message, 1, MSG_DONTWAIT) != 1)
        return pv_error_remedy(pv_error_new(PV_FAILED, PV_HTTP_SERVER_NAME " did not start"),
                               "its reason is given above");
    listener->server = pv_take_fd(&ours);
    return NULL;
}

struct pv_error *pv_listener_open(const char *text, uid_t user, struct pv_listener **opened)
{
    PV_AUTO_PTR(pv_listener) listener = PV_NEW(struct pv_listener);
    *listener = (struct pv_listener){-1, -1, -1, -1, -1, .user = user};
    uint16_t port = 0;
    PV_TRY(bind_port(listener, text, &port));
    listener->program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    listener->root = open("/", O_PATH | O_CLOEXEC);
    listener->stop = eventfd(0, EFD_CLOEXEC);
    if (listener->program < 0 || listener->root < 0 || listener->stop < 0)
        return pv_error_errno(errno, "cannot start " PV_HTTP_SERVER_NAME);
    PV_TRY(spawn(listener));
    pv_log_note("serving /healthz and /metrics on port %u", port);
    *opened = PV_TAKE(listener);
    return NULL;
}

/* False if the process has gone. The kernel discards the rest of a longer packet. */
static bool answer(const struct pv_listener *listener)
{
    char message;
    ssize_t got = recv(listener->server, &message, 1, MSG_DONTWAIT);
    if (got != 1)
        return got < 0 && errno == EAGAIN;
    PV_AUTO(pv_text) text = {0};
    if (message == PV_HTTP_SERVER_METRICS)
        pv_metrics_describe(&listener->metrics, &text);
    else
        pv_text_add_bytes(&text, &(bool){pv_metrics_is_healthy(&listener->metrics)}, 1);
    return send(listener->server, pv_text_string(&text), pv_text_length(&text),
                MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

static void restart(struct pv_listener *listener)
{
    pv_close_at(&listener->server);
    pv_log_note("starting " PV_HTTP_SERVER_NAME " again, as it has ended");
    for (bool is_first = true; listener->server < 0 && wait_for(listener, -1, RESTART_MILLISECONDS);
         is_first = false) {
        pv_unprivileged_end(&listener->pid, ENDING_PATIENCE);
        PV_AUTO_PTR(pv_error) error = spawn(listener);
        if (error && is_first)
            pv_log_error(error);
    }
}

static void *serve(void *context)
{
    struct pv_listener *listener = context;
    while (wait_for(listener, listener->server, -1)) {
        if (!answer(listener))
            restart(listener);
        wait_for(listener, -1, REST_MILLISECONDS);
    }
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
        eventfd_write(listener->stop, 1);
        pthread_join(listener->thread, NULL);
    }
    pv_close_at(&listener->server);
    pv_unprivileged_end(&listener->pid, ENDING_PATIENCE);
    pv_close_at(&listener->port);
    pv_close_at(&listener->program);
    pv_close_at(&listener->root);
    pv_close_at(&listener->stop);
    free(listener);
}
