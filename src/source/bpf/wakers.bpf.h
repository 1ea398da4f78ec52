/* Tells what is waking a thread: the current one, or an interrupt, to which that is a bystander. */
#pragma once

#include "source/bpf/sending.bpf.h"
#include "source/bpf/wait_records.h"

/* As /proc/softirqs lists them. */
enum {
    TIMER_SOFTIRQ = 1,
    NET_TX_SOFTIRQ,
    NET_RX_SOFTIRQ,
    BLOCK_SOFTIRQ,
};

/* What a CPU is in the middle of. Each is noted with its task, as a real-time kernel can preempt
 * it. */
struct handlers {
    __u64 timer_task, softirq_task; /* or 0 */
    __u64 softirq;
};

PV_BPF_PER_CPU(this_handlers, struct handlers)

SEC("raw_tp/hrtimer_expire_entry")
int pitviper_timer_entry(void *arguments)
{
    (void)arguments;
    struct handlers *handlers = this_handlers();
    if (handlers)
        handlers->timer_task = bpf_get_current_task();
    return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int pitviper_timer_exit(void *arguments)
{
    (void)arguments;
    struct handlers *handlers = this_handlers();
    if (handlers)
        handlers->timer_task = 0;
    return 0;
}

SEC("raw_tp/softirq_entry")
int pitviper_softirq_entry(const __u64 *arguments)
{
    struct handlers *handlers = this_handlers();
    if (handlers) {
        handlers->softirq = (__u32)arguments[0];
        handlers->softirq_task = bpf_get_current_task();
    }
    return 0;
}

SEC("raw_tp/softirq_exit")
int pitviper_softirq_exit(void *arguments)
{
    (void)arguments;
    struct handlers *handlers = this_handlers();
    if (handlers)
        handlers->softirq_task = 0;
    return 0;
}

/* The verifier allows no sums on a pointer whose type it knows, but does on a copy of its bytes. */
PV_BPF_INLINE __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    return address;
}

PV_BPF_INLINE enum pv_waker device_of(const struct handlers *handlers, __u64 current,
                                      const struct task_struct *woken)
{
    __u64 softirq = handlers->softirq_task == current ? handlers->softirq : 0;
    if (handlers->timer_task == current)
        return PV_WAKER_TIMER;
    if (softirq == NET_TX_SOFTIRQ || softirq == NET_RX_SOFTIRQ)
        return PV_WAKER_NETWORK;
    if (softirq == BLOCK_SOFTIRQ || BPF_CORE_READ_BITFIELD_PROBED(woken, in_iowait))
        return PV_WAKER_DISK;
    return softirq == TIMER_SOFTIRQ ? PV_WAKER_TIMER : PV_WAKER_KERNEL;
}

/* Sets the stay's waker. `context` is the tracepoint's, which lies on the stack. */
PV_BPF_INLINE void identify_waker(const void *context, const struct task_struct *woken,
                                  struct pv_bpf_stay *stay)
{
    const struct task_struct *current = (const void *)bpf_get_current_task();
    const struct handlers *handlers = this_handlers();
    if (!handlers)
        return;
    bool is_bystander = is_in_interrupt(current, address_of(context));
    stay->waker_name[0] = 0;
    if (is_bystander || (BPF_CORE_READ(current, flags) & IS_KERNEL_THREAD)) {
        stay->waker = device_of(handlers, (__u64)current, woken);
        if (!is_bystander)
            bpf_get_current_comm(stay->waker_name, sizeof(stay->waker_name));
        return;
    }
    const struct task_struct *leader = BPF_CORE_READ(current, group_leader);
    __u32 pid = id_of(leader);
    const struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
    stay->waker = process && process->watched_since ? PV_WAKER_THREAD : PV_WAKER_PROCESS;
    /* One outside pitviper's PID namespace is none of its user's business. */
    if (pid && stay->waker == PV_WAKER_PROCESS)
        bpf_probe_read_kernel(stay->waker_name, sizeof(stay->waker_name), &leader->comm);
}
