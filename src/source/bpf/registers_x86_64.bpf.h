/* The registers that the interrupted thread has in user space. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "source/bpf/records.h"
#include "source/bpf/task.bpf.h"

enum {
    USER_CODE_SEGMENT = 0x33,
    USER_STACK_SEGMENT = 0x2b,
    KERNEL_STACK_SIZE = 16 << 10,
    RED_ZONE = 128,
    FUTEX_CALL = 202,
};

PV_BPF_INLINE __u64 thread_pointer(const struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.fsbase);
}

PV_BPF_INLINE bool interrupted_kernel(const struct bpf_perf_event_data *event)
{
    __u64 segment = event->regs.cs;
    PV_BPF_PIN(segment);
    return (segment & 3) == 0;
}

/* Those of another thread are true only while it is off its CPU. */
PV_BPF_INLINE bool read_saved_registers(const struct task_struct *task, struct pt_regs *saved)
{
    const void *place = saved_registers_of(task, KERNEL_STACK_SIZE - sizeof(*saved));
    return bpf_probe_read_kernel(saved, sizeof(*saved), place) == 0 &&
           (__u16)saved->cs == USER_CODE_SEGMENT && (__u16)saved->ss == USER_STACK_SEGMENT;
}

PV_BPF_INLINE void number_registers(const struct pt_regs *saved, __u64 *registers)
{
    registers[PV_REGISTER_RAX] = saved->rax;
    registers[PV_REGISTER_RDX] = saved->rdx;
    registers[PV_REGISTER_RCX] = saved->rcx;
    registers[PV_REGISTER_RBX] = saved->rbx;
    registers[PV_REGISTER_RSI] = saved->rsi;
    registers[PV_REGISTER_RDI] = saved->rdi;
    registers[PV_REGISTER_RBP] = saved->rbp;
    registers[PV_REGISTER_RSP] = saved->rsp;
    registers[PV_REGISTER_R8] = saved->r8;
    registers[PV_REGISTER_R9] = saved->r9;
    registers[PV_REGISTER_R10] = saved->r10;
    registers[PV_REGISTER_R11] = saved->r11;
    registers[PV_REGISTER_R12] = saved->r12;
    registers[PV_REGISTER_R13] = saved->r13;
    registers[PV_REGISTER_R14] = saved->r14;
    registers[PV_REGISTER_R15] = saved->r15;
    registers[PV_REGISTER_RIP] = saved->rip;
}

PV_BPF_INLINE void describe_syscall(const struct pt_regs *saved, struct pv_bpf_sample *sample)
{
    sample->pc = saved->rip;
    sample->call = sample->is_in_kernel ? (__s64)saved->orig_rax : -1;
    sample->arguments[0] = saved->rdi;
    sample->arguments[1] = saved->rsi;
    sample->arguments[2] = saved->r9;
}

/* The count that says so is a per-CPU variable, which is out of reach. But an interrupt of the
 * kernel runs on a stack of its own, as every soft one does, and one of user space is in no system
 * call. `local` is the address of anything on the present stack. */
PV_BPF_INLINE bool is_in_interrupt(const struct task_struct *current, __u64 local)
{
    const struct pt_regs *saved = saved_registers_of(current, KERNEL_STACK_SIZE - sizeof(*saved));
    __s64 call = -1;
    bpf_probe_read_kernel(&call, sizeof(call), &saved->orig_rax);
    return local < (__u64)BPF_CORE_READ(current, stack) || local > (__u64)saved ||
           (call < 0 && !(BPF_CORE_READ(current, flags) & (IS_EXITING | IS_KERNEL_THREAD)));
}

/* These two read the registers of a system call that is returning. */
PV_BPF_INLINE __s64 read_call_number(const struct pt_regs *place)
{
    __s64 number = -1;
    bpf_probe_read_kernel(&number, sizeof(number), &place->orig_rax);
    return number;
}

PV_BPF_INLINE void read_call_arguments(const struct pt_regs *place, __u64 arguments[4])
{
    bpf_probe_read_kernel(&arguments[0], sizeof(*arguments), &place->rdi);
    bpf_probe_read_kernel(&arguments[1], sizeof(*arguments), &place->rsi);
    bpf_probe_read_kernel(&arguments[2], sizeof(*arguments), &place->rdx);
    bpf_probe_read_kernel(&arguments[3], sizeof(*arguments), &place->r10);
}

/* Whether it was at `rep movs` or `rep stos`, which take a slow path while a watchpoint is on. */
PV_BPF_INLINE bool interrupted_copy(const struct bpf_perf_event_data *event)
{
    const __u8 rep = 0xf3, rex_w = 0x48, movs = 0xa4, stos = 0xaa;
    __u8 code[3] = {0};
    if (interrupted_kernel(event))
        bpf_probe_read_kernel(code, sizeof(code), (const void *)event->regs.rip);
    else
        pv_probe_read(code, sizeof(code), event->regs.rip);
    __u8 operation = (code[1] == rex_w ? code[2] : code[1]) & ~1;
    return code[0] == rep && (operation == movs || operation == stos);
}
