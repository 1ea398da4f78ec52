#include "engine/remote/muster.h"

#include "engine/looks.h"

enum {
    /* Finding out whether a worker works or spins costs more than its sample. */
    GLANCE_SPACING = 16,
    /* A call may keep its workers busy for only a part of its time, as LAPACK's do. */
    NEW_CALL_VISITS = 16,
    PLACE_LIMIT = 24000, /* fills a table of 512 KB, which then starts afresh */
};

static struct pv_mustered *mustered(const struct pv_thread *thread)
{
    return &((struct pv_tracked_thread *)thread->attachment)->mustered;
}

/* The stack is copied at once, in case the aside brings no registers. */
static void plan_look(struct pv_muster *muster, struct pv_subject *subject, struct pv_aside aside)
{
    bool expects_registers =
        aside.thread->activity == PV_ACTIVITY_RUNNING && muster->gets_registers;
    if (!expects_registers && !(aside.is_glance && mustered(aside.thread)->stack_range.has_failed))
        pv_scanner_copy(&muster->scanner, subject, aside.thread);
    PV_PUSH(&muster->asides, aside);
    muster->looks_at_worker |= mustered(aside.thread)->outside_since != 0;
}

/* How often the thread's place has been visited; or 0 if this visit does not count. */
static uint64_t visit_place(struct pv_muster *muster, const struct pv_mustered *known)
{
    if (!known->place || (known->is_attached && muster->rolls % PV_ATTACHED_LOOK_SPACING))
        return 0;
    if (muster->visits.count >= PLACE_LIMIT)
        pv_map_clear(&muster->visits);
    return ++*pv_map_slot(&muster->visits, known->place);
}

static bool may_read(struct pv_muster *muster, const struct pv_thread *peer)
{
    if (muster->peer_reads++ < PV_PEER_READ_LIMIT)
        return true;
    muster->is_complete &= mustered(peer)->is_current;
    return false;
}

static bool awaits_aside(const struct pv_muster *muster, const struct pv_thread *thread)
{
    for (size_t i = muster->asides_taken; i < muster->asides.count; i++)
        if (muster->asides.items[i].thread == thread)
            return true;
    return false;
}

/* What the workers do during a new call is not left to chance: one of them is looked at. */
static void plan_look_at_a_worker(struct pv_muster *muster, struct pv_subject *subject)
{
    struct pv_thread *worker = muster->workers.items[muster->rolls % muster->workers.count];
    if (!mustered(worker)->has_look && !awaits_aside(muster, worker))
        plan_look(muster, subject, (struct pv_aside){worker, .is_glance = true});
}

/* For a thread that is awake, and whose place is known. */
static void plan_visit(struct pv_muster *muster, struct pv_subject *subject, struct pv_thread *peer)
{
    const struct pv_mustered *known = mustered(peer);
    uint64_t visits = visit_place(muster, known);
    if (visits && visits <= NEW_CALL_VISITS && !known->is_attached)
        plan_look_at_a_worker(muster, subject);
    if (visits && pv_look_is_due(visits) && may_read(muster, peer))
        plan_look(muster, subject, (struct pv_aside){peer, .is_glance = false});
}

static void plan_peer(struct pv_muster *muster, struct pv_subject *subject, struct pv_thread *peer)
{
    struct pv_mustered *known = mustered(peer);
    known->has_moved = false;
    known->arrivals = peer->marks.arrivals;
    bool is_asleep = peer->activity == PV_ACTIVITY_ASLEEP;
    PV_PUSH(&muster->peers, peer);
    if (known->is_current && known->has_look)
        return;
    if (known->is_current && !is_asleep)
        plan_visit(muster, subject, peer);
    else if (may_read(muster, peer))
        PV_PUSH(&muster->asides, (struct pv_aside){peer, .is_glance = !is_asleep});
}

static void plan_worker(struct pv_muster *muster, struct pv_subject *subject,
                        struct pv_thread *worker)
{
    struct pv_mustered *known = mustered(worker);
    bool wants_look = pv_look_is_due(++known->work_samples);
    if ((wants_look || known->work_samples % GLANCE_SPACING == 0) && !known->has_look)
        plan_look(muster, subject, (struct pv_aside){worker, .is_glance = !wants_look});
}

/* What a worker is seen to do is set against where the other threads are just afterwards. A call
 * may have ended by then, or be in a library that it has not been seen in before. */
static void plan_cross_check(struct pv_muster *muster, struct pv_subject *subject,
                             struct pv_thread *peer)
{
    const struct pv_mustered *known = mustered(peer);
    if (muster->looks_at_worker && known->is_current && known->place && !known->is_attached &&
        !known->has_look && !awaits_aside(muster, peer) && may_read(muster, peer))
        plan_look(muster, subject, (struct pv_aside){peer, .is_glance = false});
}

void pv_muster_plan(struct pv_muster *muster, struct pv_subject *subject, int64_t time)
{
    muster->is_complete = true;
    muster->looks_at_worker = false;
    PV_EACH (worker, &muster->workers)
        plan_worker(muster, subject, *worker);
    PV_EACH (thread, &subject->threads.list) {
        if ((*thread)->activity == PV_ACTIVITY_ENDED || !(*thread)->attachment)
            continue;
        const struct pv_mustered *known = mustered(*thread);
        if (time > known->excused_until && !(known->is_current && known->outside_since))
            plan_peer(muster, subject, *thread);
    }
    PV_EACH (peer, &muster->peers)
        plan_cross_check(muster, subject, *peer);
}

bool pv_muster_next(struct pv_muster *muster, struct pv_aside *aside)
{
    if (muster->asides_taken == muster->asides.count)
        return false;
    *aside = muster->asides.items[muster->asides_taken++];
    return true;
}

/* Into or out of a call, since it was read in this tick or else since it was polled. */
static bool has_moved(const struct pv_mustered *known, const struct pv_capture *aside)
{
    if (!known->is_current)
        return aside->thread->activity == PV_ACTIVITY_RUNNING ||
               aside->thread->marks.arrivals != known->arrivals;
    return pv_capture_place(aside) != known->place &&
           !(known->is_attached && aside->stack->is_attached);
}

/* The copy was made between two readings of the thread, and counts if they agree. One that has
 * moved on and holds the GIL is running bytecode, in no library. */
static const struct pv_unwound *scan(struct pv_muster *muster, const struct pv_capture *aside)
{
    static const struct pv_unwound no_frames = {.is_scanned = true};
    const struct pv_mustered *known = &aside->tracked->mustered;
    if (aside->loss != PV_LOSS_NONE && aside->loss != PV_LOSS_TRUNCATED)
        return NULL;
    if (pv_capture_place(aside) == known->place)
        return pv_scanner_scan(&muster->scanner, aside->subject, aside->thread);
    return has_moved(known, aside) ? NULL : &no_frames;
}

/* The first looks are tried again if they fail. */
static void take_back(uint64_t *count)
{
    if (count && *count && *count <= PV_FIRST_LOOKS)
        --*count;
}

/* For a thread that is awake, and was read earlier in the tick. */
static void complete_look(struct pv_muster *muster, struct pv_capture *aside)
{
    struct pv_mustered *known = &aside->tracked->mustered;
    if (aside->thread->activity == PV_ACTIVITY_RUNNING)
        muster->gets_registers = aside->look || aside->spot;
    if (aside->look || (aside->is_glance && aside->spot))
        return;
    aside->look = scan(muster, aside);
    if (!aside->look && !aside->is_glance && !known->stack_range.has_failed)
        take_back(known->place ? pv_map_find(&muster->visits, known->place) : &known->work_samples);
}

static void remember(struct pv_mustered *known, const struct pv_capture *capture)
{
    /* A sleeper's first aside may lack a look because the thread was only just falling asleep. */
    bool is_second_try = known->is_current && capture->is_aside && !capture->is_glance &&
                         !capture->is_active && capture->thread->activity == PV_ACTIVITY_ASLEEP;
    known->is_current = capture->loss == PV_LOSS_NONE || capture->loss == PV_LOSS_TRUNCATED;
    known->has_look |= capture->look || is_second_try;
    known->is_attached = capture->stack->is_attached;
    known->place = pv_capture_place(capture);
    known->outside_since =
        pv_capture_is_outside(capture) ? known->outside_since ?: capture->time : 0;
}

void pv_muster_note(struct pv_muster *muster, struct pv_capture *capture)
{
    struct pv_mustered *known = &capture->tracked->mustered;
    bool is_aside_of_awake = capture->is_aside && capture->thread->activity != PV_ACTIVITY_ASLEEP;
    bool was_current = known->is_current;
    if (capture->is_aside)
        capture->has_moved = known->has_moved |= has_moved(known, capture);
    if (is_aside_of_awake && was_current)
        complete_look(muster, capture);
    if (capture->stack)
        remember(known, capture);
    known->excused_until =
        known->outside_since
            ? (int64_t)pv_look_excuse((__u64)known->outside_since, (__u64)capture->time)
            : 0;
    if (known->outside_since && pv_capture_may_be_work(capture))
        PV_PUSH(&muster->workers, capture->thread);
    /* A thread that waits for a CPU has no sample, so its place is known only now. */
    if (is_aside_of_awake && !was_current && known->is_current && !known->has_look) {
        plan_visit(muster, capture->subject, capture->thread);
        plan_cross_check(muster, capture->subject, capture->thread);
    }
}

void pv_muster_forget(struct pv_tracked_thread *tracked)
{
    tracked->mustered.is_current = tracked->mustered.has_look = false;
}

void pv_muster_drop_gone(struct pv_muster *muster)
{
    for (size_t i = muster->workers.count; i-- > 0;)
        if (muster->workers.items[i]->is_gone)
            PV_SWAP_REMOVE(&muster->workers, &muster->workers.items[i]);
}

void pv_muster_call_roll(struct pv_muster *muster, const struct pv_capture_sink *sink)
{
    struct pv_roll roll = {muster->workers.items, muster->workers.count, muster->peers.items,
                           muster->peers.count, muster->is_complete};
    sink->call_roll(sink->context, &roll);
    muster->workers.count = muster->peers.count = muster->asides.count = 0;
    muster->asides_taken = muster->peer_reads = 0;
    pv_scanner_clear(&muster->scanner);
    muster->rolls++;
}

void pv_muster_release(struct pv_muster *muster)
{
    PV_ARRAY_RELEASE(&muster->workers);
    PV_ARRAY_RELEASE(&muster->peers);
    PV_ARRAY_RELEASE(&muster->asides);
    pv_map_release(&muster->visits);
    pv_scanner_release(&muster->scanner);
}
