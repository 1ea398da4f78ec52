/* A table of the system calls in which a thread can block: their names, what they wait on, and how
 * they react to a ptrace stop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Marks an argument whose register was overwritten by the call's result, as x0 is on aarch64. */
#define PV_SYSCALL_ARGUMENT_LOST UINT64_MAX

enum pv_syscall_object {
    PV_SYSCALL_ON_NOTHING,
    PV_SYSCALL_ON_DESCRIPTOR, /* in the argument */
    PV_SYSCALL_ON_POLL_LIST,  /* in the argument, with its length in the next */
    PV_SYSCALL_ON_PATH,
};

/* What becomes of a blocked call if its thread is stopped and continued (signal(7)). */
enum pv_syscall_restart {
    PV_SYSCALL_DISTURBED,      /* it may fail, or return early with part of its work done */
    PV_SYSCALL_REPEATABLE,     /* the same, but after EINTR it can be run again */
    PV_SYSCALL_RESUMES,        /* it restarts by itself, with its timeout intact */
    PV_SYSCALL_RESUMES_ON_FILE /* RESUMES, except on a socket: REPEATABLE */
};

struct pv_syscall {
    int64_t number;
    const char *name;
    enum pv_syscall_restart restart;
    enum pv_syscall_object object;
    unsigned argument;
};

/* NULL for any other call. */
const struct pv_syscall *pv_syscall_find(int64_t number);

enum pv_syscall_wait {
    PV_WAIT_OTHER, /* for a file, a socket, a device or another process */
    PV_WAIT_FUTEX, /* whose address is the first argument */
    PV_WAIT_LOCK,  /* of another kind */
    PV_WAIT_TIME,  /* or a signal */
};

/* What a thread that sleeps in this call is waiting for. */
enum pv_syscall_wait pv_syscall_wait(int64_t number, const uint64_t *arguments);
