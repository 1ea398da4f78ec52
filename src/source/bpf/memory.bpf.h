/* The programs for --memory: report page faults, the calls that map and unmap memory, and the hits
 * of watchpoints. source/memory/ makes sense of them. */
#pragma once

#include <asm/unistd.h>
#include <linux/mman.h>

#include "source/bpf/memory_records.h"
#include "source/bpf/sending.bpf.h"

enum {
    RECENT_TOUCHES = 64,
    SMALLEST_BLOCK = 128 << 10, /* to which malloc gives a mapping */
    LARGEST_ARENA = 2 << 20,
    LARGEST_ERRNO = 4095,
    CALLER_SEARCH_LIMIT = 32, /* threads; those that run Python mostly start first */
    /* So many hits on a CPU within so many nanoseconds wake user space, to end a watch. */
    FLOOD_HITS = 256,
    FLOOD_TIME = 4 * 1000 * 1000,
    /* Stacks may take a quarter of a CPU, beyond a burst of some milliseconds. */
    MEMORY_COST_FACTOR = 4,
    MEMORY_BURST = 20 * 1000 * 1000,
};

struct touches {
    struct touch {
        __u64 key, time;
    } recent[RECENT_TOUCHES];
};

PV_BPF_PER_CPU(these_touches, struct touches)

/* It goes with the scratch space for stacks: see take_cpu(). */
struct memory_cpu {
    struct pv_bpf_memory record;
    __u64 paid_until;
    __u64 hits, flood_began;
    __u64 next, end; /* in the kernel's list of the threads */
};

PV_BPF_PER_CPU(this_memory_cpu, struct memory_cpu)

/* NULL unless the current process is being profiled. */
PV_BPF_INLINE struct pv_bpf_process *begin_memory_head(struct pv_probe_head *head)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = id_of(leader);
    struct pv_bpf_process *process = bpf_map_lookup_elem(&pv_processes, &pid);
    if (!process || !is_same_process(process, leader))
        return NULL;
    *head = (struct pv_probe_head){PV_BPF_MEMORY, .cpu = bpf_get_smp_processor_id(), .pid = pid,
                                   .generation = process->generation};
    return process;
}

/* For an event without a stack, which needs no scratch space. NULL if the ring buffer is full. */
PV_BPF_INLINE struct pv_bpf_memory *reserve_event(const struct pv_probe_head *head, __u32 event,
                                                  __u64 address, __u64 size)
{
    struct pv_bpf_memory *record = bpf_ringbuf_reserve(&pv_ring, sizeof(*record), 0);
    if (!record) {
        __sync_fetch_and_add(&drops.memory_events, 1);
        return NULL;
    }
    __builtin_memset(record, 0, sizeof(*record));
    record->head = *head;
    record->head.kind = PV_BPF_MEMORY;
    record->event = event;
    record->time = bpf_ktime_get_ns();
    record->address = address;
    record->size = size;
    return record;
}

PV_BPF_INLINE bool send_event(const struct pv_probe_head *head, __u32 event, __u64 address,
                              __u64 size)
{
    struct pv_bpf_memory *record = reserve_event(head, event, address, size);
    if (!record)
        return false;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return true;
}

/* For the timers' program. */
PV_BPF_INLINE void report_copying(const struct pv_probe_head *head,
                                  const struct bpf_perf_event_data *event)
{
    if (settings.follows_memory && interrupted_copy(event))
        send_event(head, PV_BPF_COPYING, 0, 0);
}

SEC("perf_event")
int pitviper_fault(struct bpf_perf_event_data *event)
{
    struct pv_probe_head head;
    struct touches *touches = these_touches();
    if (!touches || !begin_memory_head(&head))
        return 0;
    __u64 address = event->addr, span = address / PV_BPF_TOUCH_SPAN, now = bpf_ktime_get_ns();
    __u64 key = span << 22 | head.pid, index = (span + head.pid) % RECENT_TOUCHES;
    PV_BPF_PIN(index);
    if (index >= RECENT_TOUCHES)
        return 0;
    struct touch *touch = &touches->recent[index];
    if ((touch->key != key || now - touch->time >= PV_BPF_TOUCH_GAP) &&
        send_event(&head, PV_BPF_TOUCHED, address, 1))
        *touch = (struct touch){key, now};
    return 0;
}

/* Sends the thread's stack for the record, unless stacks have lately cost too much. */
PV_BPF_INLINE void add_stack(struct cpu *cpu, struct memory_cpu *own,
                             const struct task_struct *task, const struct pv_bpf_process *process)
{
    struct pv_bpf_sample *sample = &cpu->sample;
    struct pv_bpf_memory *record = &own->record;
    sample->head = record->head;
    sample->copy_pid = 0;
    sample->is_kernel_only = sample->is_in_kernel = false;
    sample->tid = id_of(task);
    describe_thread(cpu, task, process);
    record->has_stack = process->probe_count && own->paid_until < record->time + MEMORY_BURST &&
                        send_runtime_stacks(cpu, process);
    record->head.runtime = sample->head.runtime;
    record->tid = sample->tid;
    record->inner_tid = sample->inner_tid;
    __builtin_memcpy(record->name, sample->name, sizeof(record->name));
}

PV_BPF_INLINE void pay_and_send(struct memory_cpu *own, bool is_urgent)
{
    struct pv_bpf_memory *record = &own->record;
    __u64 start = record->time;
    record->cost = bpf_ktime_get_ns() - start;
    own->paid_until =
        (own->paid_until > start ? own->paid_until : start) + record->cost * MEMORY_COST_FACTOR;
    if (bpf_ringbuf_output(&pv_ring, record, sizeof(*record),
                           is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&drops.memory_events, 1);
    record->time = start + record->cost;
}

/* Words past the end of the page count as 0. */
PV_BPF_INLINE void read_words(struct pv_bpf_memory *record)
{
    const __u64 flags = 3;
    __u64 address = record->address, *words = record->words, before = 0;
    pv_probe_read(words, 2 * sizeof(*words), address);
    if ((address + 2 * sizeof(*words)) % PV_BPF_PAGE_SIZE)
        pv_probe_read(words + 2, 2 * sizeof(*words), address + 2 * sizeof(*words));
    /* A read of nothing is slow, so only what may be two pointers is followed. */
    if (words[0] >> 16 && words[1] >> 16 && !((words[0] | words[1]) >> 56))
        pv_probe_read(&before, sizeof(before), words[1] & ~flags);
    record->is_link = (before & ~flags) == address;
}

/* A native worker's caller mostly works beside it. If it sleeps, only the first thread is tried.
 * Leaves that thread's node in the record's `size`, or 0, and returns whether there are more. */
PV_BPF_FUNCTION find_next_caller(void)
{
    struct memory_cpu *own = this_memory_cpu();
    if (!own || !own->next || own->next == own->end)
        return false;
    const struct task_struct *task = task_of_thread_node(own->next);
    own->next = (__u64)BPF_CORE_READ(task, thread_node.next);
    bool may_call = task != (const void *)bpf_get_current_task() &&
                    (!current_sleep(task) || task == BPF_CORE_READ(task, group_leader));
    own->record.size = may_call ? (__u64)task : 0;
    return true;
}

PV_BPF_INLINE void send_callers(struct cpu *cpu, struct memory_cpu *own,
                                const struct task_struct *worker,
                                const struct pv_bpf_process *process)
{
    const struct signal_struct *shared = BPF_CORE_READ(worker, signal);
    own->end = (__u64)shared + bpf_core_field_offset(shared->thread_head);
    own->next = (__u64)BPF_CORE_READ(shared, thread_head.next);
    own->record.event = PV_BPF_CALLER;
    for (int i = 0; i < CALLER_SEARCH_LIMIT && find_next_caller(); i++) {
        const struct task_struct *task = (const void *)own->record.size;
        own->record.size = 0;
        if (!task)
            continue;
        add_stack(cpu, own, task, process);
        own->record.has_stack &= cpu->stack.count != 0;
        pay_and_send(own, false);
    }
}

SEC("perf_event")
int pitviper_watch(struct bpf_perf_event_data *event)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    struct memory_cpu *own = this_memory_cpu();
    struct cpu *cpu = take_cpu();
    if (!own || !cpu)
        return 0;
    struct pv_bpf_memory *record = &own->record;
    __builtin_memset(record, 0, sizeof(*record));
    record->time = bpf_ktime_get_ns();
    const struct pv_bpf_process *process = begin_memory_head(&record->head);
    if (!process)
        return 0;
    record->event = PV_BPF_HIT;
    record->address = event->addr;
    read_words(record);
    add_stack(cpu, own, task, process);

    bool is_flood = false;
    if (++own->hits % FLOOD_HITS == 0) {
        is_flood = record->time - own->flood_began < FLOOD_TIME;
        own->flood_began = record->time;
    }
    pay_and_send(own, is_flood);
    if (record->has_stack && is_outside(&cpu->stack) && record->tid != record->head.pid)
        send_callers(cpu, own, task, process);
    return 0;
}

/* Allocators reserve their pools without committing them, or map them at a power of two. Taking a
 * block for a pool does no harm: watchpoints then find its owner. */
PV_BPF_INLINE bool is_block(__u64 size, __u64 protection, __u64 flags)
{
    if (!(flags & MAP_ANONYMOUS) || !(protection & PROT_WRITE) ||
        flags & (MAP_FIXED | MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN))
        return false;
    return flags & MAP_SHARED ||
           (size >= SMALLEST_BLOCK && (size > LARGEST_ARENA || size & (size - 1)));
}

PV_BPF_INLINE void describe_block(struct pv_bpf_memory *record, __u32 event, __u64 address,
                                  const __u64 *arguments)
{
    record->event = event;
    record->time = bpf_ktime_get_ns();
    record->address = address;
    record->size = event == PV_BPF_MAPPED ? arguments[1] : arguments[2];
    record->is_shared = event == PV_BPF_MAPPED && arguments[3] & MAP_SHARED;
    record->is_populated = event == PV_BPF_MAPPED && arguments[3] & (MAP_POPULATE | MAP_LOCKED);
    record->old.address = arguments[0];
    record->old.size = arguments[1];
}

/* Interrupts are on, so it borrows the scratch space. If that is in use, the block has no stack. */
PV_BPF_INLINE void send_block(const struct pv_probe_head *head,
                              const struct pv_bpf_process *process, __u32 event, __u64 address,
                              const __u64 *arguments)
{
    struct memory_cpu *own = this_memory_cpu();
    struct cpu *cpu = this_cpu();
    if (!own || !cpu)
        return;
    __sync_fetch_and_add(&cpu->borrowers, 1);
    if (*(volatile __u64 *)&cpu->borrowers == 1) {
        own->record.head = *head;
        describe_block(&own->record, event, address, arguments);
        add_stack(cpu, own, (const void *)bpf_get_current_task(), process);
        pay_and_send(own, false);
    } else {
        struct pv_bpf_memory *record = reserve_event(head, event, 0, 0);
        if (record) {
            describe_block(record, event, address, arguments);
            bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
        }
    }
    __sync_fetch_and_add(&cpu->borrowers, -1);
}

SEC("raw_tp/sys_exit")
int pitviper_syscall(struct bpf_raw_tracepoint_args *context)
{
    const struct pt_regs *saved = (const void *)context->args[0];
    __u64 result = context->args[1], arguments[4];
    __s64 call = read_call_number(saved);
    if ((call != __NR_mmap && call != __NR_munmap && call != __NR_mremap && call != __NR_brk &&
         call != __NR_madvise) ||
        result >= (__u64)-LARGEST_ERRNO)
        return 0;
    struct pv_probe_head head;
    const struct pv_bpf_process *process = begin_memory_head(&head);
    if (!process)
        return 0;
    read_call_arguments(saved, arguments);

    if (call == __NR_mremap ||
        (call == __NR_mmap && is_block(arguments[1], arguments[2], arguments[3])))
        send_block(&head, process, call == __NR_mmap ? PV_BPF_MAPPED : PV_BPF_REMAPPED, result,
                   arguments);
    else if (call == __NR_mmap || call == __NR_munmap)
        send_event(&head, PV_BPF_UNMAPPED, call == __NR_mmap ? result : arguments[0], arguments[1]);
    else if (call == __NR_brk)
        send_event(&head, PV_BPF_NEW_BREAK, result, 0);
    else if (arguments[2] == MADV_DONTNEED || arguments[2] == MADV_REMOVE)
        send_event(&head, PV_BPF_DISCARDED, arguments[0], arguments[1]);
    return 0;
}
