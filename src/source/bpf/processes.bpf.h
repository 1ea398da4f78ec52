/* Tells whether a thread's process is one that is profiled, or is to be. */
#pragma once

#include "source/bpf/sending.bpf.h"

enum {
    ANCESTOR_LIMIT = 4, /* wrappers between a profiled process and a new descendant */
};

/* For what user space must hear of while the process still lives. */
PV_BPF_INLINE bool send_at_once(void *record, __u64 size)
{
    return !bpf_ringbuf_output(&pv_ring, record, size, BPF_RB_FORCE_WAKEUP);
}

/* Returns whether the process is one that is to be profiled. */
PV_BPF_OWN_FRAME bool report_if_descendant(const struct task_struct *leader)
{
    /* A program may profile itself, by a pitviper that is its child. */
    if ((!settings.subprocesses && !settings.follows_launchers) ||
        id_of(leader) == settings.own_pid)
        return false;
    for (int i = 0; i < ANCESTOR_LIMIT; i++) {
        const struct task_struct *parent = BPF_CORE_READ(leader, real_parent);
        leader = BPF_CORE_READ(parent, group_leader);
        __u32 pid = id_of(leader);
        const struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
        /* Orphans become children of pitviper's first thread. */
        if (!process && (pid != settings.own_pid || parent != leader))
            continue;
        if (!settings.subprocesses && !(process && process->is_launcher))
            return false;
        struct pv_bpf_new_child record = {
            .head = {PV_BPF_NEW_CHILD, .pid = pid, .generation = process ? process->generation : 0},
            .tid = id_of(parent),
            .inner_tid = innermost_id(parent),
        };
        send_at_once(&record, sizeof(record));
        return true;
    }
    return false;
}

PV_BPF_INLINE bool is_same_image(const struct pv_bpf_process *process)
{
    __u64 mark[2];
    return pv_probe_read(mark, sizeof(mark), process->at_random_address) &&
           mark[0] == process->at_random[0] && mark[1] == process->at_random[1];
}
