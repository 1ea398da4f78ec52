/* Samples a thread just after a scheduler's tracepoint has asked for that.
 *
 * sched_switch runs before the next thread's memory is in place, and the kernels from before 6.16
 * have no tracepoint after it. But output to a perf event makes a CPU interrupt itself, to wake the
 * event's readers. That interrupt comes as soon as the scheduler allows any: in the new thread,
 * before it has left the kernel. A waker is sampled in the same way, so no stack is walked under
 * the scheduler's locks, and a context switch that is not sampled costs nothing here.
 *
 * The tracepoints and this program run with interrupts off, as the timers' does, so they all share
 * its scratch space. */
#pragma once

#include "source/bpf/processes.bpf.h"
#include "source/bpf/wait_records.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} pv_interrupters SEC(".maps");

struct request {
    __u64 task; /* 0 if there is none */
    __u32 kind; /* PV_BPF_WAITER_SAMPLE or PV_BPF_WAKER_SAMPLE */
    bool is_long;
    struct pv_bpf_wait wait; /* of a waker, only `place` is set */
    __u64 kernel_size;
    struct pv_bpf_kernel_stack kernel_stack;
};

PV_BPF_PER_CPU(this_request, struct request)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PV_BPF_THREAD_LIMIT);
    __type(key, __u32);
    __type(value, struct pv_bpf_thread);
} pv_threads SEC(".maps");

/* Leaves it in the CPU's `sample` too. */
PV_BPF_INLINE void find_place(struct cpu *cpu, const struct task_struct *task,
                              struct pv_bpf_place *place)
{
    struct pv_bpf_sample *sample = &cpu->sample;
    if (!read_saved_registers(task, &cpu->saved)) {
        *place = (struct pv_bpf_place){.call = -1};
        return;
    }
    sample->is_in_kernel = true;
    describe_syscall(&cpu->saved, sample);
    number_registers(&cpu->saved, sample->registers);
    *place = (struct pv_bpf_place){
        sample->pc,
        sample->registers[PV_REGISTER_SP],
        sample->call,
        {sample->arguments[0], sample->arguments[1], sample->arguments[2]},
    };
}

PV_BPF_INLINE void send_wait(struct pv_bpf_wait *wait, const struct task_struct *task,
                             bool is_urgent)
{
    if (send_last(wait, sizeof(*wait), is_urgent))
        return;
    __u64 waited = wait->until - wait->stay.since;
    __sync_fetch_and_add(&drops.ring_full, waited / 1000 * settings.wait_rate / 1000000 ?: 1);
    __u32 key = BPF_CORE_READ(task, pid);
    struct pv_bpf_thread *thread = bpf_map_lookup_elem(&pv_threads, &key);
    if (thread)
        thread->is_told = false;
}

/* Ends the request, if there is one. Its wait is sent, with or without a sample. */
PV_BPF_INLINE void end_request(struct request *request, bool is_urgent)
{
    if (request->task && request->kind == PV_BPF_WAITER_SAMPLE)
        send_wait(&request->wait, (const void *)request->task, is_urgent);
    request->task = 0;
}

/* The caller has ended any other request, and filled in the rest of this one. */
PV_BPF_INLINE void make_request(void *context, struct request *request,
                                const struct task_struct *task, __u32 kind)
{
    request->task = (__u64)task;
    request->kind = kind;
    if (bpf_perf_event_output(context, &pv_interrupters, BPF_F_CURRENT_CPU, &request->kind,
                              sizeof(request->kind)))
        end_request(request, false);
}

PV_BPF_INLINE bool send_kept_kernel_stack(struct cpu *cpu, struct request *request)
{
    struct pv_bpf_kernel_stack *stack = &request->kernel_stack;
    cpu->sample.has_kernel_stack = settings.kernel;
    if (!settings.kernel)
        return true;
    stack->head = cpu->sample.head;
    stack->head.kind = PV_BPF_KERNEL_STACK;
    __u64 size = request->kernel_size;
    PV_BPF_PIN(size);
    if (size > sizeof(stack->addresses))
        size = 0;
    return pv_probe_send(stack, sizeof(stack->head) + size);
}

/* False if the sample could not be taken. A waker has no frames but its runtime's. */
PV_BPF_INLINE bool sample_as_requested(struct cpu *cpu, struct request *request,
                                       const struct task_struct *task)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    struct pv_bpf_sample *sample = &cpu->sample;
    __u32 pid = id_of(leader);
    struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
    sample->is_kernel_only = !BPF_CORE_READ(task, mm);
    if (!process || !is_same_process(process, leader) ||
        !(sample->is_kernel_only || is_same_image(process)))
        return false;
    sample->head = (struct pv_probe_head){request->kind, .cpu = bpf_get_smp_processor_id(),
                                          .pid = pid, .generation = process->generation};
    sample->tid = id_of(task);
    sample->copy_pid = sample->page_count = 0;
    sample->is_in_kernel = true;
    sample->is_context = sample->is_asleep = sample->has_kernel_stack = false;
    describe_thread(cpu, task, process);
    const struct pv_bpf_place *place = &request->wait.place;
    if (sample->has_registers &&
        (sample->pc != place->pc || cpu->thread.sp != place->sp || sample->call != place->call))
        return false;

    bool is_waiter = request->kind == PV_BPF_WAITER_SAMPLE;
    sample->has_stack = process->probe_count && !sample->is_kernel_only;
    sample->is_unwound = is_waiter && wants_native(process);
    cpu->is_urgent = sample->is_unwound;
    cpu->thread.wants_labels = is_waiter;
    return (!sample->has_stack || send_runtime_stacks(cpu, process)) &&
           (!is_waiter ||
            (send_native_stack(cpu, process) && send_kept_kernel_stack(cpu, request))) &&
           send_closing_record(sample, !is_waiter && cpu->is_urgent);
}

/* On x86-64 its tracepoint is irq_work_entry, and on aarch64 ipi_entry. */
SEC("raw_tp")
int pitviper_interrupt(void *arguments)
{
    (void)arguments;
    struct request *request = this_request();
    if (!request || !request->task)
        return 0;
    struct cpu *cpu = take_cpu();
    if (!cpu) {
        request->wait.is_throttled = true;
        end_request(request, false);
        return 0;
    }
    const struct task_struct *task = (const void *)bpf_get_current_task();
    cpu->sample.time = bpf_ktime_get_ns();
    cpu->is_urgent = false;
    /* The timers go on for a little longer. */
    request->wait.is_throttled = is_over_budget(cpu, BURST / 2) && !request->is_long;
    if (request->task == (__u64)task && !request->wait.is_throttled) {
        request->wait.has_sample = sample_as_requested(cpu, request, task);
        charge_budget(cpu, cpu->sample.time);
    }
    end_request(request, cpu->is_urgent);
    return 0;
}
