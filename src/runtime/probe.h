/* What a runtime's walker in the kernel, its probe, exchanges with its other half in user space.
 *
 * BPF programs include this header, so it needs no libc. */
#pragma once

#include <linux/types.h>

/* All that a probe must be told about one process. Its contents are the runtime's own. */
struct pv_probe_plan {
    __u64 words[64];
};

/* Every record in the ring buffer starts with this. */
struct pv_probe_head {
    __u32 kind;
    __u32 cpu;
    __u32 pid;
    __u32 generation; /* of what was known about the process */
};

/* The kinds of record that a probe sends. The engine's own follow them. */
enum {
    PV_PROBE_NOTE,  /* for the runtime alone, about something that later stacks refer to */
    PV_PROBE_STACK, /* a pv_probe_stack, up to its last frame */
    PV_PROBE_KINDS,
};

/* As many as fit in 32 KB, the most that the kernel gives a map for each CPU. */
#define PV_PROBE_DEPTH_LIMIT 1280

enum pv_probe_outcome {
    PV_PROBE_WHOLE,
    PV_PROBE_TRUNCATED,
    PV_PROBE_BROKEN, /* the frames are damaged, or were being linked */
    PV_PROBE_FAULT,  /* an interrupt cannot wait for a page, if there is one */
    PV_PROBE_NO_RUNTIME,
};

struct pv_probe_frame {
    __u64 code; /* the key of a note */
    __u64 native_anchor;
    __s32 position;
    __u32 is_entry;
};

struct pv_probe_stack {
    __u64 thread_id;
    __u64 home;    /* where the runtime can learn more about the thread */
    __u64 inner;   /* the same for its innermost frames */
    __u64 fault;   /* the address that could not be read */
    __u32 outcome; /* enum pv_probe_outcome */
    __u32 is_attached;
    __s32 spare_anchors; /* that no frame claimed; negative if some frames got none */
    __u32 is_collecting; /* some thread is, in the same heap */
    __u32 trigger;       /* 1 + how many frames are known to run inside that collection; or 0 */
    __u32 count;
    struct pv_probe_frame frames[PV_PROBE_DEPTH_LIMIT]; /* leaf first */
};
