#include "source/bpf/receiver.h"

#include "source/bpf/waits.h"
#include "target/memory/memory.h"

enum {
    CPU_LIMIT = 1 << 16,
    HELD_LIMIT = 8192,          /* a tenth of a second of 64 CPUs at 1 kHz */
    WAITING_PARENT_LIMIT = 256, /* more are found by the scope's own search */
};

struct pv_sample_parts *pv_bpf_receiver_parts(struct pv_bpf_receiver *receiver, uint32_t cpu)
{
    while (receiver->parts.count <= cpu)
        PV_PUSH(&receiver->parts, (struct pv_sample_parts){0});
    return &receiver->parts.items[cpu];
}

/* A read from here brings the page in, if there is one, so the next sample will have it. */
static bool is_mapped(const struct pv_target *target, pv_address address)
{
    uint8_t byte;
    return PV_MEMORY_GET(target->process, address, &byte);
}

static enum pv_loss loss_of(const struct pv_target *target, const struct pv_probe_stack *seen)
{
    switch (seen->outcome) {
    case PV_PROBE_WHOLE:
    case PV_PROBE_NO_RUNTIME:
        return PV_LOSS_NONE;
    case PV_PROBE_TRUNCATED:
        return PV_LOSS_TRUNCATED;
    case PV_PROBE_FAULT:
        return is_mapped(target, seen->fault) ? PV_LOSS_NOT_RESIDENT : PV_LOSS_UNREADABLE;
    default:
        return PV_LOSS_UNREADABLE;
    }
}

/* NULL if the record is not of the runtimes that the target has now. */
static struct pv_runtime *runtime_of(const struct pv_bpf_target *entry,
                                     const struct pv_probe_head *head)
{
    const struct pv_target *target = entry->target;
    if (head->generation != entry->told.generation || entry->lost_count != target->lost_runtimes ||
        head->runtime >= target->runtimes.count)
        return NULL;
    struct pv_runtime *runtime = target->runtimes.items[head->runtime];
    return runtime->kind->prober ? runtime : NULL;
}

/* Only timers' samples and waits have them. */
static void add_labels(struct pv_bpf_receiver *receiver, const struct pv_probed_stack *seen,
                       struct pv_capture *capture)
{
    const struct pv_runtime_labeller *labeller = capture->stack->thread->runtime->kind->labeller;
    if (!labeller || capture->kind != PV_CAPTURE_SAMPLE)
        return;
    pv_thread_labels_clear(&receiver->labels);
    labeller->interpret(
        capture->stack,
        pv_cursor_over(pv_text_string(&seen->labels), pv_text_length(&seen->labels)),
        &receiver->labels);
    capture->labels = &receiver->labels;
}

static void add_runtime_frames(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                               const struct pv_bpf_sample *sample, struct pv_capture *capture)
{
    struct pv_runtime_stack *stack = &receiver->stack;
    pv_runtime_stack_clear(stack);
    capture->stack = stack;
    struct pv_runtime *runtime = sample->has_stack ? runtime_of(entry, &sample->head) : NULL;
    if (!runtime)
        return;
    if (!sample->copy_pid)
        entry->lost_runtimes |= sample->lost_runtimes;
    const struct pv_probed_stack *seen =
        &pv_bpf_receiver_parts(receiver, sample->head.cpu)->stacks[sample->head.runtime];
    stack->thread = capture->tracked->in_runtimes[sample->head.runtime];
    runtime->kind->prober->interpret(stack->thread, &seen->stack, seen->frames.items, stack);
    capture->loss = loss_of(capture->target, &seen->stack);
    if (receiver->sink.needs.labels)
        add_labels(receiver, seen, capture);
    capture->tracked->wait_account.has_had_frames |= stack->frames.count != 0;
}

/* The kernel does not announce code that is moved, which shows as a failure to unwind. */
static void expire_code(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                        const struct pv_bpf_sample *sample)
{
    struct pv_address_space *space = entry->target->space;
    if (space && entry->expired_at < (int64_t)sample->time &&
        !(entry->was_unwound && pv_mmap_events_is_settled(&receiver->mmaps, (pid_t)sample->head.pid,
                                                          entry->expired_at))) {
        entry->expired_at = pv_clock_now();
        pv_address_space_expire(space);
    }
}

static void add_native_frames(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                              const struct pv_bpf_sample *sample, struct pv_capture *capture)
{
    struct pv_address_space *space = pv_target_code(entry->target);
    pv_sample_parts_unwind(pv_bpf_receiver_parts(receiver, sample->head.cpu), sample, space,
                           &receiver->unwound);
    pv_mmap_events_check(&receiver->mmaps, entry->target->process, (int64_t)sample->time,
                         &receiver->unwound);
    entry->was_unwound = receiver->unwound.end != PV_UNWIND_FAILED;
    if (receiver->unwound.has_unconfirmed)
        entry->unconfirmed_at = (int64_t)sample->time;
    capture->unwound = &receiver->unwound;
    capture->native = entry->target->shows_native ? capture->unwound : NULL;
    /* A copy may have loaded libraries of its own, which would hardly lead to the root. */
    if (capture->copy_pid && receiver->unwound.end != PV_UNWIND_ROOT)
        receiver->unwound.frames.count = 0;
}

static void add_kernel_frames(const struct pv_sample_parts *parts, struct pv_capture *capture)
{
    static const uint64_t none[1];
    capture->kernel = parts->kernel.count ? parts->kernel.items : none;
    capture->kernel_depth = parts->kernel.count;
}

static struct pv_capture begin_capture(struct pv_bpf_receiver *receiver, struct pv_target *target,
                                       struct pv_thread *thread, const struct pv_bpf_sample *sample)
{
    struct pv_capture capture = pv_capture_begin(target, thread, (int64_t)sample->time);
    struct pv_tracked_thread *tracked = capture.tracked;
    capture.is_active = !sample->is_asleep;
    /* In the host's scope it may as well be a thread of the kernel's own. */
    capture.is_exiting = sample->is_kernel_only && !receiver->discovery.admit;
    capture.copy_pid = (pid_t)sample->copy_pid;
    if (sample->is_context) {
        capture.kind = PV_CAPTURE_CONTEXT;
        return capture;
    }
    memcpy(thread->stat.name, sample->name, sizeof(thread->stat.name) - 1);
    tracked->is_captured = false;
    tracked->unsampled_ticks--;
    target->detection.has_run = true;
    int64_t slot = pv_tick_grid_start(&receiver->grid, (int64_t)sample->time);
    capture.moment = capture.time;
    capture.time = pv_tick_grid_claim(&receiver->grid, tracked, slot);
    return capture;
}

static bool is_in_gap(const struct pv_bpf_receiver *receiver, __u64 time)
{
    return (int64_t)time >= receiver->gap_start && (int64_t)time < receiver->gap_end;
}

void pv_bpf_receiver_add_stacks(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                                const struct pv_bpf_sample *sample, struct pv_capture *capture)
{
    receiver->syscall = (struct pv_syscall_state){
        sample->call,
        {sample->arguments[0], sample->arguments[1], [5] = sample->arguments[2]},
        .sp = sample->registers[PV_REGISTER_SP],
        .pc = sample->pc};
    capture->syscall = sample->has_registers ? &receiver->syscall : NULL;
    capture->is_in_kernel = sample->is_in_kernel;
    add_runtime_frames(receiver, entry, sample, capture);
    expire_code(receiver, entry, sample);
    if (sample->is_unwound && !sample->is_kernel_only &&
        entry->target->access == PV_TARGET_READABLE)
        add_native_frames(receiver, entry, sample, capture);
    if (sample->has_kernel_stack)
        add_kernel_frames(pv_bpf_receiver_parts(receiver, sample->head.cpu), capture);
}

static void deliver(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                    struct pv_thread *thread, const struct pv_bpf_sample *sample, enum pv_loss loss)
{
    struct pv_capture capture = begin_capture(receiver, entry->target, thread, sample);
    capture.loss = loss;
    pv_bpf_receiver_add_stacks(receiver, entry, sample, &capture);
    entry->has_samples = true;
    pv_capture_send(&receiver->sink, &capture);
}

static void deliver_of_copy(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                            const struct pv_bpf_sample *sample)
{
    struct pv_thread thread = {.tid = (pid_t)sample->tid,
                               .inner_tid = {(int32_t)sample->inner_tid}};
    deliver(receiver, entry, &thread, sample, PV_LOSS_NONE);
    pv_target_untrack(&thread);
}

void pv_bpf_receiver_take_sample(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                                 const struct pv_bpf_sample *sample, enum pv_loss loss)
{
    /* A context capture is kept even in a gap, as a sleeper's is sent only once. */
    if (is_in_gap(receiver, sample->time) && !sample->is_context)
        return;
    pv_inner_tid inner_tid = {(int32_t)sample->inner_tid};
    if (sample->copy_pid)
        deliver_of_copy(receiver, entry, sample);
    else
        deliver(receiver, entry,
                pv_threads_adopt(&entry->target->threads, (pid_t)sample->tid, inner_tid), sample,
                loss);
}

/* The sample of an exiting thread may be of an outdated generation, as it has no user frames. It
 * is wanted if its process has had any. */
static void take_listed_sample(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                               const struct pv_bpf_sample *sample)
{
    if (sample->is_kernel_only) {
        entry = pv_map_pointer(&receiver->process_map.by_pid, sample->head.pid);
        if (!entry || !(entry->has_samples || pv_target_has_frames(entry->target)))
            return;
    }
    if (entry)
        pv_bpf_receiver_take_sample(receiver, entry, sample, PV_LOSS_NONE);
    else
        receiver->sink.lose(receiver->sink.context, PV_LOSS_THREAD_EXITED, !sample->is_context);
}

static void take_discovered_sample(struct pv_bpf_receiver *receiver, bool is_known,
                                   const struct pv_bpf_sample *sample)
{
    char name[PV_THREAD_NAME_SIZE] = "";
    memcpy(name, sample->name, sizeof(name) - 1);
    struct pv_seen_process seen = {(pid_t)sample->head.pid, (int64_t)sample->time, name,
                                   sample->stack_start, is_known};
    enum pv_loss loss;
    struct pv_target *target = receiver->discovery.admit(receiver->discovery.context, &seen, &loss);
    if (!target)
        return;
    struct pv_bpf_target stand_in = {.target = target};
    struct pv_bpf_target *entry = loss == PV_LOSS_PROGRAM_GONE
                                      ? &stand_in
                                      : pv_process_map_get(&receiver->process_map, target);
    /* On a busy host, the step may outlast a brief program. */
    if (loss == PV_LOSS_RUNTIME_UNREAD && !entry->told.probe_count)
        pv_process_map_renew(&receiver->process_map, entry);
    pv_bpf_receiver_take_sample(receiver, entry, sample,
                                sample->is_kernel_only ? PV_LOSS_NONE : loss);
}

static void take_sample(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                        struct pv_cursor record)
{
    struct pv_bpf_sample sample = {0};
    pv_cursor_read(&record, &sample, PV_MIN(record.left, sizeof(sample)));
    if (receiver->discovery.admit && !sample.is_context)
        take_discovered_sample(receiver, entry && sample.head.generation, &sample);
    else
        take_listed_sample(receiver, entry, &sample);
}

static void take_thread_snapshot(struct pv_bpf_receiver *receiver, struct pv_target *target,
                                 struct pv_cursor record)
{
    struct pv_bpf_thread_snapshot sent;
    if (!pv_cursor_read(&record, &sent, offsetof(struct pv_bpf_thread_snapshot, peers)) ||
        is_in_gap(receiver, sent.time))
        return;
    struct pv_thread *worker = pv_map_pointer(&target->threads.by_tid, sent.worker);
    struct pv_thread *peers[PV_BPF_SNAPSHOT_LIMIT];
    struct pv_thread_snapshot threads = {&worker, worker != NULL, peers, 0, sent.is_complete};
    for (__u32 tid; threads.peer_count < PV_COUNT(peers) && PV_CURSOR_GET(&record, &tid);) {
        struct pv_thread *peer = pv_map_pointer(&target->threads.by_tid, tid);
        if (peer)
            peers[threads.peer_count++] = peer;
        else
            threads.is_complete = false;
    }
    struct pv_capture capture = {PV_CAPTURE_THREADS, target, (int64_t)sent.time,
                                 .snapshot = &threads};
    receiver->sink.deliver(receiver->sink.context, &capture);
}

static void take_new_child(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                           struct pv_cursor record)
{
    struct pv_bpf_new_child child;
    receiver->has_new_child = true;
    if (entry && entry->parents.count < WAITING_PARENT_LIMIT && PV_CURSOR_GET(&record, &child))
        PV_PUSH(&entry->parents, child);
}

/* The program also takes an image for a new one if the page that marks it is not in memory. */
static void take_early_sample(struct pv_bpf_receiver *receiver, const struct pv_bpf_target *entry,
                              struct pv_cursor record)
{
    struct pv_held_sample held = {0};
    if (!PV_CURSOR_GET(&record, &held.sample) || is_in_gap(receiver, held.sample.time))
        return;
    if (entry && entry->told.probe_count && (int64_t)held.sample.time > entry->told_at &&
        !pv_process_has_surely_execed(entry->target->process))
        receiver->sink.lose(receiver->sink.context, PV_LOSS_NOT_RESIDENT, 1);
    else if (receiver->held.count < HELD_LIMIT)
        PV_PUSH(&receiver->held, held);
    else
        receiver->sink.lose(receiver->sink.context, PV_LOSS_RING_FULL, 1);
}

void pv_bpf_receive(void *context, struct pv_cursor record)
{
    struct pv_bpf_receiver *receiver = context;
    struct pv_probe_head head;
    struct pv_cursor body = record;
    if (!PV_CURSOR_GET(&body, &head) || head.cpu >= CPU_LIMIT || head.runtime >= PV_RUNTIME_LIMIT)
        return;
    struct pv_bpf_target *entry = pv_process_map_find(&receiver->process_map, &head);
    struct pv_runtime *runtime = entry ? runtime_of(entry, &head) : NULL;
    if (head.kind == PV_BPF_NEW_CHILD)
        take_new_child(receiver, entry, record);
    else if (head.kind == PV_PROBE_STACK || head.kind == PV_PROBE_LABELS ||
             head.kind == PV_BPF_PAGE || head.kind == PV_BPF_KERNEL_STACK)
        pv_sample_parts_add(pv_bpf_receiver_parts(receiver, head.cpu), &head, record);
    else if (head.kind == PV_BPF_SAMPLE)
        take_sample(receiver, entry, record);
    else if (head.kind == PV_BPF_EARLY_SAMPLE)
        take_early_sample(receiver, entry, record);
    else if (head.kind >= PV_BPF_NEW_THREAD && head.kind <= PV_BPF_WAIT)
        pv_bpf_waits_receive(receiver, &head, record);
    else if (!entry)
        return;
    else if (head.kind == PV_BPF_THREAD_SNAPSHOT)
        take_thread_snapshot(receiver, entry->target, record);
    else if (head.kind == PV_BPF_MEMORY && receiver->memory.take)
        receiver->memory.take(receiver->memory.context, entry, record);
    else if (head.kind == PV_PROBE_NOTE && runtime)
        runtime->kind->prober->take_note(runtime, body);
}

void pv_bpf_receiver_drain(struct pv_bpf_receiver *receiver)
{
    pv_mmap_events_listen(&receiver->mmaps);
    pv_bpf_program_drain(receiver->process_map.program);
}

void pv_bpf_receiver_count_drops(struct pv_bpf_receiver *receiver)
{
    struct pv_bpf_drops drops = pv_bpf_program_take_drops(receiver->process_map.program);
    receiver->sink.lose(receiver->sink.context, PV_LOSS_RING_FULL, drops.ring_full);
    receiver->sink.lose(receiver->sink.context, PV_LOSS_THROTTLED, drops.throttled);
    receiver->sink.lose(receiver->sink.context, PV_LOSS_MEMORY_EVENTS, drops.memory_events);
    receiver->has_unwatched_threads |= drops.unwatched != 0;
}

void pv_bpf_receiver_release(struct pv_bpf_receiver *receiver)
{
    PV_ARRAY_RELEASE(&receiver->held);
    PV_EACH (parts, &receiver->parts)
        pv_sample_parts_release(parts);
    PV_ARRAY_RELEASE(&receiver->parts);
    PV_ARRAY_RELEASE(&receiver->stack.frames);
    pv_thread_labels_release(&receiver->labels);
    pv_unwound_release(&receiver->unwound);

    pv_mmap_events_release(&receiver->mmaps);
    pv_process_map_release(&receiver->process_map);
}
