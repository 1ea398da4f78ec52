/* Finds out where the other threads are, when the timer has interrupted a native worker.
 *
 * They share its memory, so their Python frames can be read at that same moment, and so can a
 * sleeper's native stack. A sleeper is sent once for each sleep. A running thread's registers are
 * out of reach, so its own samples are to show what its place calls: see engine/looks.h. */
#pragma once

#include "engine/bpf/pages.bpf.h"
#include "engine/bpf/registers.bpf.h"
#include "engine/looks.h"

enum {
    ACQUAINTANCE_LIMIT = 8192,
    PLACE_LIMIT = 8192,
    THREADS_A_BATCH = 32,
    THREAD_BATCHES = 32,
    ALERT_TIME = 1000 * 1000 * 1000, /* after a worker's sample, in which looks are taken */
    SLEEPER_LOOK_SIZE = 2048,        /* the library that it waits in is a few small frames away */
};

struct acquaintance {
    __u64 samples;
    __u64 sent_sleep; /* 1 + the number of the sleep in which it was last sent, or 0 */
    __u64 outside_since, excused_until;
    __u64 tid;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, ACQUAINTANCE_LIMIT);
    __type(key, __u64);
    __type(value, struct acquaintance);
} pv_acquainted SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PLACE_LIMIT);
    __type(key, __u64);
    __type(value, __u64);
} pv_visits SEC(".maps");

struct muster {
    struct pv_bpf_roll roll;
    __u64 next, end; /* in the kernel's list of the threads */
    __u64 due[PV_PEER_READ_LIMIT], due_count;
    __u32 pid_namespace;
};

PV_BPF_PER_CPU(this_muster, struct muster)

PV_BPF_INLINE struct acquaintance *acquaintance_of(const struct task_struct *task, __u32 generation)
{
    __u64 key = (__u64)generation << 32 | (__u32)BPF_CORE_READ(task, pid);
    struct acquaintance *known = bpf_map_lookup_elem(&pv_acquainted, &key);
    if (known)
        return known;
    bpf_map_update_elem(&pv_acquainted, &key, &(struct acquaintance){0}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&pv_acquainted, &key);
}

PV_BPF_INLINE bool is_outside(const struct pv_probe_stack *stack)
{
    return stack->outcome == PV_PROBE_WHOLE && stack->count == 0;
}

/* As pv_capture_may_be_work() says. */
PV_BPF_INLINE bool is_work(const struct pv_bpf_sample *sample, const struct pv_probe_stack *stack)
{
    return sample->has_stack && stack && is_outside(stack) && sample->tid != sample->head.pid;
}

PV_BPF_INLINE void note_attach_state(struct acquaintance *known, const struct pv_probe_stack *stack,
                                     __u64 now)
{
    known->outside_since = is_outside(stack) ? known->outside_since ?: now : 0;
    known->excused_until = is_outside(stack) ? pv_look_excuse(known->outside_since, now) : 0;
}

PV_BPF_INLINE __u64 visit_place(const struct pv_probe_stack *stack)
{
    __u64 key = stack->frames[0].code + (__u32)stack->frames[0].position;
    __u64 *visits = bpf_map_lookup_elem(&pv_visits, &key);
    if (visits)
        return ++*visits;
    bpf_map_update_elem(&pv_visits, &key, &(__u64){1}, BPF_ANY);
    return 1;
}

enum look {
    LOOK_NOT_DUE,
    LOOK_DUE,
    LOOK_URGENT, /* at libraries that user space may have yet to open */
};

/* For the interrupted thread. None is due unless its process's workers have lately run. */
PV_BPF_INLINE enum look consider_look(const struct task_struct *task,
                                      struct pv_bpf_process *process,
                                      const struct pv_bpf_sample *sample,
                                      const struct pv_probe_stack *stack)
{
    if (is_work(sample, stack))
        process->worked_at = sample->time;
    if (sample->time > process->worked_at + ALERT_TIME)
        return LOOK_NOT_DUE;
    struct acquaintance *known = acquaintance_of(task, sample->head.generation);
    if (!known)
        return LOOK_NOT_DUE;
    note_attach_state(known, stack, sample->time);
    known->sent_sleep = 0;
    __u64 count = ++known->samples;
    if (!is_outside(stack)) {
        if (!stack->count || (stack->is_attached && count % PV_ATTACHED_LOOK_SPACING))
            return LOOK_NOT_DUE;
        count = visit_place(stack);
    }
    if (!pv_look_is_due(count))
        return LOOK_NOT_DUE;
    return count <= 2 && !stack->is_attached ? LOOK_URGENT : LOOK_DUE;
}

/* Returns whether there are more. */
PV_BPF_FUNCTION enrol_next_thread(void)
{
    struct muster *muster = this_muster();
    if (!muster || !muster->next || muster->next == muster->end)
        return false;
    const struct task_struct *task = task_of_thread_node(muster->next);
    muster->next = (__u64)BPF_CORE_READ(task, thread_node.next);
    struct acquaintance *known = acquaintance_of(task, muster->roll.head.generation);
    if (known && muster->roll.time <= known->excused_until)
        return true;
    __u64 count = muster->roll.count, due_count = muster->due_count;
    if (!known || count >= PV_BPF_ROLL_LIMIT) {
        muster->roll.is_complete = false;
        return false;
    }
    if (!known->tid)
        known->tid = id_in_namespace((__u64)task, muster->pid_namespace);
    muster->roll.peers[count] = known->tid;
    muster->roll.count = count + 1;
    if (known->sent_sleep && known->sent_sleep == current_sleep(task))
        return true;
    if (due_count >= PV_PEER_READ_LIMIT) {
        muster->roll.is_complete = false;
        return false;
    }
    muster->due[due_count] = (__u64)task;
    muster->due_count = due_count + 1;
    return true;
}

PV_BPF_FUNCTION enrol_batch(void)
{
    for (int i = 0; i < THREADS_A_BATCH; i++)
        if (!enrol_next_thread())
            return false;
    return true;
}

/* Lists the worker's peers in the roll, and in `due` those that user space has to hear of. */
PV_BPF_INLINE void begin_muster(struct muster *muster, const struct task_struct *worker,
                                const struct pv_bpf_sample *sample, __u32 pid_namespace)
{
    const struct signal_struct *shared = BPF_CORE_READ(worker, signal);
    muster->roll.head = sample->head;
    muster->roll.head.kind = PV_BPF_ROLL;
    muster->roll.time = sample->time;
    muster->roll.worker = sample->tid;
    muster->roll.count = muster->due_count = 0;
    muster->roll.is_complete = true;
    muster->pid_namespace = pid_namespace;
    muster->end = (__u64)shared + bpf_core_field_offset(shared->thread_head);
    muster->next = (__u64)BPF_CORE_READ(shared, thread_head.next);
    for (int i = 0; i < THREAD_BATCHES; i++)
        if (!enrol_batch())
            break;
    muster->roll.is_complete &= muster->next == muster->end;
}

/* For a peer that has been probed, and was in `sleep` before that: sends the pages of a sleeper's
 * stack, and fills in its sample. False if the ring buffer is full. */
PV_BPF_INLINE bool complete_aside(const struct task_struct *peer, __u64 sleep,
                                  const struct pv_probe_thread *thread, bool wants_whole_stack,
                                  struct pv_bpf_sample *sample)
{
    __u64 end = thread->stack_end;
    if (!wants_whole_stack && end - thread->sp > SLEEPER_LOOK_SIZE)
        end = thread->sp + SLEEPER_LOOK_SIZE;
    int count = sleep && sample->has_registers ? send_pages(&sample->head, thread->sp, end) : 0;
    sample->page_count = count;
    sample->is_aside = true;
    sample->is_asleep = sleep && sleep == current_sleep(peer);
    sample->has_look = sample->has_registers &= sample->is_asleep;
    sample->has_kernel_stack = false;
    return count >= 0;
}

/* `sleep` is that in which the peer was both before and after it was read, or 0. */
PV_BPF_INLINE void note_sent(const struct muster *muster, const struct task_struct *peer,
                             const struct pv_probe_stack *stack, __u64 sleep)
{
    struct acquaintance *known = acquaintance_of(peer, muster->roll.head.generation);
    if (!known || !stack)
        return;
    note_attach_state(known, stack, muster->roll.time);
    known->sent_sleep = stack->outcome <= PV_PROBE_TRUNCATED ? sleep : 0;
}

PV_BPF_INLINE void send_roll(struct muster *muster)
{
    __u64 size = __builtin_offsetof(struct pv_bpf_roll, peers) +
                 muster->roll.count * sizeof(*muster->roll.peers);
    PV_BPF_PIN(size);
    if (size <= sizeof(muster->roll))
        pv_probe_send(&muster->roll, size);
}
