#include "source/bpf/ongoing.h"

#include <bpf/bpf.h>

#include "base/hash.h"
#include "base/log.h"
#include "source/bpf/waits.h"
#include "source/owners/owners.h"

/* Most shorter waits end before they could be read. */
#define LEAST_AGE (20 * PV_MILLISECOND)
#define SHORTEST_GAP (50 * PV_MILLISECOND)
#define LONGEST_GAP (500 * PV_MILLISECOND)

enum {
    SEARCH_SPACING = 200 /* searches get this small a share of the time, if the gaps allow */
};

void pv_ongoing_init(struct pv_ongoing *ongoing, struct pv_bpf_receiver *receiver,
                     const struct pv_source_options *options)
{
    *ongoing =
        (struct pv_ongoing){receiver, .reader.only_if_still = true, .is_live = options->is_live,
                            .wants_kernel = options->kernel, .finds_owners = options->finds_owners};
    ongoing->reader.wants_labels = options->sink.needs.labels;
}

/* False if the thread has begun to exit, or nothing is known of it. One that has not been
 * scheduled since its process came to be watched has been as it is now for all that time. */
static bool find_stay(const struct pv_ongoing *ongoing, const struct pv_bpf_target *entry,
                      const struct pv_wait_account *account, struct pv_bpf_stay *stay)
{
    const struct pv_bpf_receiver *receiver = ongoing->receiver;
    int map = pv_bpf_program_map_fd(receiver->process_map.program, PV_BPF_MAP_THREADS);
    struct pv_bpf_thread found = {.stay = {entry->told.watched_since, .state = 'S'}};
    bool is_known = account->key ? bpf_map_lookup_elem(map, &account->key, &found) == 0
                                 : account->is_original && !receiver->has_unwatched_threads;
    *stay = found.stay;
    return is_known;
}

static void add_kernel_frames(struct pv_ongoing *ongoing, struct pv_capture *capture)
{
    struct pv_threads *threads = &capture->target->threads;
    static const uint64_t none[1];
    capture->kernel = none;
    ongoing->kernel_names.count = 0;
    if (pv_thread_read_kernel_stack(threads, capture->thread, &ongoing->kernel_text) &&
        pv_thread_stayed_off_cpu(threads, capture->thread))
        for (char *rest = ongoing->kernel_text.bytes.items, *name;
             (name = pv_procfs_next_kernel_frame(&rest));)
            PV_PUSH(&ongoing->kernel_names, name);
    capture->kernel_depth = ongoing->kernel_names.count;
    capture->kernel_names = capture->kernel_depth ? ongoing->kernel_names.items : NULL;
}

/* Leaves it unread if it has moved on. */
static void read_wait(struct pv_ongoing *ongoing, struct pv_target *target,
                      struct pv_thread *thread, int64_t since)
{
    struct pv_bpf_receiver *receiver = ongoing->receiver;
    struct pv_capture capture = pv_capture_begin(target, thread, 0);
    if (pv_thread_reader_read(&ongoing->reader, &capture, false) == PV_READ_NO_RUNTIME ||
        capture.loss == PV_LOSS_UNSTABLE || capture.loss == PV_LOSS_THREAD_EXITED ||
        thread->activity == PV_ACTIVITY_RUNNING)
        return;
    struct pv_wait_account *account = &capture.tracked->wait_account;
    account->since = since;
    account->read_at = pv_clock_now();
    account->is_ready = capture.is_ready = capture.is_active;
    account->has_had_frames |= capture.stack->frames.count != 0;
    if (ongoing->wants_kernel)
        add_kernel_frames(ongoing, &capture);
    capture.kind = PV_CAPTURE_ONGOING;
    capture.wait = &(struct pv_scheduled_wait){since, INT64_MAX, .began = since};
    pv_bpf_waits_claim(receiver, &capture, pv_bpf_waits_tick_at(receiver, since), 0);
    pv_capture_send(&receiver->sink, &capture);
    /* Its owner is sought only if it outlasts the run. */
    if (ongoing->finds_owners) {
        pv_owners_note_capture(&capture);
        capture.tracked->wait_hint.is_due = false;
    }
}

/* Reads the thread if its wait began before `latest`. False if it is to leave the list. */
static bool examine(struct pv_ongoing *ongoing, struct pv_bpf_target *entry,
                    struct pv_thread *thread, int64_t latest)
{
    struct pv_bpf_receiver *receiver = ongoing->receiver;
    struct pv_target *target = entry->target;
    const struct pv_wait_account *account = &pv_target_track(target, thread)->wait_account;
    struct pv_bpf_stay stay;
    if (account->read_at || !find_stay(ongoing, entry, account, &stay))
        return false;
    /* Unless it has crossed a tick, the kernel may not tell of its end. */
    int64_t since = (int64_t)stay.since;
    if (!stay.state || since > latest ||
        pv_bpf_waits_tick_at(receiver, since) == pv_bpf_waits_tick_at(receiver, pv_clock_now()))
        return true;
    enum pv_activity activity = pv_thread_poll(&target->threads, thread);
    /* What a thread has slept in cannot be read once it is woken. The kernel will tell. */
    bool is_woken = activity == PV_ACTIVITY_READY && account->key && stay.state != 'R';
    if (activity == PV_ACTIVITY_ASLEEP || (activity == PV_ACTIVITY_READY && !is_woken)) {
        read_wait(ongoing, target, thread, since);
    } else if (is_woken && receiver->gap_end == INT64_MAX) {
        int64_t woken = (int64_t)PV_MAX(stay.woken, stay.since);
        read_wait(ongoing, target, thread, woken);
    }
    return activity != PV_ACTIVITY_ENDED && !account->read_at;
}

static void search(struct pv_ongoing *ongoing, struct pv_bpf_target *entry, int64_t latest)
{
    struct pv_target *target = entry->target;
    if (target->shows_native)
        pv_address_space_expire(target->space);
    size_t kept = 0;
    PV_EACH (tid, &entry->awake) {
        struct pv_thread *thread = pv_map_pointer(&target->threads.by_tid, (uint64_t)*tid);
        if (!thread)
            continue;
        bool is_kept = !pv_target_has_frames(target) || examine(ongoing, entry, thread, latest);
        pv_target_track(target, thread)->wait_account.is_listed = is_kept;
        if (is_kept)
            entry->awake.items[kept++] = *tid;
    }
    entry->awake.count = kept;
}

/* For a target that has come to be watched, or to have another runtime. The kernel tells of later
 * threads. Each is polled seldom, which is not worth a descriptor. */
static void list_threads(struct pv_bpf_target *entry)
{
    struct pv_target *target = entry->target;
    target->threads.kept_fd_limit = 0;
    pv_threads_update(&target->threads);
    PV_EACH (thread, &target->threads.list) {
        pv_bpf_waits_note_awake(entry, *thread);
        pv_target_track(target, *thread)->wait_account.is_original = true;
    }
    entry->pruned_count = target->threads.list.count;
}

/* Delivers each ongoing wait's ticks before `time`. */
static void deliver_so_far(struct pv_ongoing *ongoing, struct pv_bpf_target *entry, int64_t time,
                           bool is_last)
{
    struct pv_bpf_receiver *receiver = ongoing->receiver;
    PV_EACH (thread, &entry->target->threads.list) {
        const struct pv_tracked_thread *tracked = (*thread)->attachment;
        if (!tracked || !tracked->wait_account.read_at)
            continue;
        const struct pv_wait_account *account = &tracked->wait_account;
        struct pv_capture capture = pv_capture_begin(entry->target, *thread, 0);
        capture.is_active = capture.is_ready = account->is_ready;
        capture.wait =
            &(struct pv_scheduled_wait){account->since, time, account->since, .count = is_last};
        struct pv_bpf_stay stay;
        bool is_woken = is_last && !account->is_ready &&
                        find_stay(ongoing, entry, account, &stay) &&
                        (int64_t)stay.woken > account->since && (int64_t)stay.woken < time;
        uint64_t first = pv_bpf_waits_tick_at(receiver, account->since);
        if (is_woken) {
            pv_bpf_waits_claim(receiver, &capture, first,
                               pv_bpf_waits_tick_at(receiver, (int64_t)stay.woken));
            pv_capture_send(&receiver->sink, &capture);
            capture.is_active = capture.is_ready = true;
        }
        pv_bpf_waits_claim(receiver, &capture, first, pv_bpf_waits_tick_at(receiver, time));
        struct pv_capture_sink sink = receiver->sink;
        sink.needs.owners = ongoing->finds_owners && is_last && !capture.is_ready;
        if (capture.weight || is_last)
            pv_capture_send(&sink, &capture);
    }
}

void pv_ongoing_begin(struct pv_ongoing *ongoing, int64_t now)
{
    ongoing->is_due = now >= ongoing->due;
    ongoing->cost = 0;
    if (ongoing->receiver->has_unwatched_threads && !ongoing->has_told_of_limit)
        pv_log_note("leaving out the waits of threads past the eBPF engine's limit of %d; "
                    "--engine remote has none",
                    PV_BPF_THREAD_LIMIT);
    ongoing->has_told_of_limit = ongoing->receiver->has_unwatched_threads;
}

void pv_ongoing_visit(struct pv_ongoing *ongoing, struct pv_bpf_target *entry, int64_t now)
{
    const struct pv_bpf_process *told = &entry->told;
    const struct pv_target *target = entry->target;
    uint64_t known =
        pv_hash_pair(told->watched_since,
                     pv_map_pair(target->image, target->runtimes.count + target->lost_runtimes));
    if (told->watched_since && entry->listed_as != known)
        list_threads(entry);
    entry->listed_as = known;
    if (!ongoing->receiver->grid.origin)
        return;
    if (ongoing->is_live)
        deliver_so_far(ongoing, entry, now, false);
    if (ongoing->is_due && told->watched_since && entry->awake.count) {
        int64_t began = pv_clock_now();
        search(ongoing, entry, now - LEAST_AGE);
        ongoing->cost += pv_clock_now() - began;
    }
}

void pv_ongoing_end(struct pv_ongoing *ongoing)
{
    if (ongoing->is_due)
        ongoing->due = pv_clock_now() +
                       PV_MIN(PV_MAX(ongoing->cost * SEARCH_SPACING, SHORTEST_GAP), LONGEST_GAP);
}

static struct pv_bpf_target *next_entry(const struct pv_ongoing *ongoing, size_t *position)
{
    const struct pv_map_entry *found =
        pv_map_next(&ongoing->receiver->process_map.by_pid, position);
    return found ? (struct pv_bpf_target *)(uintptr_t)found->value : NULL;
}

/* A wait that ends while the others are read is then in the ring buffer. */
void pv_ongoing_finish(struct pv_ongoing *ongoing)
{
    int64_t end = ongoing->receiver->gap_start;
    struct pv_bpf_target *entry;
    for (size_t position = 0; (entry = next_entry(ongoing, &position));)
        if (entry->told.watched_since)
            search(ongoing, entry, end);
    pv_bpf_receiver_drain(ongoing->receiver);
    for (size_t position = 0; (entry = next_entry(ongoing, &position));)
        deliver_so_far(ongoing, entry, end, true);
}

void pv_ongoing_release(struct pv_ongoing *ongoing)
{
    pv_thread_reader_release(&ongoing->reader);
    pv_text_release(&ongoing->kernel_text);
    PV_ARRAY_RELEASE(&ongoing->kernel_names);
}
