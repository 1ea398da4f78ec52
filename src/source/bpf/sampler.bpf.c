/* SPDX-License-Identifier: MIT OR GPL-2.0-only */

/* The program that the timers run: samples the interrupted thread if its process is profiled. Of
 * any other process it reads nothing but ids, unless it is set to sample everyone. A second program
 * runs at each exec, and tells of those that concern a profiled process. Those of scheduler.bpf.h
 * sample the threads that are not on a CPU. */

#include "source/bpf/memory.bpf.h"
#include "source/bpf/scheduler.bpf.h"

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* PF_FORKNOEXEC, as /proc/PID/stat shows it */
};

/* If a thread has had the CPU ever since this timer last fired, then each period in between is a
 * sample that the kernel throttled, or skipped as the timer was late. */
PV_BPF_INLINE void count_skipped(struct cpu *cpu, const struct task_struct *task, __u64 period)
{
    struct firing *last = period == settings.periods[0] ? &cpu->firings[0] : &cpu->firings[1];
    struct firing now = {cpu->sample.time, BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw),
                         cpu->sample.tid};
    __u64 gap = now.time - last->time;
    if (now.tid == last->tid && now.switches == last->switches && gap >= 2 * period)
        __sync_fetch_and_add(&drops.throttled, gap / period - 1);
    *last = now;
}

PV_BPF_INLINE void sample_thread(struct cpu *cpu, struct bpf_perf_event_data *event,
                                 const struct task_struct *task, struct pv_bpf_process *process)
{
    __u64 start = cpu->sample.time;
    if (is_over_budget(cpu, BURST)) {
        __sync_fetch_and_add(&drops.throttled, 1);
        return;
    }
    cpu->sample.is_in_kernel = interrupted_kernel(event);
    describe_thread(cpu, task, process);
    cpu->thread.wants_labels = true;
    if (!send_sample(cpu, event, task, process))
        __sync_fetch_and_add(&drops.ring_full, 1);
    else if (may_take_snapshot(&cpu->sample) && is_work(&cpu->sample, &cpu->stack))
        take_snapshot(cpu, task, process);
    else if (settings.finds_wakers && cpu->sample.has_stack && cpu->stack.is_attached)
        note_attached_sample(task, start);
    charge_budget(cpu, start);
}

/* Until it is found, the child of a fork is read by what is known of its parent. */
PV_BPF_INLINE struct pv_bpf_process *forking_parent(struct cpu *cpu, const struct task_struct *task)
{
    const struct task_struct *parent = BPF_CORE_READ(task, real_parent, group_leader);
    __u32 pid = id_of(parent);
    struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
    if (!process || !(BPF_CORE_READ(task, flags) & FORKED_WITHOUT_EXEC) ||
        !is_same_process(process, parent))
        return NULL;
    cpu->sample.head.pid = pid;
    cpu->sample.copy_pid = id_of(task);
    return process;
}

PV_BPF_INLINE void send_early_sample(struct cpu *cpu, const struct task_struct *task,
                                     __u32 generation)
{
    struct pv_bpf_early_sample *sample = &cpu->early_sample;
    sample->head.kind = PV_BPF_EARLY_SAMPLE;
    sample->head.pid = id_of(BPF_CORE_READ(task, group_leader));
    sample->head.generation = generation;
    sample->time = bpf_ktime_get_ns();
    sample->tid = id_of(task);
    sample->inner_tid = innermost_id(task);
    bpf_get_current_comm(sample->name, sizeof(sample->name));
    if (sample->tid && !send_at_once(sample, sizeof(*sample)))
        __sync_fetch_and_add(&drops.ring_full, 1);
}

/* These two start the sample, and give the process by which to take it; or NULL. */
PV_BPF_INLINE struct pv_bpf_process *
choose_profiled(struct cpu *cpu, const struct task_struct *task, struct pv_bpf_process *process)
{
    if (!process) {
        send_early_sample(cpu, task, 0);
        return NULL;
    }
    cpu->sample.head.generation = process->generation;
    cpu->sample.is_kernel_only = !BPF_CORE_READ(task, mm);
    if (cpu->sample.is_kernel_only)
        return process;
    bool is_same = is_same_image(process);
    if (is_same && (process->probe_count || wants_native(process)))
        return process;
    if (!is_same || process->is_young)
        send_early_sample(cpu, task, cpu->sample.copy_pid ? 0 : process->generation);
    return NULL;
}

PV_BPF_INLINE struct pv_bpf_process *choose_anyone(struct cpu *cpu, const struct task_struct *task,
                                                   struct pv_bpf_process *process)
{
    __u64 stack_start = stack_start_of(task);
    cpu->sample.stack_start = cpu->unknown.stack_start = stack_start;
    cpu->sample.is_kernel_only = !stack_start;
    if (!process || (stack_start && (stack_start != process->stack_start ||
                                     (process->at_random_address && !is_same_image(process)))))
        return &cpu->unknown;
    if (process->policy.ignored_until)
        return bpf_ktime_get_ns() < process->policy.ignored_until ? NULL : &cpu->unknown;
    cpu->sample.head.generation = process->generation;
    return process;
}

SEC("perf_event")
int pitviper_sample(struct bpf_perf_event_data *event)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = id_of(leader);
    struct pv_bpf_process *known = bpf_map_lookup_elem(&pv_processes, &pid);
    struct cpu *cpu = take_cpu();
    if (!cpu)
        __sync_fetch_and_add(&drops.throttled, 1);
    if (!pid || !cpu)
        return 0;
    if (known && !is_same_process(known, leader))
        known = NULL;
    if (!known && !settings.everyone && !report_if_descendant(leader))
        return 0;
    cpu->sample.head =
        (struct pv_probe_head){PV_BPF_SAMPLE, .cpu = bpf_get_smp_processor_id(), .pid = pid};
    cpu->sample.copy_pid = 0;
    if (!known && settings.subprocesses)
        known = forking_parent(cpu, leader);
    struct pv_bpf_process *process =
        settings.everyone ? choose_anyone(cpu, task, known) : choose_profiled(cpu, task, known);
    if (!process)
        return 0;
    cpu->sample.time = bpf_ktime_get_ns();
    cpu->sample.tid = task == leader ? pid : id_of(task);
    /* An exiting thread gives up its id for its last microseconds. */
    if (!cpu->sample.tid)
        return 0;
    count_skipped(cpu, task, event->sample_period);
    report_copying(&cpu->sample.head, event);
    sample_thread(cpu, event, task, process);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int pitviper_exec(void *arguments)
{
    (void)arguments;
    const struct task_struct *task = (const void *)bpf_get_current_task();
    __u32 pid = id_of(task);
    struct pv_probe_head head = {PV_BPF_NEW_IMAGE, .pid = pid};
    if (bpf_map_lookup_elem(&pv_processes, &pid))
        send_at_once(&head, sizeof(head));
    else if (pid)
        report_if_descendant(task);
    return 0;
}
