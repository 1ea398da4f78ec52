/* The programs at the scheduler's tracepoints. They note when each thread of a profiled process
 * leaves a CPU, is woken and gets a CPU again, and report the waits that have crossed a tick. So
 * their cost follows the rate, and not the number of threads or of context switches. */
#pragma once

#include "source/bpf/self_interrupt.bpf.h"
#include "source/bpf/wakers.bpf.h"
#include "source/ticks.h"

enum {
    /* In task_struct's state. */
    SLEEPS_INTERRUPTIBLY = 0x1,
    IS_STOPPED_OR_TRACED = 0x4 | 0x8,
    IS_WAKING = 0x200,

    KILL_SIGNAL_BIT = 1 << 8,
    PROCESS_SLOTS = 4096,
    LONG_WAIT_TICKS = 8, /* such a wait is sampled even when shorter ones are throttled */
    /* A thread that sleeps on its futex again this soon after a timeout goes on with one wait, as
     * it does every 5 ms for the GIL. A condition variable takes turns with two adjacent ones. */
    RETRY_TIME = 200 * 1000,
    RETRY_DISTANCE = 4,
};

struct pv_bpf_watch watch SEC(".data.watch");

/* By the kernel's own id of a process, modulo their number. */
struct process_slot {
    __u64 unwatched;   /* the id and the epoch in which it was found not to be watched */
    __u64 attached_at; /* when a timer last sampled a thread that held its GIL */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PROCESS_SLOTS);
    __type(key, __u32);
    __type(value, struct process_slot);
} pv_process_slots SEC(".maps");

PV_BPF_INLINE struct process_slot *slot_of(__u32 group)
{
    __u32 index = group % PROCESS_SLOTS;
    return bpf_map_lookup_elem(&pv_process_slots, &index);
}

/* Every wait for a futex that spans this moment is then reported, so that user space knows whether
 * the GIL was wanted at it. */
PV_BPF_INLINE void note_attached_sample(const struct task_struct *task, __u64 time)
{
    struct process_slot *slot = slot_of(BPF_CORE_READ(task, tgid));
    if (slot)
        slot->attached_at = time;
}

PV_BPF_INLINE __u64 tick_from(__u64 time)
{
    struct pv_ticks ticks = {watch.origin, settings.wait_rate};
    return pv_ticks_moment(ticks, pv_ticks_before(ticks, time));
}

PV_BPF_INLINE bool is_long(const struct pv_bpf_stay *stay, __u64 now)
{
    return now - stay->since > LONG_WAIT_TICKS * PV_TICKS_SECOND / settings.wait_rate;
}

/* The task is a tracepoint's argument, which can be read without a helper. */
PV_BPF_INLINE __u8 letter_of(const struct task_struct *task)
{
    const struct task_struct___before_5_14 *old = (const void *)task;
    __u32 state = bpf_core_field_exists(task->__state) ? task->__state : old->state;
    if (!state || state == IS_WAKING)
        return 'R';
    return state & IS_STOPPED_OR_TRACED ? 'T' : state & SLEEPS_INTERRUPTIBLY ? 'S' : 'D';
}

PV_BPF_INLINE __u64 wait_id(const struct pv_bpf_thread *thread, __u32 key)
{
    const int tid_shift = 42;
    return thread->stay.began + ((__u64)key << tid_shift);
}

PV_BPF_INLINE struct pv_probe_head head_of(const struct task_struct *task, __u16 kind)
{
    return (struct pv_probe_head){kind, .cpu = bpf_get_smp_processor_id(),
                                  .pid = id_of(BPF_CORE_READ(task, group_leader))};
}

/* Gives a thread that is met for the first time its entry, in `state` since its process has been
 * watched. False if the process is not. */
PV_BPF_FUNCTION add_thread(__u64 task_address, __u32 state)
{
    const struct task_struct *task = (const void *)task_address;
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = id_of(leader), key = BPF_CORE_READ(task, pid);
    struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
    if (!process && pid)
        report_if_descendant(leader);
    if (!process || !process->watched_since || !is_same_process(process, leader))
        return false;
    if (BPF_CORE_READ(task, flags) & IS_EXITING)
        return true;
    __u64 since = BPF_CORE_READ(task, start_time);
    since = since > process->watched_since ? since : process->watched_since;
    struct pv_bpf_thread thread;
    __builtin_memset(&thread, 0, sizeof(thread));
    thread.stay.since = thread.stay.began = since;
    thread.stay.state = state;
    thread.next_tick = tick_from(since);
    thread.group = BPF_CORE_READ(task, tgid);
    if (bpf_map_update_elem(&pv_threads, &key, &thread, BPF_ANY))
        __sync_fetch_and_add(&drops.unwatched, 1);
    return true;
}

PV_BPF_FUNCTION tell_of_thread(__u64 task_address)
{
    const struct task_struct *task = (const void *)task_address;
    struct pv_bpf_new_thread record = {head_of(task, PV_BPF_NEW_THREAD), BPF_CORE_READ(task, pid),
                                       id_of(task), innermost_id(task)};
    return send_last(&record, sizeof(record), false);
}

/* How a tracepoint has come upon a thread. */
enum meeting {
    LEAVES_CPU,
    IS_WOKEN,
    GETS_CPU,
};

/* NULL if it is not watched, which for most threads is known from one array. */
PV_BPF_INLINE struct pv_bpf_thread *thread_of(const struct task_struct *task, enum meeting meeting)
{
    __u32 key = task->pid, group = task->tgid;
    struct process_slot *slot = group ? slot_of(group) : NULL;
    __u64 unwatched = watch.epoch << 32 | group;
    if (!slot || slot->unwatched == unwatched)
        return NULL;
    struct pv_bpf_thread *thread = bpf_map_lookup_elem(&pv_threads, &key);
    if (!thread || thread->group != group) {
        __u32 state = meeting == IS_WOKEN ? letter_of(task) : meeting == GETS_CPU ? 'R' : 0;
        if (!add_thread(address_of(task), state)) {
            slot->unwatched = unwatched;
            return NULL;
        }
        thread = bpf_map_lookup_elem(&pv_threads, &key);
    }
    if (thread && !thread->is_told)
        thread->is_told = tell_of_thread(address_of(task));
    return thread;
}

PV_BPF_INLINE void leave_cpu(struct pv_bpf_thread *thread, const struct task_struct *task,
                             bool is_preempted, __u64 now)
{
    struct request *request = this_request();
    if (request)
        end_request(request, false);
    if (task->flags & IS_EXITING) {
        bpf_map_delete_elem(&pv_threads, &(__u32){task->pid});
        return;
    }
    if (!thread->futex || now - thread->stay.since > RETRY_TIME) {
        thread->futex = 0;
        thread->stay.began = now;
    }
    if (now > thread->next_tick)
        thread->next_tick = tick_from(now);
    thread->stay.since = now;
    thread->stay.state = is_preempted ? 'R' : letter_of(task);
}

PV_BPF_INLINE void report_wait(void *context, struct pv_bpf_thread *thread,
                               struct task_struct *task, bool has_timed_out, __u64 now)
{
    struct request *request = this_request();
    struct cpu *cpu = take_cpu();
    if (!request || !cpu)
        return;
    end_request(request, false);
    const struct task_struct *untyped = (const void *)address_of(task);
    struct pv_bpf_wait *wait = &request->wait;
    find_place(cpu, untyped, &wait->place);
    bool is_on_futex = wait->place.call == FUTEX_CALL, is_sampled = now > thread->next_tick;
    if (is_on_futex && has_timed_out) {
        thread->futex = wait->place.arguments[0];
        thread->sp = wait->place.sp;
    }
    if (!is_on_futex && !is_sampled)
        return;

    wait->head = head_of(untyped, PV_BPF_WAIT);
    wait->stay = thread->stay;
    wait->until = now;
    wait->id = wait_id(thread, task->pid);
    wait->tid = id_of(untyped);
    wait->inner_tid = innermost_id(untyped);
    wait->has_sample = wait->is_throttled = false;
    wait->is_killed = (task->pending.signal.sig[0] & KILL_SIGNAL_BIT) != 0;
    if (!is_sampled) {
        send_last(wait, sizeof(*wait), false);
        return;
    }
    if (settings.kernel)
        request->kernel_size = bpf_get_task_stack(task, request->kernel_stack.addresses,
                                                  sizeof(request->kernel_stack.addresses), 0);
    request->is_long = is_long(&thread->stay, now);
    make_request(context, request, untyped, PV_BPF_WAITER_SAMPLE);
}

PV_BPF_INLINE void get_cpu(void *context, struct pv_bpf_thread *thread, struct task_struct *task,
                           __u64 now)
{
    struct pv_bpf_stay *stay = &thread->stay;
    const struct process_slot *slot = slot_of(thread->group);
    bool has_slept = stay->woken >= stay->since;
    bool has_timed_out = has_slept && stay->waker == PV_WAKER_TIMER;
    bool may_have_waited_for_gil = has_slept && slot && slot->attached_at > stay->since;
    if (stay->state && (now > thread->next_tick || has_timed_out || may_have_waited_for_gil))
        report_wait(context, thread, task, has_timed_out, now);
    stay->state = 0;
    stay->since = now;
}

SEC("tp_btf/sched_switch")
int pitviper_switch(__u64 *arguments)
{
    if (!watch.origin)
        return 0;
    struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
    __u64 now = 0;
    struct pv_bpf_thread *thread = thread_of(previous, LEAVES_CPU);
    if (thread) {
        now = bpf_ktime_get_ns();
        leave_cpu(thread, previous, (__u8)arguments[0], now);
    }
    thread = thread_of(next, GETS_CPU);
    if (thread)
        get_cpu(arguments, thread, next, now ?: bpf_ktime_get_ns());
    return 0;
}

/* It can be woken just before it leaves its CPU. */
PV_BPF_INLINE bool is_retry(const struct pv_bpf_thread *thread, const struct task_struct *task,
                            __u64 now)
{
    struct cpu *cpu = take_cpu();
    if (!cpu || (!thread->stay.state && now - thread->stay.since > RETRY_TIME))
        return false;
    struct pv_bpf_place place;
    find_place(cpu, task, &place);
    return place.call == FUTEX_CALL && place.sp == thread->sp &&
           place.arguments[0] - thread->futex + RETRY_DISTANCE <= 2UL * RETRY_DISTANCE;
}

PV_BPF_INLINE void report_waking(void *context, __u64 id, bool was_long)
{
    const struct task_struct *current = (const void *)bpf_get_current_task();
    struct request *request = this_request();
    struct cpu *cpu = take_cpu();
    if (!request || !cpu)
        return;
    struct pv_bpf_waking waking = {
        {PV_BPF_WAKING, .cpu = bpf_get_smp_processor_id()},
        id,
        .is_first = request->task != (__u64)current || request->kind != PV_BPF_WAKER_SAMPLE,
    };
    if (!pv_probe_send(&waking, sizeof(waking)) || !waking.is_first)
        return;
    end_request(request, false);
    find_place(cpu, current, &request->wait.place);
    request->is_long = was_long;
    make_request(context, request, current, PV_BPF_WAKER_SAMPLE);
}

SEC("tp_btf/sched_waking")
int pitviper_waking(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct pv_bpf_thread *thread = watch.origin ? thread_of(task, IS_WOKEN) : NULL;
    if (!thread)
        return 0;
    struct pv_bpf_stay *stay = &thread->stay;
    __u64 now = bpf_ktime_get_ns();
    stay->woken = now;
    stay->waker = PV_WAKER_NONE;
    bool is_sampled = stay->state && now > thread->next_tick;
    /* A thread that wakes itself may do so with interrupts on. */
    if (!settings.finds_wakers || !(is_sampled || thread->futex) ||
        task->pid == (int)bpf_get_current_pid_tgid())
        return 0;

    const struct task_struct *untyped = (const void *)address_of(task);
    bool goes_on = thread->futex && is_retry(thread, untyped, now);
    thread->futex = 0;
    if (!goes_on)
        stay->began = stay->since;
    if (!goes_on && !is_sampled)
        return 0;
    identify_waker(arguments, untyped, stay);
    if (stay->waker == PV_WAKER_THREAD)
        report_waking(arguments, wait_id(thread, task->pid), is_long(stay, now));
    return 0;
}
