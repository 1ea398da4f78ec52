#include "engine/bpf/intake.h"

#include "target/memory/memory.h"

enum {
    CPU_LIMIT = 1 << 16,
    HELD_LIMIT = 8192,          /* a tenth of a second of 64 CPUs at 1 kHz */
    WAITING_PARENT_LIMIT = 256, /* more are found by the recorder's own search */
};

static struct pv_pieces *pieces_of(struct pv_intake *intake, uint32_t cpu)
{
    while (intake->pieces.count <= cpu)
        PV_PUSH(&intake->pieces, (struct pv_pieces){0});
    return &intake->pieces.items[cpu];
}

/* A read from here brings the page in, if there is one, so the next sample will have it. */
static bool is_mapped(const struct pv_subject *subject, pv_address address)
{
    uint8_t byte;
    return PV_MEMORY_GET(subject->process, address, &byte);
}

static enum pv_loss loss_of(const struct pv_subject *subject, const struct pv_probe_stack *seen)
{
    switch (seen->outcome) {
    case PV_PROBE_WHOLE:
    case PV_PROBE_NO_RUNTIME:
        return PV_LOSS_NONE;
    case PV_PROBE_TRUNCATED:
        return PV_LOSS_TRUNCATED;
    case PV_PROBE_FAULT:
        return is_mapped(subject, seen->fault) ? PV_LOSS_NOT_RESIDENT : PV_LOSS_UNREADABLE;
    default:
        return PV_LOSS_UNREADABLE;
    }
}

static void add_runtime_frames(struct pv_intake *intake, const struct pv_probe_stack *seen,
                               struct pv_capture *capture)
{
    struct pv_runtime *runtime = capture->subject->runtime;
    struct pv_runtime_stack *stack = &intake->stack;
    stack->frames.count = stack->thread_id = 0;
    stack->is_attached = false;
    capture->stack = stack;
    if (!seen || !runtime)
        return;
    runtime->language->interpret(runtime, capture->tracked->in_runtime, seen, stack);
    capture->loss = loss_of(capture->subject, seen);
}

/* The kernel does not announce code that is moved, which shows as a failure to unwind. */
static void expire_code(struct pv_intake *intake, struct pv_watch *watch,
                        const struct pv_bpf_sample *sample)
{
    struct pv_address_space *space = watch->subject->space ?: watch->subject->own_space;
    if (space && watch->expired_at < (int64_t)sample->time &&
        !(watch->was_unwound &&
          pv_loads_is_settled(&intake->loads, (pid_t)sample->head.pid, watch->expired_at))) {
        watch->expired_at = pv_clock_now();
        pv_address_space_expire(space);
    }
}

static void add_native_frames(struct pv_intake *intake, struct pv_watch *watch,
                              const struct pv_bpf_sample *sample, struct pv_capture *capture)
{
    struct pv_address_space *space = pv_subject_code(watch->subject);
    pv_pieces_unwind(pieces_of(intake, sample->head.cpu), sample, space, &intake->unwound);
    pv_loads_check(&intake->loads, watch->subject->process, (int64_t)sample->time,
                   &intake->unwound);
    watch->was_unwound = intake->unwound.end != PV_UNWIND_FAILED;
    capture->look = &intake->unwound;
    capture->native = watch->subject->space ? capture->look : NULL;
    /* A copy may have loaded libraries of its own, which would hardly lead to the root. */
    if (capture->copy_pid && intake->unwound.end != PV_UNWIND_ROOT)
        intake->unwound.frames.count = 0;
}

static void add_kernel_frames(struct pv_intake *intake, const struct pv_pieces *pieces,
                              struct pv_capture *capture)
{
    capture->kernel = pv_kernel_symbols_name_stack(&intake->kernel_symbols, pieces->kernel.items,
                                                   pieces->kernel.count);
    capture->kernel_depth = PV_MAX(pieces->kernel.count, 1U);
}

static struct pv_capture begin_capture(struct pv_intake *intake, struct pv_subject *subject,
                                       struct pv_thread *thread, const struct pv_bpf_sample *sample)
{
    struct pv_tracked_thread *tracked = pv_subject_track(subject, thread);
    struct pv_capture capture = {
        .subject = subject,
        .thread = thread,
        .tracked = tracked,
        .is_active = !sample->is_asleep,
        .loss = PV_LOSS_NONE,
        .is_aside = sample->is_aside,
        .is_exiting = sample->is_kernel_only && intake->marks_exits,
        .copy_pid = (pid_t)sample->copy_pid,
    };
    if (capture.is_aside)
        return capture;
    memcpy(thread->stat.name, sample->name, sizeof(thread->stat.name) - 1);
    tracked->is_captured = false;
    tracked->owed--;
    subject->ran_since_search = true;
    int64_t slot = pv_slots_start(&intake->slots, (int64_t)sample->time);
    capture.time = pv_slots_claim(&intake->slots, tracked, slot);
    return capture;
}

static bool is_in_gap(const struct pv_intake *intake, __u64 time)
{
    return (int64_t)time >= intake->gap_start && (int64_t)time < intake->gap_end;
}

static void deliver(struct pv_intake *intake, struct pv_watch *watch, struct pv_thread *thread,
                    const struct pv_bpf_sample *sample, enum pv_loss loss)
{
    const struct pv_pieces *pieces = pieces_of(intake, sample->head.cpu);
    const struct pv_probe_stack *seen = sample->has_stack ? pieces->stack : NULL;
    if (seen && seen->outcome == PV_PROBE_NO_RUNTIME) {
        watch->has_lost_runtime |= !sample->copy_pid;
        if (!watch->subject->space)
            seen = NULL;
    }
    struct pv_capture capture = begin_capture(intake, watch->subject, thread, sample);
    struct pv_syscall_state spot = {
        sample->call, {sample->arguments[0], sample->arguments[1]}, .pc = sample->pc};
    capture.spot = sample->has_registers ? &spot : NULL;
    capture.is_in_kernel = sample->is_in_kernel;
    capture.loss = loss;
    add_runtime_frames(intake, seen, &capture);
    expire_code(intake, watch, sample);
    if (sample->has_look && !sample->is_kernel_only)
        add_native_frames(intake, watch, sample, &capture);
    if (sample->has_kernel_stack)
        add_kernel_frames(intake, pieces, &capture);
    watch->has_samples = true;
    intake->sink.deliver(intake->sink.context, &capture);
}

static void deliver_of_copy(struct pv_intake *intake, struct pv_watch *watch,
                            const struct pv_bpf_sample *sample)
{
    struct pv_thread thread = {.tid = (pid_t)sample->tid,
                               .inner_tid = {(int32_t)sample->inner_tid}};
    deliver(intake, watch, &thread, sample, PV_LOSS_NONE);
    if (thread.attachment)
        watch->subject->threads.release_attachment(thread.attachment);
}

void pv_intake_take_sample(struct pv_intake *intake, struct pv_watch *watch,
                           struct pv_cursor record, enum pv_loss loss)
{
    struct pv_bpf_sample sample = {0};
    pv_cursor_read(&record, &sample, PV_MIN(record.left, sizeof(sample)));
    /* A sleeper's aside is not sent again. */
    if (is_in_gap(intake, sample.time) && !sample.is_aside)
        return;
    pv_inner_tid inner_tid = {(int32_t)sample.inner_tid};
    if (sample.copy_pid)
        deliver_of_copy(intake, watch, &sample);
    else
        deliver(intake, watch,
                pv_threads_adopt(&watch->subject->threads, (pid_t)sample.tid, inner_tid), &sample,
                loss);
}

/* An exit needs nothing of the image, which may be forgotten by now. It is of interest if the
 * process was. */
static void take_own_sample(struct pv_intake *intake, struct pv_watch *watch,
                            struct pv_cursor record)
{
    struct pv_bpf_sample sample = {0};
    memcpy(&sample, record.next, PV_MIN(record.left, offsetof(struct pv_bpf_sample, pc)));
    if (sample.is_kernel_only) {
        watch = pv_map_pointer(&intake->watches.by_pid, sample.head.pid);
        if (!watch || !(watch->has_samples || watch->subject->runtime || watch->subject->space))
            return;
    }
    if (watch)
        pv_intake_take_sample(intake, watch, record, PV_LOSS_NONE);
    else
        intake->sink.lose(intake->sink.context, PV_LOSS_THREAD_EXITED, 1);
}

static void take_roll(struct pv_intake *intake, const struct pv_subject *subject,
                      struct pv_cursor record)
{
    struct pv_bpf_roll sent;
    if (!pv_cursor_read(&record, &sent, offsetof(struct pv_bpf_roll, peers)) ||
        is_in_gap(intake, sent.time))
        return;
    struct pv_thread *worker = pv_map_pointer(&subject->threads.by_tid, sent.worker);
    struct pv_thread *peers[PV_BPF_ROLL_LIMIT];
    struct pv_roll roll = {&worker, worker != NULL, peers, 0, sent.is_complete};
    for (__u32 tid; roll.peer_count < PV_COUNT(peers) && PV_CURSOR_GET(&record, &tid);) {
        struct pv_thread *peer = pv_map_pointer(&subject->threads.by_tid, tid);
        if (peer)
            peers[roll.peer_count++] = peer;
        else
            roll.is_complete = false;
    }
    intake->sink.call_roll(intake->sink.context, &roll);
}

static void take_new_child(struct pv_intake *intake, struct pv_watch *watch,
                           struct pv_cursor record)
{
    struct pv_bpf_new_child child;
    intake->has_new_child = true;
    if (watch && watch->parents.count < WAITING_PARENT_LIMIT && PV_CURSOR_GET(&record, &child))
        PV_PUSH(&watch->parents, child);
}

/* The program also takes an image for a new one if the page that marks it is not in memory. */
static void take_early_sample(struct pv_intake *intake, const struct pv_watch *watch,
                              struct pv_cursor record)
{
    struct pv_held_sample held = {0};
    if (!PV_CURSOR_GET(&record, &held.sample) || is_in_gap(intake, held.sample.time))
        return;
    if (watch && watch->told.has_plan && (int64_t)held.sample.time > watch->told_at &&
        !pv_process_has_execed(watch->subject->process))
        intake->sink.lose(intake->sink.context, PV_LOSS_NOT_RESIDENT, 1);
    else if (intake->held.count < HELD_LIMIT)
        PV_PUSH(&intake->held, held);
    else
        intake->sink.lose(intake->sink.context, PV_LOSS_RING_FULL, 1);
}

void pv_intake_receive(void *context, struct pv_cursor record)
{
    struct pv_intake *intake = context;
    struct pv_probe_head head;
    struct pv_cursor body = record;
    if (!PV_CURSOR_GET(&body, &head) || head.cpu >= CPU_LIMIT)
        return;
    struct pv_watch *watch = pv_watches_find(&intake->watches, &head);
    struct pv_runtime *runtime = watch ? watch->subject->runtime : NULL;
    if (head.kind == PV_BPF_NEW_CHILD)
        take_new_child(intake, watch, record);
    else if (head.kind == PV_PROBE_STACK || head.kind == PV_BPF_PAGE ||
             head.kind == PV_BPF_KERNEL_STACK)
        pv_pieces_add(pieces_of(intake, head.cpu), head.kind, record);
    else if (head.kind == PV_BPF_SAMPLE)
        take_own_sample(intake, watch, record);
    else if (head.kind == PV_BPF_EARLY_SAMPLE)
        take_early_sample(intake, watch, record);
    else if (!watch)
        return;
    else if (head.kind == PV_BPF_ROLL)
        take_roll(intake, watch->subject, record);
    else if (head.kind == PV_PROBE_NOTE && runtime)
        runtime->language->take_note(runtime, body);
}

void pv_intake_drain(struct pv_intake *intake)
{
    pv_loads_listen(&intake->loads);
    pv_bpf_program_drain(intake->watches.program);
}

void pv_intake_count_drops(struct pv_intake *intake)
{
    struct pv_bpf_drops drops = pv_bpf_program_take_drops(intake->watches.program);
    intake->sink.lose(intake->sink.context, PV_LOSS_RING_FULL, drops.ring_full);
    intake->sink.lose(intake->sink.context, PV_LOSS_THROTTLED, drops.throttled);
}

void pv_intake_release(struct pv_intake *intake)
{
    PV_ARRAY_RELEASE(&intake->held);
    PV_EACH (pieces, &intake->pieces)
        pv_pieces_release(pieces);
    PV_ARRAY_RELEASE(&intake->pieces);
    PV_ARRAY_RELEASE(&intake->stack.frames);
    pv_unwound_release(&intake->unwound);
    pv_kernel_symbols_release(&intake->kernel_symbols);
    pv_loads_release(&intake->loads);
    pv_watches_release(&intake->watches);
}
