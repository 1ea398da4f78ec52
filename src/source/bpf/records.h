/* What the BPF program and user space exchange. Needs no libc.
 *
 * A sample comes in parts, so that none needs a large buffer in the kernel: each runtime's stack,
 * pages of the native stack, the kernel's frames, and last a pv_bpf_sample that says which of those
 * belong to it. The parts of different CPUs are interleaved. */
#pragma once

#include "runtime/probe.h"
#include "target/register_numbers.h"

#define PV_BPF_TIMERS_A_CPU 2
#define PV_BPF_PROCESS_LIMIT 4096
#define PV_BPF_LABEL_PLAN_LIMIT 1024

/* Fixed before the program is loaded. */
struct pv_bpf_settings {
    __u64 periods[PV_BPF_TIMERS_A_CPU];
    __u64 wake_level;    /* bytes in the ring buffer */
    __u32 pid_namespace; /* the inode of pitviper's own, in which all ids are given */
    __u32 own_pid;
    __u32 native, kernel;
    __u32 follows_memory, reads_labels;
    __u32 subprocesses, follows_launchers; /* as in struct pv_source_options */
    __u32 takes_snapshots;                 /* for charging workers to their caller */
    __u32 everyone; /* processes that it was not told of are sampled too, with generation 0 */
    __u32 may_wake; /* else user space comes at every tick anyway */
    __u32
        wait_rate; /* of the ticks by which waits are sampled; 0 if the scheduler is not watched */
    __u32 finds_wakers;
};

/* How a process is treated when everyone is sampled. Times are on the monotonic clock. */
struct pv_bpf_policy {
    __u64 ignored_until; /* and after that it is unknown again; or 0 */
    __u64 urgent_until;  /* each of its samples wakes user space */
};

/* A process has one entry in the map for each of its probes, and at least one. The later ones
 * count only for their `probe`. Pids have at most 22 bits. */
#define PV_BPF_PROCESS_KEY(pid, entry) ((__u32)(pid) | (__u32)(entry) << 24)

struct pv_bpf_probe {
    __u32 id;      /* enum pv_probe_id */
    __u32 runtime; /* its index among the process's */
    struct pv_probe_plan plan;
};

/* A process that is being profiled. */
struct pv_bpf_process {
    __u32 generation;
    __u8 probe_count;
    __u8 wants_native; /* even if the settings do not */
    __u8 is_launcher;
    __u8 is_young; /* a runtime may be starting in it, so it gives early samples */
    __u64 at_random_address, at_random[2];
    __u64 stack_start;
    __u64 start_time;    /* set by the program, to tell it from a successor with the same pid */
    __u64 watched_since; /* when it came to have frames to read; 0 while it has none */
    struct pv_bpf_policy policy;
    __u64 worked_at; /* set by the program: when it last met a native worker */
    struct pv_bpf_probe probe;
};

/* Its key is a PV_BPF_PROCESS_KEY with the index of a runtime. */
struct pv_bpf_label_plan {
    __u64 generation;
    struct pv_probe_label_plan plan;
};

/* Samples that left no record, summed over all CPUs. */
struct pv_bpf_drops {
    __u64 ring_full, throttled;
    __u64 unwatched; /* context switches of threads for which there was no room */
    __u64 memory_events;
};

enum {
    PV_BPF_PAGE = PV_PROBE_KINDS,
    PV_BPF_KERNEL_STACK,
    PV_BPF_SAMPLE,
    PV_BPF_EARLY_SAMPLE,
    PV_BPF_NEW_IMAGE, /* a head alone, which only wakes user space: the process has called exec */
    PV_BPF_NEW_CHILD,
    PV_BPF_THREAD_SNAPSHOT,
    PV_BPF_MEMORY, /* see memory_records.h */
    /* See wait_records.h. */
    PV_BPF_NEW_THREAD,
    PV_BPF_WAKING,
    PV_BPF_WAKER_SAMPLE,
    PV_BPF_WAITER_SAMPLE,
    PV_BPF_WAIT,
};

enum {
    PV_BPF_PAGE_BYTES = 4096,
    PV_BPF_PAGE_LIMIT = 64,    /* that are copied of one stack */
    PV_BPF_KERNEL_DEPTH = 127, /* the default of kernel.perf_event_max_stack */
    PV_BPF_THREAD_NAME_SIZE = 16,
    PV_BPF_SNAPSHOT_LIMIT = 512,
};

struct pv_bpf_page {
    struct pv_probe_head head;
    __u64 address;
    __u64 index; /* among the pages of its sample */
    __u8 bytes[PV_BPF_PAGE_BYTES];
};

struct pv_bpf_kernel_stack {
    struct pv_probe_head head;
    __u64 addresses[PV_BPF_KERNEL_DEPTH]; /* leaf first; sent only as far as they are filled */
};

struct pv_bpf_sample {
    struct pv_probe_head head;
    __u64 time;
    __u64 stack_start; /* with `everyone`: tells its process's images apart; 0 without memory */
    __u32 tid, inner_tid;
    char name[PV_BPF_THREAD_NAME_SIZE];
    __u32 page_count;
    __u32 copy_pid; /* of its child process, if that is still a copy of the one in the head; or 0 */
    __u8 has_stack; /* of the runtime in its head */
    __u8 lost_runtimes; /* a bit for the index of each that has shut down */
    __u8 has_kernel_stack, has_registers, is_in_kernel;
    __u8 is_kernel_only;        /* a kernel thread, or one that is exiting */
    __u8 is_unwound;            /* it has the native stack */
    __u8 is_context, is_asleep; /* of another thread than the interrupted one */
    __u64 pc;                   /* in user space */
    __s64 call;                 /* the system call that it is in; negative if there is none */
    __u64 arguments[3];         /* its first two, and its sixth */
    __u64 registers[PV_REGISTER_COUNT]; /* of user space; sent if it is unwound or asleep */
};

/* A sample without frames, of a program that user space has yet to find or to find a runtime in.
 * Its generation is 0 if the process is not known. */
struct pv_bpf_early_sample {
    struct pv_probe_head head;
    __u64 time;
    __u32 tid, inner_tid;
    char name[PV_BPF_THREAD_NAME_SIZE];
};

/* Follows a worker's sample and the context captures that it led to. See struct pv_thread_snapshot.
 */
struct pv_bpf_thread_snapshot {
    struct pv_probe_head head;
    __u64 time;
    __u32 worker, is_complete;
    __u64 count;
    __u32 peers[PV_BPF_SNAPSHOT_LIMIT]; /* sent only as far as they are filled */
};

/* A thread of the process in the head has a descendant that is not yet being profiled. */
struct pv_bpf_new_child {
    struct pv_probe_head head;
    __u32 tid, inner_tid;
};
