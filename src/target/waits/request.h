/* Decodes the arguments of a system call that waits for something that another thread or process
 * may have. */
#pragma once

#include "target/thread.h"

enum pv_request_kind {
    PV_REQUEST_OTHER,
    PV_REQUEST_FUTEX,      /* at `address`, which is 0 if a core has lost it */
    PV_REQUEST_FLOCK,      /* on the descriptor `id` */
    PV_REQUEST_POSIX_LOCK, /* the same, with a struct flock at `address` */
    PV_REQUEST_OFD_LOCK,   /* likewise */
    PV_REQUEST_CHILD,      /* whose pid in the caller's namespace is `id`; any if that is 0 */
    PV_REQUEST_PIDFD,      /* the child behind the descriptor `id` */
    PV_REQUEST_READ,       /* from the descriptor `id` */
    PV_REQUEST_WRITE,      /* to it */
    PV_REQUEST_POLL,       /* of the `id` entries at `address` */
};

struct pv_request {
    enum pv_request_kind kind;
    int32_t id;
    pv_address address;
    uint32_t expected; /* the value of a futex */
    bool is_exclusive; /* of flock() */
    bool has_timeout;
};

struct pv_request pv_request_of(const struct pv_syscall_state *call);
