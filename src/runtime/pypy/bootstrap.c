#include "runtime/pypy/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/embed.h"

PV_EMBED(bootstrap_source, PV_PYPY_BOOTSTRAP);

enum {
    /* Out of the program's way, and yet within the usual limit. */
    HIGHEST_OUTPUT = 1023
};

static int choose_output(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    int fd = (int)PV_MIN(limit.rlim_cur - 1, (rlim_t)HIGHEST_OUTPUT);
    while (fcntl(fd, F_GETFD) >= 0)
        fd--;
    return fd;
}

struct pv_error *pv_pypy_bootstrap_open(struct pv_pypy_bootstrap *bootstrap,
                                        struct pv_pypy_command *command, bool follows_forks)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return pv_error_errno(errno, "cannot make a socket for PyPy");
    *bootstrap = (struct pv_pypy_bootstrap){true, ends[0], ends[1], choose_output()};
    PV_AUTO_FREE char *source =
        pv_sprintf("%s\nmain(%d, %d, %s, '%c')\n", bootstrap_source, bootstrap->far_end,
                   bootstrap->output, follows_forks ? "True" : "False", command->kind);
    if (send(bootstrap->gate, source, strlen(source), MSG_DONTWAIT) < 0 ||
        fcntl(bootstrap->far_end, F_SETFD, 0) != 0)
        return pv_error_errno(errno, "cannot hand PyPy the code that starts its sampler");
    /* The source itself would fill the screen of whoever lists processes. */
    PV_AUTO_FREE char *loader = pv_sprintf(
        "exec(compile(__import__('posix').read(%d,%zu),'" PV_PYPY_OWN_FILE "','exec'),{})",
        bootstrap->far_end, strlen(source));
    pv_pypy_command_insert_code(command, loader);
    return NULL;
}

void pv_pypy_bootstrap_note_start(struct pv_pypy_bootstrap *bootstrap)
{
    pv_close_at(&bootstrap->far_end);
}

bool pv_pypy_bootstrap_has_arrived(const struct pv_pypy_bootstrap *bootstrap)
{
    char byte;
    return recv(bootstrap->gate, &byte, sizeof(byte), MSG_DONTWAIT) > 0;
}

void pv_pypy_bootstrap_release(struct pv_pypy_bootstrap *bootstrap)
{
    if (!bootstrap->is_open)
        return;
    pv_close_at(&bootstrap->gate);
    pv_close_at(&bootstrap->far_end);
}
