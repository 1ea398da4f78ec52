#include "recorder/launch/group_sentinel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/background.h"
#include "base/clock.h"
#include "target/procfs.h"

/* `timeout` signals its child and then its group, and systemd each process of a unit in turn. */
#define SENDER_PATIENCE (20 * PV_MILLISECOND)
#define ARGUMENTS_LIMIT ((size_t)8 << 20) /* more than exec takes */

enum {
    ANSWER_PATIENCE_SECONDS = 5
};

static bool exchange(int socket, int sent, int *received)
{
    return send(socket, &sent, sizeof(sent), MSG_NOSIGNAL) > 0 &&
           recv(socket, received, sizeof(*received), 0) > 0;
}

static int take_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    struct timespec span = pv_clock_span(SENDER_PATIENCE);
    return sigtimedwait(&set, NULL, &span) == number;
}

/* It gives up pitviper's name and arguments, so that `pkill pitviper` does not pass for a signal to
 * the group. Its first answer is its pid. */
static _Noreturn void serve(int socket, size_t arguments_size)
{
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, 0, arguments_size);
    for (int answer = getpid(), number; exchange(socket, answer, &number);)
        answer = take_signal(number);
    _exit(0);
}

/* The child inherits this thread's mask, in which all signals are blocked. */
static void *be_parent(void *context)
{
    struct pv_group_sentinel *sentinel = context;
    PV_AUTO(pv_text) arguments = {0};
    pv_procfs_read(AT_FDCWD, "/proc/self/cmdline", ARGUMENTS_LIMIT, &arguments);
    pid_t pid = fork();
    if (pid == 0) {
        close(sentinel->socket);
        serve(sentinel->far_end, pv_text_length(&arguments));
    }
    close(sentinel->far_end);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return NULL;
}

void pv_group_sentinel_start(struct pv_group_sentinel *sentinel)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    *sentinel = (struct pv_group_sentinel){.socket = ends[0], .far_end = ends[1]};
    sentinel->has_thread = pv_background_start(&sentinel->thread, be_parent, sentinel);
    if (!sentinel->has_thread) {
        close(ends[0]);
        close(ends[1]);
        return;
    }
    struct timeval patience = {.tv_sec = ANSWER_PATIENCE_SECONDS};
    setsockopt(sentinel->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    if (recv(sentinel->socket, &sentinel->pid, sizeof(sentinel->pid), 0) <= 0)
        sentinel->pid = 0;
}

/* It may have been stopped with its group, and not continued with pitviper. Its pid is its own for
 * as long as its end of the socket is open. */
static void wake(const struct pv_group_sentinel *sentinel)
{
    char byte;
    if (sentinel->pid && recv(sentinel->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0)
        kill(sentinel->pid, SIGCONT);
}

bool pv_group_sentinel_saw(struct pv_group_sentinel *sentinel, int number)
{
    int answer = 0;
    wake(sentinel);
    if (sentinel->pid && !exchange(sentinel->socket, number, &answer))
        sentinel->pid = 0;
    return answer;
}

void pv_group_sentinel_release(struct pv_group_sentinel *sentinel)
{
    if (!sentinel->has_thread)
        return;
    wake(sentinel);
    shutdown(sentinel->socket, SHUT_RDWR);
    pthread_join(sentinel->thread, NULL);
    close(sentinel->socket);
    *sentinel = (struct pv_group_sentinel){0};
}
