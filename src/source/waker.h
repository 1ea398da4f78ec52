/* What ended a wait. Needs no libc. */
#pragma once

enum pv_waker {
    PV_WAKER_NONE,    /* the wait goes on, or was only for a CPU */
    PV_WAKER_THREAD,  /* of a target; its stack is a capture of its own */
    PV_WAKER_PROCESS, /* that is not sampled */
    PV_WAKER_TIMER,
    PV_WAKER_NETWORK,
    PV_WAKER_DISK,
    PV_WAKER_KERNEL, /* any other interrupt, or a kernel thread */
    PV_WAKER_EXIT,   /* of its own process */
    PV_WAKER_COUNT,
};
