/* Reads a thread of a process that is being sampled, and sends what was found. */
#pragma once

#include "runtime/probes.bpf.h"
#include "source/bpf/pages.bpf.h"
#include "source/bpf/registers.bpf.h"
#include "source/bpf/thread_snapshot.bpf.h"

enum {
    /* A stack pointer further than this from the end of the thread's stack is on another stack. */
    STACK_SIZE_LIMIT = 1 << 30,
    /* A thread snapshot reads no more threads once they have had so many frames. */
    PEER_FRAME_LIMIT = 4096,
    /* Sampling may take a quarter of a CPU, beyond a burst of some milliseconds. */
    COST_FACTOR = 4,
    BURST = 20 * 1000 * 1000,
};

const volatile struct pv_bpf_settings settings SEC(".rodata.settings");
struct pv_bpf_drops drops SEC(".data.drops");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PV_BPF_PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, struct pv_bpf_process);
} pv_processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PV_BPF_LABEL_PLAN_LIMIT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct pv_bpf_label_plan));
} pv_label_plans SEC(".maps");

PV_BPF_INLINE bool pv_probe_reads_labels(void)
{
    return settings.reads_labels;
}

struct firing {
    __u64 time, switches;
    __u32 tid;
};

struct cpu {
    __u64 borrowers;                            /* see take_cpu() */
    struct firing firings[PV_BPF_TIMERS_A_CPU]; /* the last that met a profiled thread */
    __u64 paid_until; /* when the cost of sampling will have been evened out */
    struct pt_regs saved;
    struct pv_probe_thread thread;
    struct pv_probe_stack stack; /* of the runtime that the thread is in */
    __u32 rank;                  /* of that runtime, as pv_probe_rank() gives it */
    __u32 peer_frames;           /* that this thread snapshot has read */
    bool is_urgent, is_ring_full;
    struct pv_bpf_sample sample;
    struct pv_bpf_early_sample early_sample;
    struct pv_bpf_kernel_stack kernel_stack;
    struct pv_bpf_process unknown;
};

PV_BPF_PER_CPU(this_cpu, struct cpu)

/* Programs that cannot interrupt each other share the scratch space, and begin with this. It is
 * NULL while the space is borrowed by one that runs with interrupts on. */
PV_BPF_INLINE struct cpu *take_cpu(void)
{
    struct cpu *cpu = this_cpu();
    return cpu && !cpu->borrowers ? cpu : NULL;
}

/* At the time of its `sample`. */
PV_BPF_INLINE bool is_over_budget(const struct cpu *cpu, __u64 burst)
{
    return cpu->paid_until > cpu->sample.time + burst;
}

PV_BPF_INLINE void charge_budget(struct cpu *cpu, __u64 start)
{
    __u64 cost = bpf_ktime_get_ns() - start;
    cpu->paid_until = (cpu->paid_until > start ? cpu->paid_until : start) + cost * COST_FACTOR;
}

PV_BPF_INLINE __u32 id_of(const struct task_struct *task)
{
    return id_in_namespace((__u64)task, settings.pid_namespace);
}

PV_BPF_INLINE bool is_same_process(struct pv_bpf_process *process, const struct task_struct *leader)
{
    __u64 start_time = BPF_CORE_READ(leader, start_time);
    if (!process->start_time)
        process->start_time = start_time;
    return process->start_time == start_time;
}

PV_BPF_INLINE bool wants_native(const struct pv_bpf_process *process)
{
    return settings.native || process->wants_native;
}

PV_BPF_INLINE bool send_last(void *record, __u64 size, bool is_urgent)
{
    bool wakes = (is_urgent && settings.may_wake) ||
                 bpf_ringbuf_query(&pv_ring, BPF_RB_AVAIL_DATA) >= settings.wake_level;
    return !bpf_ringbuf_output(&pv_ring, record, size,
                               wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* A thread's stack lies just below its descriptor, unless it is the process's first stack. */
PV_BPF_INLINE __u64 stack_end(const struct pv_bpf_process *process, __u64 sp, __u64 pointer)
{
    __u64 end =
        sp < pointer && pointer - sp < process->stack_start - sp ? pointer : process->stack_start;
    return end - sp < STACK_SIZE_LIMIT ? end : 0;
}

PV_BPF_OWN_FRAME void describe_thread(struct cpu *cpu, const struct task_struct *task,
                                      const struct pv_bpf_process *process)
{
    struct pv_bpf_sample *sample = &cpu->sample;
    struct pv_probe_thread *thread = &cpu->thread;
    sample->inner_tid = innermost_id(task);
    bpf_get_current_comm(sample->name, sizeof(sample->name));
    sample->has_registers = !sample->is_kernel_only && read_saved_registers(task, &cpu->saved);
    describe_syscall(&cpu->saved, sample);
    number_registers(&cpu->saved, sample->registers);
    sample->lost_runtimes = 0;
    cpu->is_urgent = cpu->is_ring_full = false;

    thread->head = sample->head;
    thread->pointer = thread_pointer(task);
    thread->sp = sample->registers[PV_REGISTER_SP];
    thread->stack_end = sample->has_registers ? stack_end(process, thread->sp, thread->pointer) : 0;
    thread->tid = sample->tid;
    thread->inner_tid = sample->inner_tid;
    thread->is_first = sample->tid == (sample->copy_pid ?: sample->head.pid);
    thread->is_of_copy = sample->copy_pid != 0;
    thread->wants_anchors = wants_native(process);
    thread->wants_labels = false;
}

/* Sends the stack that a probe has read, and keeps it if it is the best so far. */
PV_BPF_FUNCTION keep_probed(void)
{
    struct cpu *cpu = this_cpu();
    struct pv_probe_record *record = this_record();
    if (!cpu || !record)
        return 0;
    struct pv_probe_stack *stack = &record->stack;
    cpu->peer_frames += stack->count;
    if (stack->outcome > PV_PROBE_TRUNCATED)
        stack->count = 0;
    pv_probe_flush(record);
    cpu->is_ring_full |= record->is_ring_full;
    cpu->is_urgent |= record->is_urgent || stack->outcome >= PV_PROBE_FAULT;
    if (stack->outcome == PV_PROBE_NO_RUNTIME)
        cpu->sample.lost_runtimes |= 1 << record->head.runtime;

    bool is_unreadable = stack->outcome == PV_PROBE_BROKEN || stack->outcome == PV_PROBE_FAULT;
    __u32 rank = pv_probe_rank(stack->count, is_unreadable, stack->is_attached, stack->thread_id);
    if (rank >= cpu->rank) {
        cpu->rank = rank;
        cpu->stack = *stack;
        cpu->sample.head.runtime = record->head.runtime;
    }
    return 0;
}

/* For the stack that a probe has just read. */
PV_BPF_FUNCTION send_labels(__u32 probe_id)
{
    struct cpu *cpu = this_cpu();
    const struct pv_probe_record *record = this_record();
    if (!settings.reads_labels || !cpu || !record || !record->stack.count)
        return 0;
    __u32 key = PV_BPF_PROCESS_KEY(record->head.pid, record->head.runtime);
    const struct pv_bpf_label_plan *known = bpf_map_lookup_elem(&pv_label_plans, &key);
    if (known && known->generation == record->head.generation &&
        !pv_probe_label(probe_id, &known->plan, &cpu->is_urgent))
        cpu->is_ring_full = true;
    return 0;
}

PV_BPF_INLINE void run_probe(struct cpu *cpu, struct pv_probe_record *record,
                             const struct pv_bpf_probe *probe)
{
    cpu->thread.head.runtime = probe->runtime;
    pv_probe_begin(record, &cpu->thread);
    pv_probe_run(probe->id, &probe->plan, &cpu->thread);
    keep_probed();
    if (settings.reads_labels && cpu->thread.wants_labels)
        send_labels(probe->id);
}

/* Sends the thread's stack in each runtime, and leaves in the sample which one it is in. Each of
 * the functions that send is false if the ring buffer is full. */
PV_BPF_INLINE bool send_runtime_stacks(struct cpu *cpu, const struct pv_bpf_process *process)
{
    struct pv_probe_record *record = this_record();
    if (!record)
        return false;
    cpu->rank = 0;
    run_probe(cpu, record, &process->probe);
    for (int i = 1; i < PV_RUNTIME_LIMIT && i < process->probe_count; i++) {
        __u32 key = PV_BPF_PROCESS_KEY(cpu->sample.head.pid, i);
        const struct pv_bpf_process *more = bpf_map_lookup_elem(&pv_processes, &key);
        if (more)
            run_probe(cpu, record, &more->probe);
    }
    return !cpu->is_ring_full;
}

PV_BPF_INLINE bool send_native_stack(struct cpu *cpu, const struct pv_bpf_process *process)
{
    int count = 0;
    bool is_opaque = process->generation && !process->at_random_address;
    if (cpu->sample.is_unwound && cpu->sample.has_registers && !is_opaque)
        count = send_pages(&cpu->sample.head, cpu->thread.sp - RED_ZONE, cpu->thread.stack_end);
    cpu->sample.page_count = count;
    return count >= 0;
}

PV_BPF_INLINE bool send_kernel_stack(struct cpu *cpu, struct bpf_perf_event_data *event)
{
    struct pv_bpf_kernel_stack *stack = &cpu->kernel_stack;
    cpu->sample.has_kernel_stack = settings.kernel && cpu->sample.is_in_kernel;
    if (!cpu->sample.has_kernel_stack)
        return true;
    stack->head = cpu->sample.head;
    stack->head.kind = PV_BPF_KERNEL_STACK;
    __u64 size = bpf_get_stack(event, stack->addresses, sizeof(stack->addresses), 0);
    PV_BPF_PIN(size);
    if (size > sizeof(stack->addresses))
        size = 0;
    return pv_probe_send(stack, sizeof(stack->head) + size);
}

PV_BPF_INLINE bool send_closing_record(struct pv_bpf_sample *sample, bool is_urgent)
{
    if (sample->is_unwound || sample->is_asleep)
        return send_last(sample, sizeof(*sample), is_urgent);
    return send_last(sample, __builtin_offsetof(struct pv_bpf_sample, registers), is_urgent);
}

PV_BPF_INLINE bool may_take_snapshot(const struct pv_bpf_sample *sample)
{
    return settings.takes_snapshots && sample->has_stack && !sample->copy_pid;
}

PV_BPF_INLINE bool send_sample(struct cpu *cpu, struct bpf_perf_event_data *event,
                               const struct task_struct *task, struct pv_bpf_process *process)
{
    struct pv_bpf_sample *sample = &cpu->sample;
    sample->has_stack = process->probe_count && !sample->is_kernel_only;
    if (sample->has_stack && !send_runtime_stacks(cpu, process))
        return false;
    enum unwinding unwinding = may_take_snapshot(sample)
                                   ? consider_unwinding(task, process, sample, &cpu->stack)
                                   : UNWIND_NOT_DUE;
    sample->is_unwound = wants_native(process) || unwinding != UNWIND_NOT_DUE;
    sample->is_context = sample->is_asleep = false;
    /* A native stack must be unwound while its libraries are still mapped. */
    bool is_urgent = wants_native(process) || unwinding == UNWIND_URGENT || cpu->is_urgent;
    if (settings.everyone)
        is_urgent = !process->generation || sample->time < process->policy.urgent_until;
    return send_native_stack(cpu, process) && send_kernel_stack(cpu, event) &&
           send_closing_record(sample, is_urgent);
}

PV_BPF_INLINE bool send_context(struct cpu *cpu, const struct snapshot *snapshot,
                                const struct task_struct *peer,
                                const struct pv_bpf_process *process)
{
    struct pv_bpf_sample *sample = &cpu->sample;
    __u64 sleep = current_sleep(peer);
    sample->tid = id_of(peer);
    sample->is_in_kernel = sleep != 0;
    describe_thread(cpu, peer, process);
    if (!send_runtime_stacks(cpu, process) ||
        !complete_context(peer, sleep, &cpu->thread, wants_native(process), sample) ||
        !send_closing_record(sample, cpu->is_urgent))
        return false;
    note_sent(snapshot, peer, &cpu->stack, sample->is_asleep ? sleep : 0);
    return true;
}

PV_BPF_INLINE void take_snapshot(struct cpu *cpu, const struct task_struct *worker,
                                 const struct pv_bpf_process *process)
{
    struct snapshot *snapshot = this_snapshot();
    if (!snapshot)
        return;
    begin_snapshot(snapshot, worker, &cpu->sample, settings.pid_namespace);
    cpu->peer_frames = 0;
    for (__u64 i = 0; i < PV_PEER_READ_LIMIT && i < snapshot->due_count; i++) {
        /* User space may have replaced the entry meanwhile, and the map reused its memory. */
        if (cpu->peer_frames > PEER_FRAME_LIMIT ||
            process->generation != snapshot->record.head.generation) {
            snapshot->record.is_complete = false;
            break;
        }
        if (!send_context(cpu, snapshot, (const void *)snapshot->due[i], process))
            return;
    }
    send_snapshot(snapshot);
}
