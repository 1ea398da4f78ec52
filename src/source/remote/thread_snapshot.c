#include "source/remote/thread_snapshot.h"

#include "source/unwind_schedule.h"

enum {
    /* Finding out whether a worker works or spins costs more than its sample. */
    PC_SPACING = 16,
    /* A call may keep its workers busy for only a part of its time, as LAPACK's do. */
    NEW_CALL_VISITS = 16,
    SITE_LIMIT = 24000, /* fills a table of 512 KB, which then starts afresh */
};

static struct pv_snapshot_state *snapshot_state(const struct pv_thread *thread)
{
    return &((struct pv_tracked_thread *)thread->attachment)->snapshot_state;
}

/* The stack is copied at once, in case the capture brings no registers. */
static void request_context(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                            struct pv_context_request request)
{
    bool expects_registers =
        request.thread->activity == PV_ACTIVITY_RUNNING && snapshot->gets_registers;
    if (!expects_registers &&
        !(request.skips_unwinding && snapshot_state(request.thread)->stack_range.has_failed))
        pv_scanner_copy(&snapshot->scanner, target, request.thread);
    PV_PUSH(&snapshot->requests, request);
    snapshot->unwinds_worker |= snapshot_state(request.thread)->outside_since != 0;
}

/* How often the thread's site has been visited; or 0 if this visit does not count. */
static uint64_t visit_site(struct pv_thread_snapshotter *snapshot,
                           const struct pv_snapshot_state *known)
{
    if (!known->site || (known->is_attached && snapshot->count % PV_ATTACHED_UNWIND_SPACING))
        return 0;
    if (snapshot->visits.count >= SITE_LIMIT)
        pv_map_clear(&snapshot->visits);
    return ++*pv_map_slot(&snapshot->visits, known->site);
}

static bool may_read(struct pv_thread_snapshotter *snapshot, const struct pv_thread *peer)
{
    if (snapshot->peer_reads++ < PV_PEER_READ_LIMIT)
        return true;
    snapshot->is_complete &= snapshot_state(peer)->is_current;
    return false;
}

static bool is_requested(const struct pv_thread_snapshotter *snapshot,
                         const struct pv_thread *thread)
{
    for (size_t i = snapshot->requests_taken; i < snapshot->requests.count; i++)
        if (snapshot->requests.items[i].thread == thread)
            return true;
    return false;
}

/* What the workers do during a new call is not left to chance: one of them is read. */
static void request_a_worker(struct pv_thread_snapshotter *snapshot, struct pv_target *target)
{
    struct pv_thread *worker = snapshot->workers.items[snapshot->count % snapshot->workers.count];
    if (!snapshot_state(worker)->is_unwound && !is_requested(snapshot, worker))
        request_context(snapshot, target,
                        (struct pv_context_request){worker, .skips_unwinding = true});
}

/* For a thread that is awake, and whose site is known. */
static void plan_visit(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                       struct pv_thread *peer)
{
    const struct pv_snapshot_state *known = snapshot_state(peer);
    uint64_t visits = visit_site(snapshot, known);
    if (visits && visits <= NEW_CALL_VISITS && !known->is_attached)
        request_a_worker(snapshot, target);
    if (visits && pv_unwind_is_due(visits) && may_read(snapshot, peer))
        request_context(snapshot, target,
                        (struct pv_context_request){peer, .skips_unwinding = false});
}

static void plan_peer(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                      struct pv_thread *peer)
{
    struct pv_snapshot_state *known = snapshot_state(peer);
    known->has_moved = false;
    known->arrivals = peer->counters.arrivals;
    bool is_asleep = peer->activity == PV_ACTIVITY_ASLEEP;
    PV_PUSH(&snapshot->peers, peer);
    if (known->is_current && known->is_unwound)
        return;
    if (known->is_current && !is_asleep)
        plan_visit(snapshot, target, peer);
    else if (may_read(snapshot, peer))
        PV_PUSH(&snapshot->requests,
                (struct pv_context_request){peer, .skips_unwinding = !is_asleep});
}

static void plan_worker(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                        struct pv_thread *worker)
{
    struct pv_snapshot_state *known = snapshot_state(worker);
    bool wants_unwinding = pv_unwind_is_due(++known->work_samples);
    if ((wants_unwinding || known->work_samples % PC_SPACING == 0) && !known->is_unwound)
        request_context(snapshot, target,
                        (struct pv_context_request){worker, .skips_unwinding = !wants_unwinding});
}

/* What a worker is seen to do is set against where the other threads are just afterwards. A call
 * may have ended by then, or be in a library that it has not been seen in before. */
static void plan_cross_check(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                             struct pv_thread *peer)
{
    const struct pv_snapshot_state *known = snapshot_state(peer);
    if (snapshot->unwinds_worker && known->is_current && known->site && !known->is_attached &&
        !known->is_unwound && !is_requested(snapshot, peer) && may_read(snapshot, peer))
        request_context(snapshot, target,
                        (struct pv_context_request){peer, .skips_unwinding = false});
}

void pv_thread_snapshotter_plan(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                                int64_t time)
{
    snapshot->is_complete = true;
    snapshot->unwinds_worker = false;
    PV_EACH (worker, &snapshot->workers)
        plan_worker(snapshot, target, *worker);
    PV_EACH (thread, &target->threads.list) {
        if ((*thread)->activity == PV_ACTIVITY_ENDED || !(*thread)->attachment)
            continue;
        const struct pv_snapshot_state *known = snapshot_state(*thread);
        if (time > known->skipped_until && !(known->is_current && known->outside_since))
            plan_peer(snapshot, target, *thread);
    }
    PV_EACH (peer, &snapshot->peers)
        plan_cross_check(snapshot, target, *peer);
}

bool pv_thread_snapshotter_next(struct pv_thread_snapshotter *snapshot,
                                struct pv_context_request *request)
{
    if (snapshot->requests_taken == snapshot->requests.count)
        return false;
    *request = snapshot->requests.items[snapshot->requests_taken++];
    return true;
}

/* Into or out of a call, since it was read in this tick or else since it was polled. */
static bool has_moved(const struct pv_snapshot_state *known, const struct pv_capture *capture)
{
    if (!known->is_current)
        return capture->thread->activity == PV_ACTIVITY_RUNNING ||
               capture->thread->counters.arrivals != known->arrivals;
    return pv_capture_site(capture) != known->site &&
           !(known->is_attached && capture->stack->is_attached);
}

/* The copy was made between two readings of the thread, and counts if they agree. One that has
 * moved on and holds the GIL is running bytecode, in no library. */
static const struct pv_unwound *scan(struct pv_thread_snapshotter *snapshot,
                                     const struct pv_capture *capture)
{
    static const struct pv_unwound no_frames = {.is_scanned = true};
    const struct pv_snapshot_state *known = &capture->tracked->snapshot_state;
    if (!pv_loss_keeps_frames(capture->loss))
        return NULL;
    if (pv_capture_site(capture) == known->site)
        return pv_scanner_scan(&snapshot->scanner, capture->target, capture->thread);
    return has_moved(known, capture) ? NULL : &no_frames;
}

/* The first unwindings are tried again if they fail. */
static void take_back(uint64_t *count)
{
    if (count && *count && *count <= PV_FIRST_UNWINDS)
        --*count;
}

/* For a thread that is awake, and was read earlier in the tick. */
static void complete_unwinding(struct pv_thread_snapshotter *snapshot, struct pv_capture *capture)
{
    struct pv_snapshot_state *known = &capture->tracked->snapshot_state;
    if (capture->thread->activity == PV_ACTIVITY_RUNNING)
        snapshot->gets_registers = capture->unwound || capture->syscall;
    if (capture->unwound || (capture->skips_unwinding && capture->syscall))
        return;
    capture->unwound = scan(snapshot, capture);
    if (!capture->unwound && !capture->skips_unwinding && !known->stack_range.has_failed)
        take_back(known->site ? pv_map_find(&snapshot->visits, known->site) : &known->work_samples);
}

static void remember(struct pv_snapshot_state *known, const struct pv_capture *capture)
{
    bool is_sleeper = pv_capture_is_context(capture) && !capture->skips_unwinding &&
                      !capture->is_active && capture->thread->activity == PV_ACTIVITY_ASLEEP;
    /* Its first capture may lack native frames, as it was only just falling asleep, and then it
     * gets a second. At a familiar place it needs none. */
    known->is_unwound |=
        capture->unwound || (is_sleeper && (known->is_current || !capture->lacks_native));
    known->is_current = pv_loss_keeps_frames(capture->loss);
    known->is_attached = capture->stack->is_attached;
    known->site = pv_capture_site(capture);
    known->outside_since =
        pv_capture_is_outside(capture) ? known->outside_since ?: capture->time : 0;
}

void pv_thread_snapshotter_note(struct pv_thread_snapshotter *snapshot, struct pv_capture *capture)
{
    struct pv_snapshot_state *known = &capture->tracked->snapshot_state;
    bool is_context_of_awake =
        pv_capture_is_context(capture) && capture->thread->activity != PV_ACTIVITY_ASLEEP;
    bool was_current = known->is_current;
    if (pv_capture_is_context(capture))
        capture->has_moved = known->has_moved |= has_moved(known, capture);
    if (is_context_of_awake && was_current)
        complete_unwinding(snapshot, capture);
    if (capture->stack)
        remember(known, capture);
    known->skipped_until =
        known->outside_since
            ? (int64_t)pv_snapshot_skip_until((__u64)known->outside_since, (__u64)capture->time)
            : 0;
    if (known->outside_since && pv_capture_may_be_work(capture))
        PV_PUSH(&snapshot->workers, capture->thread);
    /* A thread that waits for a CPU has no sample, so its site is known only now. */
    if (is_context_of_awake && !was_current && known->is_current && !known->is_unwound) {
        plan_visit(snapshot, capture->target, capture->thread);
        plan_cross_check(snapshot, capture->target, capture->thread);
    }
}

void pv_thread_snapshotter_forget(struct pv_tracked_thread *tracked)
{
    tracked->snapshot_state.is_current = tracked->snapshot_state.is_unwound = false;
}

void pv_thread_snapshotter_drop_gone(struct pv_thread_snapshotter *snapshot)
{
    for (size_t i = snapshot->workers.count; i-- > 0;)
        if (snapshot->workers.items[i]->is_gone)
            PV_SWAP_REMOVE(&snapshot->workers, &snapshot->workers.items[i]);
}

void pv_thread_snapshotter_send(struct pv_thread_snapshotter *snapshot, struct pv_target *target,
                                int64_t time, const struct pv_capture_sink *sink)
{
    struct pv_thread_snapshot threads = {snapshot->workers.items, snapshot->workers.count,
                                         snapshot->peers.items, snapshot->peers.count,
                                         snapshot->is_complete};
    sink->deliver(sink->context,
                  &(struct pv_capture){PV_CAPTURE_THREADS, target, time, .snapshot = &threads});
    snapshot->workers.count = snapshot->peers.count = snapshot->requests.count = 0;
    snapshot->requests_taken = snapshot->peer_reads = 0;
    pv_scanner_clear(&snapshot->scanner);
    snapshot->count++;
}

void pv_thread_snapshotter_release(struct pv_thread_snapshotter *snapshot)
{
    PV_ARRAY_RELEASE(&snapshot->workers);
    PV_ARRAY_RELEASE(&snapshot->peers);
    PV_ARRAY_RELEASE(&snapshot->requests);
    pv_map_release(&snapshot->visits);
    pv_scanner_release(&snapshot->scanner);
}
