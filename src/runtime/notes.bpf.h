/* Remembers which notes the probes have sent. One that is pushed out is merely sent again.
 *
 * All processes and runtimes share the table, so a key must cover the process's generation. */
#pragma once

#include "runtime/probe.bpf.h"

enum {
    PV_SENT_SETS = 8192,
    PV_SENT_WAYS = 4,
};

struct pv_sent_set {
    __u64 keys[PV_SENT_WAYS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PV_SENT_SETS);
    __type(key, __u32);
    __type(value, struct pv_sent_set);
} pv_sent SEC(".maps");

/* Where the key belongs, or NULL if it is there already. */
PV_BPF_INLINE struct pv_sent_set *pv_set_lacking(__u64 key)
{
    __u32 index = key % PV_SENT_SETS;
    struct pv_sent_set *set = bpf_map_lookup_elem(&pv_sent, &index);
    if (!set)
        return NULL;
#pragma unroll
    for (int i = 0; i < PV_SENT_WAYS; i++)
        if (set->keys[i] == key)
            return NULL;
    return set;
}

PV_BPF_INLINE void pv_set_add(struct pv_sent_set *set, __u64 key)
{
#pragma unroll
    for (int i = PV_SENT_WAYS - 1; i > 0; i--)
        set->keys[i] = set->keys[i - 1];
    set->keys[0] = key;
}
