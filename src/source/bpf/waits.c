#include "source/bpf/waits.h"

#include "base/hash.h"

enum {
    WOKEN_LIMIT = PV_BPF_THREAD_LIMIT, /* by one call */
    /* Each slot has its tick, so a wait of two periods is sampled for certain. */
    CERTAIN_PERIODS = 2,
};

#define SHORTEST_WAIT PV_MICROSECOND

/* Once the run has ended, a wait that outlasted it has a tick in each slot that has begun. */
uint64_t pv_bpf_waits_tick_at(const struct pv_bpf_receiver *receiver, int64_t time)
{
    struct pv_ticks ticks = pv_tick_grid_ticks(&receiver->grid);
    if (receiver->gap_end != INT64_MAX || time < receiver->gap_start)
        return pv_ticks_before(ticks, (__u64)time);
    return pv_ticks_slot_of(ticks, (__u64)PV_MAX(receiver->gap_start - 1, receiver->grid.origin)) +
           1;
}

void pv_bpf_waits_claim(const struct pv_bpf_receiver *receiver, struct pv_capture *capture,
                        uint64_t first, uint64_t end)
{
    struct pv_tracked_thread *tracked = capture->tracked;
    struct pv_ticks ticks = pv_tick_grid_ticks(&receiver->grid);
    first = PV_MAX(first, tracked->wait_account.counted);
    capture->weight = (uint32_t)PV_MIN(PV_MAX(first, end) - first, (uint64_t)UINT32_MAX);
    /* The timers' samples may have moved up into its first slots. */
    capture->time = PV_MAX((int64_t)pv_ticks_slot_start(ticks, first), tracked->last_time);
    if (!capture->weight)
        return;
    tracked->wait_account.counted = first + capture->weight;
    tracked->last_time = PV_MAX(
        (int64_t)pv_ticks_slot_start(ticks, tracked->wait_account.counted - 1), capture->time);
}

void pv_bpf_waits_note_awake(struct pv_bpf_target *entry, struct pv_thread *thread)
{
    struct pv_wait_account *account = &pv_target_track(entry->target, thread)->wait_account;
    if (!account->is_listed)
        PV_PUSH(&entry->awake, thread->tid);
    account->is_listed = true;
    account->since = account->read_at = 0;
}

static struct pv_thread *thread_of(struct pv_bpf_target *entry, __u32 tid, __u32 inner_tid)
{
    return pv_threads_adopt(&entry->target->threads, (pid_t)tid,
                            (pv_inner_tid){(int32_t)inner_tid});
}

/* For a wait that has no stack to show, and no ticks. It may still have been for the GIL. */
static void deliver_bare(struct pv_bpf_receiver *receiver, struct pv_capture capture)
{
    pv_runtime_stack_clear(&receiver->stack);
    capture.stack = &receiver->stack;
    capture.weight = 0;
    pv_capture_send(&receiver->sink, &capture);
}

static void take_new_thread(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                            struct pv_cursor record)
{
    struct pv_bpf_new_thread told;
    if (!PV_CURSOR_GET(&record, &told) || !told.tid)
        return;
    struct pv_thread *thread = thread_of(entry, told.tid, told.inner_tid);
    struct pv_capture capture = pv_capture_begin(entry->target, thread, receiver->grid.origin);
    struct pv_wait_account *account = &capture.tracked->wait_account;
    bool has_lost_wait = account->key && account->read_at;
    account->key = told.key;
    capture.wait = &(struct pv_scheduled_wait){0};
    if (has_lost_wait)
        deliver_bare(receiver, capture);
    if (has_lost_wait || !account->read_at)
        pv_bpf_waits_note_awake(entry, thread);
}

/* A short wait is sampled with a chance that is its share of a period. */
static uint32_t count_waits(const struct pv_bpf_receiver *receiver,
                            const struct pv_scheduled_wait *wait, uint32_t ticks)
{
    int64_t period = pv_tick_grid_period(&receiver->grid);
    int64_t length = PV_MAX(wait->to - PV_MAX(wait->from, receiver->grid.origin), SHORTEST_WAIT);
    if (length >= CERTAIN_PERIODS * period || wait->from <= receiver->grid.origin)
        return 1;
    int64_t chance = (int64_t)(pv_hash_word((uint64_t)wait->to) % (uint64_t)length);
    return (uint32_t)((ticks * period + chance) / length);
}

/* Gives the capture the stacks that the kernel has read, or none if those of its ongoing wait are
 * better. Returns why it can have neither, or PV_LOSS_NONE. */
static enum pv_loss choose_stacks(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                                  const struct pv_bpf_wait *told, struct pv_capture *capture)
{
    const struct pv_wait_account *account = &capture->tracked->wait_account;
    const struct pv_bpf_sample *sample = &pv_bpf_receiver_parts(receiver, told->head.cpu)->waiter;
    bool was_read = account->read_at && account->since >= (int64_t)told->stay.since &&
                    account->read_at <= (int64_t)told->until;
    struct pv_capture sampled = *capture;
    if (!told->has_sample || pv_process_map_find(&receiver->process_map, &sample->head) != entry)
        return was_read             ? PV_LOSS_NONE
               : told->is_throttled ? PV_LOSS_THROTTLED
                                    : PV_LOSS_THREAD_EXITED;
    memcpy(capture->thread->stat.name, sample->name, sizeof(sample->name) - 1);
    pv_bpf_receiver_add_stacks(receiver, entry, sample, &sampled);

    /* An interpreter that shuts down frees the frames of its daemon threads as they sleep. */
    bool has_lost_frames = !sampled.stack->frames.count && account->has_had_frames;
    bool lacks_labels = sampled.labels && sampled.labels->found.are_unconfirmed;
    if (was_read && (has_lost_frames || lacks_labels || sampled.loss != PV_LOSS_NONE))
        return PV_LOSS_NONE;
    if (has_lost_frames && told->is_killed)
        return PV_LOSS_THREAD_EXITED;
    *capture = sampled;
    return PV_LOSS_NONE;
}

static void deliver_part(struct pv_bpf_receiver *receiver, struct pv_capture capture,
                         enum pv_loss loss)
{
    if (loss == PV_LOSS_NONE) {
        pv_capture_send(&receiver->sink, &capture);
        return;
    }
    if (capture.weight)
        receiver->sink.lose(receiver->sink.context, loss, capture.weight);
    deliver_bare(receiver, capture);
}

static void take_wait(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                      struct pv_cursor record)
{
    struct pv_bpf_wait told;
    if (!PV_CURSOR_GET(&record, &told) || !told.tid)
        return;
    struct pv_bpf_stay *stay = &told.stay;
    struct pv_thread *thread = thread_of(entry, told.tid, told.inner_tid);
    struct pv_capture capture = pv_capture_begin(entry->target, thread, 0);
    /* It may have gone on to run a program that is not sampled. */
    if (!entry->told.watched_since && !entry->has_outlived_runtime &&
        !capture.tracked->wait_account.read_at)
        return;
    const struct pv_bpf_place *place = &told.place;
    struct pv_syscall_state call = {
        place->call,
        {place->arguments[0], place->arguments[1], [5] = place->arguments[2]},
        place->sp,
        place->pc};
    capture.syscall = place->pc ? &call : NULL;
    thread->stat.state = (char)stay->state;
    entry->target->detection.has_run = entry->has_samples = true;
    enum pv_loss loss = choose_stacks(receiver, entry, &told, &capture);

    int64_t woken = (int64_t)(stay->state == 'R' ? stay->since : PV_MAX(stay->woken, stay->since));
    bool has_outlasted = receiver->gap_end == INT64_MAX && woken >= receiver->gap_start;
    stay->waker_name[sizeof(stay->waker_name) - 1] = '\0';
    struct pv_scheduled_wait wait = {(int64_t)stay->since, woken, (int64_t)stay->began, told.id,
                                     .waker_name = stay->waker_name};
    if (stay->woken >= stay->since && stay->waker < PV_WAKER_COUNT && !has_outlasted)
        wait.waker = told.is_killed ? PV_WAKER_EXIT : stay->waker;
    capture.wait = &wait;
    capture.is_blocked = true;
    capture.is_active = false;
    uint64_t tick = pv_bpf_waits_tick_at(receiver, woken);
    pv_bpf_waits_claim(receiver, &capture, pv_bpf_waits_tick_at(receiver, wait.from), tick);
    wait.count = count_waits(receiver, &wait, capture.weight);
    if (woken > wait.from)
        deliver_part(receiver, capture, loss);

    wait.from = woken;
    wait.to = (int64_t)told.until;
    wait.count = 0;
    capture.is_active = capture.is_ready = true;
    pv_bpf_waits_claim(receiver, &capture, tick, pv_bpf_waits_tick_at(receiver, wait.to));
    deliver_part(receiver, capture, loss);
    pv_bpf_waits_note_awake(entry, thread);
}

static void take_waking(struct pv_sample_parts *parts, struct pv_cursor record)
{
    struct pv_bpf_waking waking;
    if (!PV_CURSOR_GET(&record, &waking))
        return;
    if (waking.is_first)
        parts->woken.count = 0;
    if (parts->woken.count < WOKEN_LIMIT)
        PV_PUSH(&parts->woken, waking.wait_id);
}

static void take_waker(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                       const struct pv_bpf_sample *sample)
{
    if (!sample->tid ||
        (!sample->is_kernel_only && !pv_process_map_find(&receiver->process_map, &sample->head)))
        return;
    struct pv_thread *thread = thread_of(entry, sample->tid, sample->inner_tid);
    memcpy(thread->stat.name, sample->name, sizeof(sample->name) - 1);
    struct pv_capture capture = pv_capture_begin(entry->target, thread, (int64_t)sample->time);
    capture.kind = PV_CAPTURE_WAKER;
    capture.is_exiting = sample->is_kernel_only;
    pv_bpf_receiver_add_stacks(receiver, entry, sample, &capture);
    const struct pv_sample_parts *parts = pv_bpf_receiver_parts(receiver, sample->head.cpu);
    capture.woken = parts->woken.items;
    capture.woken_count = parts->woken.count;
    pv_capture_send(&receiver->sink, &capture);
}

void pv_bpf_waits_receive(struct pv_bpf_receiver *receiver, const struct pv_probe_head *head,
                          struct pv_cursor record)
{
    struct pv_sample_parts *parts = pv_bpf_receiver_parts(receiver, head->cpu);
    struct pv_bpf_target *entry = pv_map_pointer(&receiver->process_map.by_pid, head->pid);
    struct pv_bpf_sample sample = {0};
    pv_cursor_read_at(record, 0, &sample, PV_MIN(record.left, sizeof(sample)));
    if (head->kind == PV_BPF_WAKING)
        take_waking(parts, record);
    else if (head->kind == PV_BPF_WAITER_SAMPLE)
        parts->waiter = sample;
    else if (!entry)
        return;
    else if (head->kind == PV_BPF_NEW_THREAD)
        take_new_thread(receiver, entry, record);
    else if (head->kind == PV_BPF_WAKER_SAMPLE)
        take_waker(receiver, entry, &sample);
    else
        take_wait(receiver, entry, record);
}
