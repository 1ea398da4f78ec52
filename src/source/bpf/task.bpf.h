/* Reads the kernel's record of a thread. Only the fields that are used are declared, and the
 * loader finds them in the running kernel's BTF. */
#pragma once

#include "runtime/probe.bpf.h"

#include <bpf/bpf_core_read.h>

#define PV_BPF_RELOCATED __attribute__((preserve_access_index))

struct ns_common {
    unsigned inum;
} PV_BPF_RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} PV_BPF_RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} PV_BPF_RELOCATED;

struct pid {
    unsigned level;
    struct upid numbers[1];
} PV_BPF_RELOCATED;

/* Each CPU has one of these. */
struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
} PV_BPF_RELOCATED;

struct mm_struct {
    unsigned long start_stack;
} PV_BPF_RELOCATED;

struct list_head {
    struct list_head *next;
} PV_BPF_RELOCATED;

struct signal_struct {
    struct list_head thread_head;
} PV_BPF_RELOCATED;

struct thread_info___kernel {
    __u64 preempt_count; /* only on aarch64 */
} PV_BPF_RELOCATED;

struct sigpending {
    struct {
        unsigned long sig[1];
    } signal;
} PV_BPF_RELOCATED;

struct task_struct {
    struct thread_info___kernel thread_info;
    unsigned __state; /* NOLINT(*-reserved-identifier,cert-dcl*): the kernel's name */
    int pid, tgid;
    char comm[16];
    unsigned in_iowait : 1;
    struct sigpending pending;
    struct signal_struct *signal;
    struct list_head thread_node;
    void *stack;
    unsigned flags;
    struct mm_struct *mm;
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    unsigned long nvcsw, nivcsw;
    __u64 start_time;
    int *clear_child_tid;
    struct thread_struct thread;
} PV_BPF_RELOCATED;

struct task_struct___before_5_14 {
    long state;
} PV_BPF_RELOCATED;

enum {
    PID_NAMESPACE_DEPTH = 33,    /* the kernel's limit */
    IS_KERNEL_THREAD = 0x200000, /* PF_KTHREAD, as /proc/PID/stat shows it */
    IS_EXITING = 0x4,            /* PF_EXITING, likewise */
};

/* 0 if it has no memory of its own. A kernel thread may have borrowed some. */
PV_BPF_INLINE __u64 stack_start_of(const struct task_struct *task)
{
    return BPF_CORE_READ(task, flags) & IS_KERNEL_THREAD ? 0 : BPF_CORE_READ(task, mm, start_stack);
}

enum bpf_func_id___probed {
    BPF_FUNC_task_pt_regs___probed
};

/* A thread's registers are saved at the end of its stack in the kernel, both by a system call and
 * by an interrupt. Before Linux 5.15 no helper says where that is, so the caller gives the usual
 * place, and checks what it finds. */
PV_BPF_INLINE const void *saved_registers_of(const struct task_struct *task, __u64 usual_offset)
{
    const void *stack = BPF_CORE_READ(task, stack);
    if (!bpf_core_enum_value_exists(enum bpf_func_id___probed, BPF_FUNC_task_pt_regs___probed))
        return stack + usual_offset;
    const struct task_struct *current = (const void *)bpf_get_current_task();
    const void *place = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    /* The verifier allows no sums on that pointer, but does on a copy of its bytes. */
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &place);
    return stack + (address - (__u64)BPF_CORE_READ(current, stack));
}

PV_BPF_INLINE const struct upid *id_at_level(const struct pid *pid, __u64 level)
{
    return (const void *)pid + bpf_core_field_offset(pid->numbers) +
           level * bpf_core_type_size(struct upid);
}

/* The id of a task in the PID namespace with this inode, or 0 if it is not seen from there. */
PV_BPF_FUNCTION id_in_namespace(__u64 task_address, __u32 inode)
{
    const struct task_struct *task = (const void *)task_address;
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned innermost = BPF_CORE_READ(pid, level);
    for (unsigned level = 0; level < PID_NAMESPACE_DEPTH && level <= innermost; level++) {
        const struct upid *id = id_at_level(pid, level);
        if (BPF_CORE_READ(id, ns, ns.inum) == inode)
            return BPF_CORE_READ(id, nr);
    }
    return 0;
}

PV_BPF_INLINE __u32 innermost_id(const struct task_struct *task)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *id = id_at_level(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(id, nr);
}

PV_BPF_INLINE const struct task_struct *task_of_thread_node(__u64 node)
{
    const struct task_struct *task = (const void *)node;
    return (const void *)(node - bpf_core_field_offset(task->thread_node));
}

/* Tells the sleep that a task is in from its others. 0 if it is running, or ready to. */
PV_BPF_INLINE __u64 current_sleep(const struct task_struct *task)
{
    const struct task_struct___before_5_14 *old = (const void *)task;
    bool is_asleep = bpf_core_field_exists(task->__state) ? BPF_CORE_READ(task, __state) != 0
                                                          : BPF_CORE_READ(old, state) != 0;
    return is_asleep ? BPF_CORE_READ(task, nvcsw) + 1 : 0;
}
