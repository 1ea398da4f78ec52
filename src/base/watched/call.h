/* One system call with all the memory that it uses, so that it can be left behind. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
    PV_CALL_DATA_SIZE = 128 << 10, /* a longer read takes several calls */
    PV_CALL_RANGE_LIMIT = 256,
    PV_CALL_STACK_SIZE = 64 << 10, /* with room for a signal handler */
};

/* For code that may run on a task that was left behind. That task shares its thread-local storage
 * with its successor, so it must not touch errno, call libc or be instrumented. */
#define PV_BARE __attribute__((no_sanitize("address", "thread", "undefined")))

struct pv_call {
    _Atomic uint64_t pending; /* a number that no earlier call had; 0 once it is over or given up */
    atomic_bool has_returned; /* after it was given up */
    _Atomic int is_in_use;    /* by whoever stayed behind; the kernel may clear it, at an exit */

    long number, arguments[6];
    long result; /* or the negated errno */
    bool gives_descriptor;

    char path[PATH_MAX];
    struct iovec local, remote[PV_CALL_RANGE_LIMIT];
    char data[PV_CALL_DATA_SIZE];

    void *caller; /* see context.h */
    _Alignas(16) char stack[PV_CALL_STACK_SIZE];
};

/* Makes the call. False if it has been given up meanwhile: then a descriptor that it gave has been
 * closed. */
bool pv_call_make(struct pv_call *call);

/* False if the call with that number has already returned. */
bool pv_call_give_up(struct pv_call *call, uint64_t pending);
