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
/* Its variables are not in its caller's frame. A chain of calls has 512 bytes in all, and CPython's
 * probe needs most of them: see tools/check_bpf_stack.py. */
#define PV_BPF_OWN_FRAME static __attribute__((noinline))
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
    bool wants_anchors, wants_labels;
};

/* The program defines it. It is fixed before loading, so the verifier drops what it rules out. */
PV_BPF_INLINE bool pv_probe_reads_labels(void);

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

/* The stack that a probe is reading. It sets the members of `stack` that it knows. */
struct pv_probe_record {
    bool is_urgent; /* user space should look at the process while it is as it is now */
    bool is_ring_full;
    struct pv_probe_head head __attribute__((aligned(8)));
    struct pv_probe_stack stack;
    struct pv_probe_frame frames[PV_PROBE_FRAMES_A_RECORD]; /* those that are not sent yet */
};
PV_BPF_PER_CPU(this_record, struct pv_probe_record)

PV_BPF_INLINE void pv_probe_begin(struct pv_probe_record *record,
                                  const struct pv_probe_thread *thread)
{
    record->is_urgent = record->is_ring_full = false;
    record->head = thread->head;
    record->head.kind = PV_PROBE_STACK;
    __builtin_memset(&record->stack, 0, sizeof(record->stack));
}

PV_BPF_INLINE void pv_probe_flush(struct pv_probe_record *record)
{
    __u64 count = record->stack.count;
    __u64 unsent = count ? (count - 1) % PV_PROBE_FRAMES_A_RECORD + 1 : 0;
    __u64 size = sizeof(record->head) + sizeof(record->stack) + unsent * sizeof(*record->frames);
    record->is_ring_full |= !pv_probe_send(&record->head, size);
}

/* Makes room for the next frame towards the root. NULL past the limit. */
PV_BPF_INLINE struct pv_probe_frame *pv_probe_add_frame(struct pv_probe_record *record)
{
    __u64 count = record->stack.count;
    if (count >= PV_PROBE_DEPTH_LIMIT || record->is_ring_full)
        return NULL;
    if (count && count % PV_PROBE_FRAMES_A_RECORD == 0)
        pv_probe_flush(record);
    record->stack.count = count + 1;
    PV_BPF_PIN(count);
    return &record->frames[count % PV_PROBE_FRAMES_A_RECORD];
}

/* The frame that was last added, or NULL. */
PV_BPF_INLINE struct pv_probe_frame *pv_probe_last_frame(struct pv_probe_record *record)
{
    __u64 count = record->stack.count;
    return count ? &record->frames[(count - 1) % PV_PROBE_FRAMES_A_RECORD] : NULL;
}
