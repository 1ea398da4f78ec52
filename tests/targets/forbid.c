/* Runs a program under a seccomp filter that answers one call with EPERM, as Docker's does.
 * Usage: forbid CALL PROGRAM [ARGUMENT ...] */
#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
    unsigned command; /* if only that is denied; or 0 */
    unsigned place;   /* of the command among the arguments */
} calls[] = {
    {"bpf", SYS_bpf, 0, 0},
    {"tracepoints", SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, 0},
    {"perf_event_open", SYS_perf_event_open, 0, 0},
    {"moving_watchpoints", SYS_ioctl, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, 1},
    {"process_vm_readv", SYS_process_vm_readv, 0, 0},
    {"ptrace", SYS_ptrace, 0, 0},
    {"sched_setaffinity", SYS_sched_setaffinity, 0, 0},
    {"sched_setattr", SYS_sched_setattr, 0, 0},
    {"ipv6", SYS_socket, AF_INET6, 0},
    {"seccomp", SYS_prctl, PR_SET_SECCOMP, 0},
};

static int forbid(unsigned number, unsigned command, unsigned place)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + place * sizeof(__u64)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, command, 0, command ? 1 : 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(*steps), steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char **arguments)
{
    for (size_t i = 0; count > 2 && i < sizeof(calls) / sizeof(*calls); i++)
        if (strcmp(arguments[1], calls[i].name) == 0 &&
            forbid(calls[i].number, calls[i].command, calls[i].place) == 0)
            execvp(arguments[2], arguments + 2);
    perror("forbid");
    return 2;
}
