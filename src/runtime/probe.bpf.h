/* What the BPF program gives to a runtime's probe: the thread, and a way to user space.
 *
 * Loops call functions that are not static, as the verifier checks each of those once rather than
 * once for each turn. Before Linux 5.12 they take numbers only, so state is kept in maps.
 * Older kernels allow calls to nest only eight deep, and the probe uses all of that. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "runtime/probe.h"

#define PV_BPF_INLINE static inline __attribute__((always_inline))
#define PV_BPF_FUNCTION __attribute__((noinline)) int

/* Keeps the compiler from checking one copy of a number and using another, which the verifier
 * would take for unchecked. */
#define PV_BPF_PIN(number) __asm__ volatile("" : "+r"(number))

#define PV_BPF_PAGE_SIZE 4096UL

/* Defines a variable of which each CPU has its own, and `name()`, which finds it. */
#define PV_BPF_PER_CPU(name, value_type)                                                           \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                                   \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(value_type));                                                    \
    } pv_##name SEC(".maps");                                                                      \
    PV_BPF_INLINE value_type *name(void)                                                           \
    {                                                                                              \
        __u32 first = 0;                                                                           \
        return bpf_map_lookup_elem(&pv_##name, &first);                                            \
    }

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} pv_ring SEC(".maps");

/* The thread that was interrupted. */
struct pv_probe_thread {
    struct pv_probe_head head;
    __u64 pointer;       /* its pthread_t, or up to PV_PTHREAD_MAX_OFFSET above that */
    __u64 sp, stack_end; /* `stack_end` is 0 on a stack that is not the thread's own */
    __u32 tid, inner_tid;
    bool is_first;   /* of its process */
    bool is_of_copy; /* its process is a fork of the one that the plan is for */
    bool wants_anchors;
};

enum pv_probe_result {
    PV_PROBE_SENT,
    PV_PROBE_SENT_URGENTLY, /* user space should look at the process while it is as it is now */
    PV_PROBE_RING_FULL,
};

PV_BPF_INLINE bool pv_probe_send(void *record, __u64 size)
{
    return bpf_ringbuf_output(&pv_ring, record, size, BPF_RB_NO_WAKEUP) == 0;
}

PV_BPF_INLINE bool pv_probe_read(void *out, __u64 size, __u64 address)
{
    return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

/* Reads `size` bytes into an array, or as many as it holds. */
#define PV_PROBE_READ_INTO(array, size, address)                                                   \
    ({                                                                                             \
        __u64 size_ = (size);                                                                      \
        PV_BPF_PIN(size_);                                                                         \
        if (size_ > sizeof(array))                                                                 \
            size_ = sizeof(array);                                                                 \
        pv_probe_read(array, size_, address);                                                      \
    })
