/* What a runtime's probe exchanges with user space. A probe is a BPF function that reads the
 * interrupted thread's frames in the kernel. probes.bpf.h lists them.
 *
 * BPF programs include this header, so it needs no libc. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* In one process. */
#define PV_RUNTIME_LIMIT 4

enum pv_probe_id {
    PV_PROBE_CPYTHON = 1,
    PV_PROBE_RUBY,
};

/* All that a probe must be told about one runtime. Its contents are the runtime's own. */
struct pv_probe_plan {
    __u64 words[64];
};

/* The same for reading labels. It is far larger, so it has a map of its own. */
struct pv_probe_label_plan {
    __u64 stamp; /* changes with the rest, and differs from any other plan's */
    __u64 words[1023];
};

/* Every record in the ring buffer starts with this. */
struct pv_probe_head {
    __u16 kind;
    __u16 runtime; /* its index among the process's */
    __u32 cpu;
    __u32 pid;
    __u32 generation; /* of what was known about the process */
};

/* The kinds of record that a probe sends. The sampling program's own follow them. */
enum {
    PV_PROBE_NOTE,   /* for the runtime alone, about something that later stacks refer to */
    PV_PROBE_STACK,  /* a pv_probe_stack, and the last of its frames so far */
    PV_PROBE_LABELS, /* may follow a stack; its contents are the runtime's own */
    PV_PROBE_KINDS,
};

/* A walk of this depth keeps the CPU in its interrupt for a few milliseconds. */
#define PV_PROBE_DEPTH_LIMIT 16384

/* A deeper stack is sent as several records. */
#define PV_PROBE_FRAMES_A_RECORD 512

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

/* Its frames follow it, leaf first. */
struct pv_probe_stack {
    __u64 thread_id;
    __u64 home;      /* where the runtime can learn more about the thread */
    __u64 inner;     /* the same for its innermost frames */
    __u64 fault;     /* the address that could not be read */
    __u64 site;      /* stands for the instruction that its leaf is at */
    __u64 turn;      /* as in struct pv_runtime_stack */
    __u64 gil_futex; /* near which it sleeps if it wants the GIL, if that is its own; or 0 */
    __u32 outcome;   /* enum pv_probe_outcome */
    __u32 is_attached;
    __s32 spare_anchors; /* that no frame claimed; negative if some frames got none */
    __u32 is_collecting; /* some thread is, in the same heap */
    __u32 trigger;       /* 1 + how many frames are known to run inside that collection; or 0 */
    __u32 count;
};

/* Of a process's interpreters, a thread is in the one that ranks highest here, or of equals in the
 * one that was loaded last. Having a state or a GIL says little, as a host that starts two
 * interpreters is left holding both. */
static inline unsigned pv_probe_rank(bool has_frames, bool is_unreadable, bool is_attached,
                                     bool has_state)
{
    return (unsigned)has_frames << 3 | (unsigned)is_unreadable << 2 | (unsigned)is_attached << 1 |
           has_state;
}
