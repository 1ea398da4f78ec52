#include "engine/remote/muster.h"

#include "engine/looks.h"

enum {
    /* Only a pause shows whether a worker works or spins, and it costs more than the sample. */
    GLANCE_SPACING = 16,
    PLACE_LIMIT = 24000, /* fills a table of 512 KB, which then starts afresh */
};

static struct pv_mustered *mustered(const struct pv_thread *thread)
{
    return &((struct pv_tracked_thread *)thread->attachment)->mustered;
}

/* The first looks are tried again if the thread did not stop in time. */
static void take_back(uint64_t *count)
{
    if (count && *count && *count <= PV_FIRST_LOOKS)
        --*count;
}

void pv_muster_note(struct pv_muster *muster, const struct pv_capture *capture)
{
    struct pv_mustered *known = &capture->tracked->mustered;
    if (capture->is_aside && capture->is_active && !capture->look && !capture->is_glance)
        take_back(known->place ? pv_map_find(&muster->visits, known->place) : &known->work_samples);
    if (capture->stack) {
        known->is_current = capture->loss == PV_LOSS_NONE || capture->loss == PV_LOSS_TRUNCATED;
        known->has_look |= capture->look || (capture->is_aside && !capture->is_active);
        known->is_attached = capture->stack->is_attached;
        known->place = pv_capture_place(capture);
        known->outside_since =
            pv_capture_is_outside(capture) ? known->outside_since ?: capture->time : 0;
    }
    known->excused_until =
        known->outside_since
            ? (int64_t)pv_look_excuse((__u64)known->outside_since, (__u64)capture->time)
            : 0;
    if (known->outside_since && pv_capture_may_be_work(capture))
        PV_PUSH(&muster->workers, capture->thread);
}

void pv_muster_forget(struct pv_tracked_thread *tracked)
{
    tracked->mustered.is_current = tracked->mustered.has_look = false;
}

/* How often the thread's place has been visited, if that calls for a look; or 0. */
static uint64_t visit_place(struct pv_muster *muster, const struct pv_mustered *known)
{
    if (known->is_attached && muster->rolls % PV_ATTACHED_LOOK_SPACING)
        return 0;
    if (muster->visits.count >= PLACE_LIMIT)
        pv_map_clear(&muster->visits);
    uint64_t visits = ++*pv_map_slot(&muster->visits, known->place);
    return pv_look_is_due(visits) ? visits : 0;
}

static void plan_aside(struct pv_muster *muster, struct pv_thread *peer)
{
    if (muster->asides.count < PV_PEER_READ_LIMIT)
        PV_PUSH(&muster->asides, (struct pv_aside){peer, false});
    else
        muster->is_complete &= mustered(peer)->is_current;
}

/* Returns whether the thread is in a call that has seldom been seen. */
static bool plan_peer(struct pv_muster *muster, struct pv_thread *peer)
{
    const struct pv_mustered *known = mustered(peer);
    PV_PUSH(&muster->peers, peer);
    if (known->is_current && known->has_look)
        return false;
    if (peer->activity == PV_ACTIVITY_ASLEEP) {
        plan_aside(muster, peer);
        return false;
    }
    uint64_t visits = known->place ? visit_place(muster, known) : 0;
    if (visits)
        plan_aside(muster, peer);
    return visits && visits <= PV_FIRST_LOOKS && !known->is_attached;
}

/* What the workers do during a new call is not left to chance: one of them is looked at. */
static void plan_workers(struct pv_muster *muster, bool has_new_call)
{
    for (size_t i = 0; i < muster->workers.count; i++) {
        struct pv_mustered *known = mustered(muster->workers.items[i]);
        bool wants_look = pv_look_is_due(++known->work_samples);
        bool wants_glance = known->work_samples % GLANCE_SPACING == 0 ||
                            (has_new_call && i == muster->rolls % muster->workers.count);
        if ((wants_look || wants_glance) && !known->has_look)
            PV_PUSH(&muster->asides, (struct pv_aside){muster->workers.items[i], !wants_look});
    }
}

void pv_muster_plan(struct pv_muster *muster, struct pv_subject *subject, int64_t time)
{
    bool has_new_call = false;
    muster->is_complete = true;
    PV_EACH (thread, &subject->threads.list) {
        if ((*thread)->activity == PV_ACTIVITY_ENDED || !(*thread)->attachment)
            continue;
        const struct pv_mustered *known = mustered(*thread);
        if (time > known->excused_until && !(known->is_current && known->outside_since))
            has_new_call |= plan_peer(muster, *thread);
    }
    plan_workers(muster, has_new_call);
}

void pv_muster_call_roll(struct pv_muster *muster, const struct pv_capture_sink *sink)
{
    struct pv_roll roll = {muster->workers.items, muster->workers.count, muster->peers.items,
                           muster->peers.count, muster->is_complete};
    sink->call_roll(sink->context, &roll);
    muster->workers.count = muster->peers.count = muster->asides.count = 0;
    muster->rolls++;
}

void pv_muster_release(struct pv_muster *muster)
{
    PV_ARRAY_RELEASE(&muster->workers);
    PV_ARRAY_RELEASE(&muster->peers);
    PV_ARRAY_RELEASE(&muster->asides);
    pv_map_release(&muster->visits);
}
