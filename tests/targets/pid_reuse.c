/* Runs the program in its arguments under a chosen pid: pid_reuse PID PROGRAM... */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    pid_t pid = (pid_t)strtol(arguments[1], NULL, 10);
    struct clone_args options = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    long child = syscall(SYS_clone3, &options, sizeof(options));
    if (child == 0)
        execv(arguments[2], arguments + 2);
    return child <= 0 || wait(NULL) != pid;
}
