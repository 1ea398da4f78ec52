/* What the scheduler's programs and user space exchange. Needs no libc.
 *
 * Times are on the monotonic clock. A wait that crossed a tick is sent as the parts of a sample, a
 * PV_BPF_WAITER_SAMPLE and then a pv_bpf_wait. The thread that ended it sends a pv_bpf_waking for
 * each such wait, and then the parts of a sample and a PV_BPF_WAKER_SAMPLE. The two come from
 * different CPUs, in either order. */
#pragma once

#include "source/bpf/records.h"
#include "source/waker.h"

#define PV_BPF_THREAD_LIMIT 32768

/* User space sets this while the programs run. */
struct pv_bpf_watch {
    __u64 origin; /* of the ticks; nothing is watched while it is 0 */
    __u64 epoch;  /* changes when another process may have come to be watched */
};

/* A thread's stay off a CPU, or on one. */
struct pv_bpf_stay {
    __u64 since;
    __u64 woken; /* before `since` if it has not been */
    __u64 began; /* before `since` if it goes on with a wait for a futex that had timed out */
    __u8 state;  /* 0 on a CPU; else as /proc showed it when it left: R, S, D or T */
    __u8 waker;  /* enum pv_waker, if its sleep has crossed a tick or `began` earlier */
    char waker_name[PV_BPF_THREAD_NAME_SIZE]; /* of a process or a kernel thread; may be empty */
};

/* The map of these has the kernel's own id of a thread as its key. One that has not been scheduled
 * since its process came to be watched is not in it. */
struct pv_bpf_thread {
    struct pv_bpf_stay stay;
    __u64 next_tick; /* the first from the start of its last wait on */
    __u64 futex, sp; /* of a wait that has timed out, and may go on; or 0 */
    __u32 group;     /* the kernel's own id of its process */
    __u32 is_told;   /* user space knows its key, and has had all its waits */
};

/* Is sent again after one of its waits has found the ring buffer full. */
struct pv_bpf_new_thread {
    struct pv_probe_head head;
    __u32 key, tid, inner_tid;
};

struct pv_bpf_waking {
    struct pv_probe_head head;
    __u64 wait_id;
    __u64 is_first; /* of those that the next waker's sample on this CPU is for */
};

/* Where a thread that is in the kernel has left user space. */
struct pv_bpf_place {
    __u64 pc, sp; /* 0 if its registers are not known */
    __s64 call;
    __u64 arguments[3]; /* as in struct pv_bpf_sample */
};

struct pv_bpf_wait {
    struct pv_probe_head head;
    struct pv_bpf_stay stay;
    struct pv_bpf_place place;
    __u64 until; /* when it got a CPU */
    __u64 id;
    __u32 tid, inner_tid;
    __u8 has_sample;
    __u8 is_throttled; /* which is why it has none */
    __u8 is_killed;    /* as the other threads are when one exits the process */
};
