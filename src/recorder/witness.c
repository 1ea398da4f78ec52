#include "recorder/witness.h"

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
    struct pv_witness *witness = context;
    PV_AUTO(pv_text) arguments = {0};
    pv_procfs_read(AT_FDCWD, "/proc/self/cmdline", ARGUMENTS_LIMIT, &arguments);
    pid_t pid = fork();
    if (pid == 0) {
        close(witness->socket);
        serve(witness->far_end, pv_text_length(&arguments));
    }
    close(witness->far_end);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return NULL;
}

void pv_witness_start(struct pv_witness *witness)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    *witness = (struct pv_witness){.socket = ends[0], .far_end = ends[1]};
    witness->has_thread = pv_background_start(&witness->thread, be_parent, witness);
    if (!witness->has_thread) {
        close(ends[0]);
        close(ends[1]);
        return;
    }
    struct timeval patience = {.tv_sec = ANSWER_PATIENCE_SECONDS};
    setsockopt(witness->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    if (recv(witness->socket, &witness->pid, sizeof(witness->pid), 0) <= 0)
        witness->pid = 0;
}

/* It may have been stopped with its group, and not continued with pitviper. Its pid is its own for
 * as long as its end of the socket is open. */
static void wake(const struct pv_witness *witness)
{
    char byte;
    if (witness->pid && recv(witness->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0)
        kill(witness->pid, SIGCONT);
}

bool pv_witness_saw(struct pv_witness *witness, int number)
{
    int answer = 0;
    wake(witness);
    if (witness->pid && !exchange(witness->socket, number, &answer))
        witness->pid = 0;
    return answer;
}

void pv_witness_release(struct pv_witness *witness)
{
    if (!witness->has_thread)
        return;
    wake(witness);
    shutdown(witness->socket, SHUT_RDWR);
    pthread_join(witness->thread, NULL);
    close(witness->socket);
    *witness = (struct pv_witness){0};
}
