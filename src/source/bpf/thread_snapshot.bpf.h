/* Takes a thread snapshot in the kernel: when the timer has interrupted a native worker, finds out
 * where the process's other threads are, so that the work can be charged to one of them.
 *
 * They share its memory, so their Python frames can be read at that same moment, and so can a
 * sleeper's native stack. A sleeper is sent once for each sleep. A running thread's registers are
 * out of reach, so its own samples are unwound now and then: see source/unwind_schedule.h. */
#pragma once

#include "source/bpf/pages.bpf.h"
#include "source/bpf/registers.bpf.h"
#include "source/unwind_schedule.h"

enum {
    THREAD_INFO_LIMIT = 8192,
    SITE_LIMIT = 8192,
    THREADS_A_BATCH = 32,
    THREAD_BATCHES = 32,
    ALERT_TIME = 1000 * 1000 * 1000, /* after a worker's sample, in which stacks are unwound */
    SLEEPER_COPY_SIZE = 2048,        /* the library that it waits in is a few small frames away */
};

struct thread_info {
    __u64 samples;
    __u64 sent_sleep; /* 1 + the number of the sleep in which it was last sent, or 0 */
    __u64 outside_since, skipped_until;
    __u64 tid;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, THREAD_INFO_LIMIT);
    __type(key, __u64);
    __type(value, struct thread_info);
} pv_thread_infos SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SITE_LIMIT);
    __type(key, __u64);
    __type(value, __u64);
} pv_visits SEC(".maps");

struct snapshot {
    struct pv_bpf_thread_snapshot record;
    __u64 next, end; /* in the kernel's list of the threads */
    __u64 due[PV_PEER_READ_LIMIT], due_count;
    __u32 pid_namespace;
};

PV_BPF_PER_CPU(this_snapshot, struct snapshot)

PV_BPF_INLINE struct thread_info *thread_info_of(const struct task_struct *task, __u32 generation)
{
    __u64 key = (__u64)generation << 32 | (__u32)BPF_CORE_READ(task, pid);
    struct thread_info *known = bpf_map_lookup_elem(&pv_thread_infos, &key);
    if (known)
        return known;
    bpf_map_update_elem(&pv_thread_infos, &key, &(struct thread_info){0}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&pv_thread_infos, &key);
}

PV_BPF_INLINE bool is_outside(const struct pv_probe_stack *stack)
{
    return stack->outcome == PV_PROBE_WHOLE && stack->count == 0;
}

/* As pv_capture_may_be_work() says. */
PV_BPF_INLINE bool is_work(const struct pv_bpf_sample *sample, const struct pv_probe_stack *stack)
{
    return sample->has_stack && is_outside(stack) && sample->tid != sample->head.pid;
}

PV_BPF_INLINE void note_attach_state(struct thread_info *known, const struct pv_probe_stack *stack,
                                     __u64 now)
{
    known->outside_since = is_outside(stack) ? known->outside_since ?: now : 0;
    known->skipped_until =
        is_outside(stack) ? pv_snapshot_skip_until(known->outside_since, now) : 0;
}

/* Counts a visit to a site, or to the place of a wait. */
PV_BPF_INLINE __u64 visit(__u64 key)
{
    __u64 *visits = bpf_map_lookup_elem(&pv_visits, &key);
    if (visits)
        return ++*visits;
    bpf_map_update_elem(&pv_visits, &key, &(__u64){1}, BPF_ANY);
    return 1;
}

enum unwinding {
    UNWIND_NOT_DUE,
    UNWIND_DUE,
    UNWIND_URGENT, /* at libraries that user space may have yet to open */
};

/* For the interrupted thread. None is due unless its process's workers have lately run. */
PV_BPF_OWN_FRAME enum unwinding consider_unwinding(const struct task_struct *task,
                                                   struct pv_bpf_process *process,
                                                   const struct pv_bpf_sample *sample,
                                                   const struct pv_probe_stack *stack)
{
    if (is_work(sample, stack))
        process->worked_at = sample->time;
    if (sample->time > process->worked_at + ALERT_TIME)
        return UNWIND_NOT_DUE;
    struct thread_info *known = thread_info_of(task, sample->head.generation);
    if (!known)
        return UNWIND_NOT_DUE;
    note_attach_state(known, stack, sample->time);
    known->sent_sleep = 0;
    __u64 count = ++known->samples;
    if (!is_outside(stack)) {
        if (!stack->count || (stack->is_attached && count % PV_ATTACHED_UNWIND_SPACING))
            return UNWIND_NOT_DUE;
        count = visit(stack->site);
    }
    if (!pv_unwind_is_due(count))
        return UNWIND_NOT_DUE;
    return count <= 2 && !stack->is_attached ? UNWIND_URGENT : UNWIND_DUE;
}

/* Returns whether there are more. */
PV_BPF_FUNCTION add_next_thread(void)
{
    struct snapshot *snapshot = this_snapshot();
    if (!snapshot || !snapshot->next || snapshot->next == snapshot->end)
        return false;
    const struct task_struct *task = task_of_thread_node(snapshot->next);
    snapshot->next = (__u64)BPF_CORE_READ(task, thread_node.next);
    struct thread_info *known = thread_info_of(task, snapshot->record.head.generation);
    if (known && snapshot->record.time <= known->skipped_until)
        return true;
    __u64 count = snapshot->record.count, due_count = snapshot->due_count;
    if (!known || count >= PV_BPF_SNAPSHOT_LIMIT) {
        snapshot->record.is_complete = false;
        return false;
    }
    if (!known->tid)
        known->tid = id_in_namespace((__u64)task, snapshot->pid_namespace);
    snapshot->record.peers[count] = known->tid;
    snapshot->record.count = count + 1;
    if (known->sent_sleep && known->sent_sleep == current_sleep(task))
        return true;
    if (due_count >= PV_PEER_READ_LIMIT) {
        snapshot->record.is_complete = false;
        return false;
    }
    snapshot->due[due_count] = (__u64)task;
    snapshot->due_count = due_count + 1;
    return true;
}

PV_BPF_FUNCTION add_batch(void)
{
    for (int i = 0; i < THREADS_A_BATCH; i++)
        if (!add_next_thread())
            return false;
    return true;
}

/* Lists the worker's peers in the record, and in `due` those that user space has to hear of. */
PV_BPF_OWN_FRAME void begin_snapshot(struct snapshot *snapshot, const struct task_struct *worker,
                                     const struct pv_bpf_sample *sample, __u32 pid_namespace)
{
    const struct signal_struct *shared = BPF_CORE_READ(worker, signal);
    snapshot->record.head = sample->head;
    snapshot->record.head.kind = PV_BPF_THREAD_SNAPSHOT;
    snapshot->record.time = sample->time;
    snapshot->record.worker = sample->tid;
    snapshot->record.count = snapshot->due_count = 0;
    snapshot->record.is_complete = true;
    snapshot->pid_namespace = pid_namespace;
    snapshot->end = (__u64)shared + bpf_core_field_offset(shared->thread_head);
    snapshot->next = (__u64)BPF_CORE_READ(shared, thread_head.next);
    for (int i = 0; i < THREAD_BATCHES; i++)
        if (!add_batch())
            break;
    snapshot->record.is_complete &= snapshot->next == snapshot->end;
}

PV_BPF_INLINE bool is_familiar_wait(const struct pv_bpf_sample *sample, __u64 sp)
{
    __u64 place =
        pv_wait_place(sample->head.generation, sample->call, sample->arguments[0], sample->pc, sp);
    return place && !pv_unwind_is_due(visit(place));
}

/* For a peer that has been probed, and was in `sleep` before that: sends the pages of a sleeper's
 * stack if they are due, and fills in its sample. False if the ring buffer is full. */
PV_BPF_INLINE bool complete_context(const struct task_struct *peer, __u64 sleep,
                                    const struct pv_probe_thread *thread, bool wants_whole_stack,
                                    struct pv_bpf_sample *sample)
{
    __u64 end = thread->stack_end;
    if (!wants_whole_stack && end - thread->sp > SLEEPER_COPY_SIZE)
        end = thread->sp + SLEEPER_COPY_SIZE;
    bool is_due = sleep && sample->has_registers &&
                  (wants_whole_stack || !is_familiar_wait(sample, thread->sp));
    int count = is_due ? send_pages(&sample->head, thread->sp, end) : 0;
    sample->page_count = count;
    sample->is_context = true;
    sample->is_asleep = sleep && sleep == current_sleep(peer);
    sample->has_registers &= sample->is_asleep;
    sample->is_unwound = is_due && sample->is_asleep;
    sample->has_kernel_stack = false;
    return count >= 0;
}

/* `sleep` is that in which the peer was both before and after it was read, or 0. */
PV_BPF_OWN_FRAME void note_sent(const struct snapshot *snapshot, const struct task_struct *peer,
                                const struct pv_probe_stack *stack, __u64 sleep)
{
    struct thread_info *known = thread_info_of(peer, snapshot->record.head.generation);
    if (!known)
        return;
    note_attach_state(known, stack, snapshot->record.time);
    known->sent_sleep = stack->outcome <= PV_PROBE_TRUNCATED ? sleep : 0;
}

PV_BPF_INLINE void send_snapshot(struct snapshot *snapshot)
{
    __u64 size = __builtin_offsetof(struct pv_bpf_thread_snapshot, peers) +
                 snapshot->record.count * sizeof(*snapshot->record.peers);
    PV_BPF_PIN(size);
    if (size <= sizeof(snapshot->record))
        pv_probe_send(&snapshot->record, size);
}
