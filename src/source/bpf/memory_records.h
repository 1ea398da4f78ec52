/* What the BPF programs for --memory send. Needs no libc. */
#pragma once

#include "source/bpf/records.h"

enum pv_bpf_memory_event {
    PV_BPF_TOUCHED,  /* a page fault at `address` */
    PV_BPF_MAPPED,   /* a block with a mapping of its own, and the stack */
    PV_BPF_REMAPPED, /* the same, which was at `old` */
    PV_BPF_UNMAPPED, /* or mapped anew, as something that is no block */
    PV_BPF_DISCARDED,
    PV_BPF_NEW_BREAK,
    PV_BPF_HIT,     /* a write to the watched `address`, and the stack */
    PV_BPF_CALLER,  /* after a hit outside every interpreter: another thread's stack */
    PV_BPF_COPYING, /* a timer has found a thread in an instruction that copies or fills */
};

enum {
    /* After a fault, a CPU reports no other in the same span of addresses for so many nanoseconds.
     */
    PV_BPF_TOUCH_SPAN = 2 << 20,
    PV_BPF_TOUCH_GAP = 4 * 1000 * 1000,
};

/* Its head has the kind PV_BPF_MEMORY. A stack comes before it, as that of a sample does. */
struct pv_bpf_memory {
    struct pv_probe_head head;
    __u32 event;
    __u8 has_stack;
    __u8 is_shared, is_populated; /* of a block */
    __u8 is_link;                 /* of a hit: as in struct pv_words */
    __u64 time;
    __u64 cost; /* the nanoseconds that the program took, since the last record of this hit */
    __u64 address, size;
    union {
        struct {
            __u64 address, size;
        } old;
        __u64 words[4]; /* at the address of a hit, after the write */
    };
    __u32 tid, inner_tid;
    char name[PV_BPF_THREAD_NAME_SIZE];
};
