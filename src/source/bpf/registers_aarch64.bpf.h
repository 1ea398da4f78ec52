/* The registers that the interrupted thread has in user space. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "source/bpf/records.h"
#include "source/bpf/task.bpf.h"

enum {
    KERNEL_STACK_SIZE = 16 << 10,
    RED_ZONE = 0,
    FUTEX_CALL = 98,
    INTERRUPT_COUNTS =
        0xff0100, /* in preempt_count: NMIs, hard interrupts, a soft one in progress */
};

/* How the kernel's own starts. Its size differs by release. */
struct pt_regs {
    struct user_pt_regs user;
    __u64 orig_x0;
    __s32 syscallno;
};

/* The kernel notes the register when a thread leaves its CPU or is made, but not when the loader
 * sets it. So until a program is first descheduled, the note is that of the program before it.
 * Meanwhile the word that glibc has asked the kernel to clear, the id in its descriptor, serves. */
PV_BPF_INLINE __u64 thread_pointer(const struct task_struct *task)
{
    __u64 noted = BPF_CORE_READ(task, thread.uw.tp_value);
    __u64 word = (__u64)BPF_CORE_READ(task, clear_child_tid);
    __u32 id;
    bool is_stale = noted - word > PV_PTHREAD_MAX_OFFSET &&
                    task == BPF_CORE_READ(task, group_leader) &&
                    pv_probe_read(&id, sizeof(id), word) && id == innermost_id(task);
    return is_stale ? word : noted;
}

PV_BPF_INLINE bool interrupted_kernel(const struct bpf_perf_event_data *event)
{
    __u64 state = event->regs.pstate;
    PV_BPF_PIN(state);
    return (state & PSR_MODE_MASK) != PSR_MODE_EL0t;
}

/* Those of another thread are true only while it is off its CPU. */
PV_BPF_INLINE bool read_saved_registers(const struct task_struct *task, struct pt_regs *saved)
{
    const void *place =
        saved_registers_of(task, KERNEL_STACK_SIZE - bpf_core_type_size(struct pt_regs));
    return bpf_probe_read_kernel(saved, sizeof(*saved), place) == 0 && saved->user.pc &&
           (saved->user.pstate & (PSR_MODE32_BIT | PSR_MODE_MASK)) == PSR_MODE_EL0t;
}

PV_BPF_INLINE void number_registers(const struct pt_regs *saved, __u64 *registers)
{
#pragma unroll
    for (int i = 0; i <= PV_REGISTER_LR; i++)
        registers[i] = saved->user.regs[i];
    registers[PV_REGISTER_SP] = saved->user.sp;
    registers[PV_REGISTER_PC] = saved->user.pc;
}

PV_BPF_INLINE void describe_syscall(const struct pt_regs *saved, struct pv_bpf_sample *sample)
{
    sample->pc = saved->user.pc;
    sample->call = sample->is_in_kernel ? saved->syscallno : -1;
    sample->arguments[0] = saved->orig_x0;
    sample->arguments[1] = saved->user.regs[1];
    sample->arguments[2] = saved->user.regs[5];
}

PV_BPF_INLINE bool is_in_interrupt(const struct task_struct *current, __u64 local)
{
    (void)local;
    return BPF_CORE_READ(current, thread_info.preempt_count) & INTERRUPT_COUNTS;
}

/* These two read the registers of a system call that is returning. */
PV_BPF_INLINE __s64 read_call_number(const struct pt_regs *place)
{
    __s32 number = -1;
    bpf_probe_read_kernel(&number, sizeof(number), &place->syscallno);
    return number;
}

PV_BPF_INLINE void read_call_arguments(const struct pt_regs *place, __u64 arguments[4])
{
    bpf_probe_read_kernel(arguments, 4 * sizeof(*arguments), place->user.regs);
    bpf_probe_read_kernel(arguments, sizeof(*arguments), &place->orig_x0);
}

/* Whether it was at an instruction that a watchpoint makes slow. None is set on this CPU. */
PV_BPF_INLINE bool interrupted_copy(const struct bpf_perf_event_data *event)
{
    (void)event;
    return false;
}
