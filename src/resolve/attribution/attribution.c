#include "resolve/attribution/attribution.h"

#include "base/clock.h"

/* LLVM's OpenMP runtime spins for 200 ms after a call, which is the longest known. */
#define LONGEST_SPIN (250 * PV_MILLISECOND)

enum {
    REMEMBERED_LIMIT = 45000, /* each table starts anew at this size, of 1 MB */
    TALLY_LIMIT = 4096,       /* at which a tally is halved, so that it follows a change */
    /* Threads are not read at quite the same instant, so a worker is now and then seen to work
     * beside the wrong site, or beside none. It takes this share of its work to mean anything. */
    CALLERLESS_SHARE = 6,
    FEWEST_CALLERLESS = 4,
    WORK_OF_A_CALL = 20,
};

/* Two counts, as one word of a table. */
union tally {
    uint64_t word;
    struct {
        uint16_t yes, no;
        uint32_t carry; /* the remainder of sharing out samples in their proportion */
    };
};

static union tally tally_of(const struct pv_map *tallies, uint64_t key)
{
    const uint64_t *word = pv_map_find(tallies, key);
    return (union tally){word ? *word : 0};
}

static uint64_t *slot_in(struct pv_map *table, uint64_t key)
{
    if (table->count >= REMEMBERED_LIMIT)
        pv_map_clear(table);
    return pv_map_slot(table, key);
}

static void count(struct pv_map *tallies, uint64_t key, bool is_yes)
{
    union tally tally = tally_of(tallies, key);
    ++*(is_yes ? &tally.yes : &tally.no);
    if (tally.yes + tally.no >= TALLY_LIMIT)
        tally = (union tally){.yes = tally.yes / 2, .no = tally.no / 2};
    *slot_in(tallies, key) = tally.word;
}

static bool is_in_client(const struct pv_attribution *attribution,
                         const struct pv_worker_sample *work, const struct pv_candidate *candidate)
{
    return candidate->is_exact
               ? candidate->is_in_client
               : pv_callers_have_seen(&attribution->callers, candidate->site, work->worker.client);
}

/* It is in the pool's library, or in one that uses the pool and whose code the worker runs. */
static bool may_be_caller(const struct pv_attribution *attribution,
                          const struct pv_worker_sample *work, const struct pv_candidate *candidate)
{
    const struct pv_worker *worker = &work->worker;
    if (candidate->is_exact
            ? candidate->is_in_pool
            : pv_callers_have_seen(&attribution->callers, candidate->site, worker->pool))
        return true;
    return worker->client_needs_pool && (worker->is_at_client || !worker->has_had_other_clients) &&
           is_in_client(attribution, work, candidate);
}

static bool is_known(const struct pv_attribution *attribution, const struct pv_candidate *candidate)
{
    return candidate->is_exact || pv_callers_know(&attribution->callers, candidate->site);
}

void pv_worker_sample_add_peer(struct pv_worker_sample *work,
                               const struct pv_attribution *attribution,
                               const struct pv_position *peer)
{
    if (peer->is_outside)
        return;
    struct pv_candidate candidate = {
        .site = peer->site,
        .call_path = peer->call_path,
        .stack = peer->stack,
        .is_attached = peer->is_attached,
        .has_moved = peer->has_moved,
        .is_exact = peer->native.is_exact,
        .is_in_pool = pv_position_is_in(peer, work->worker.pool),
        .is_in_client = pv_position_is_in(peer, work->worker.client),
        .is_in_job = pv_position_runs(peer, work->worker.job),
    };
    if (peer->is_asleep && !peer->has_moved && is_known(attribution, &candidate) &&
        !may_be_caller(attribution, work, &candidate))
        return;
    if (work->candidate_count < PV_CANDIDATE_LIMIT)
        work->candidates[work->candidate_count++] = candidate;
    else
        work->is_complete = false;
}

struct candidate_counts {
    size_t callers, in_client; /* those that may be the caller, and those of them in the client */
    const struct pv_candidate *caller, *caller_in_client;
    size_t unknown, unknown_detached; /* at sites of which nothing is known */
    size_t moved;
};

static struct candidate_counts count_candidates(const struct pv_attribution *attribution,
                                                const struct pv_worker_sample *work)
{
    struct candidate_counts counts = {0};
    for (size_t i = 0; i < work->candidate_count; i++) {
        const struct pv_candidate *candidate = &work->candidates[i];
        counts.moved += candidate->has_moved;
        if (!is_known(attribution, candidate)) {
            counts.unknown++;
            counts.unknown_detached += !candidate->is_attached;
        } else if (may_be_caller(attribution, work, candidate)) {
            counts.callers++;
            counts.caller = candidate;
            if (work->worker.is_at_client && is_in_client(attribution, work, candidate)) {
                counts.in_client++;
                counts.caller_in_client = candidate;
            }
        }
    }
    return counts;
}

static uint64_t site_key(const struct pv_worker_sample *work, const struct pv_candidate *candidate)
{
    return pv_hash_pair(candidate->site, work->worker.pool);
}

static bool has_no_caller(const struct pv_worker_sample *work,
                          const struct candidate_counts *counts)
{
    return work->is_complete && !counts->callers && !counts->unknown_detached;
}

/* Of the worker's own tallies for the samples that have no one caller. It mostly spins while there
 * is none, and mostly works while it is not clear which. */
static uint64_t uncharged_key(const struct pv_worker_sample *work,
                              const struct candidate_counts *counts)
{
    return pv_hash_pair(work->thread, 2 * work->worker.pool + has_no_caller(work, counts));
}

/* A caller that takes a share of the job shows what such a worker's own stack cannot. */
static enum pv_worker_activity activity_of(const struct pv_worker_sample *work,
                                           const struct candidate_counts *counts)
{
    bool is_shared = counts->callers == 1 && counts->caller->is_in_job;
    return work->worker.activity == PV_WORKER_UNKNOWN && is_shared ? PV_WORKER_WORKING
                                                                   : work->worker.activity;
}

void pv_attribution_learn(struct pv_attribution *attribution, const struct pv_worker_sample *work)
{
    struct candidate_counts counts = count_candidates(attribution, work);
    enum pv_worker_activity activity = activity_of(work, &counts);
    if (counts.callers > 1 && work->worker.is_openmp)
        *slot_in(&attribution->ambiguous_at, work->thread) = (uint64_t)work->time;
    if (activity == PV_WORKER_UNKNOWN || !work->worker.pool)
        return;
    for (size_t i = 0; i < work->candidate_count; i++)
        if (!work->candidates[i].has_moved)
            count(&attribution->by_site, site_key(work, &work->candidates[i]),
                  activity != PV_WORKER_SPINNING);
    if (!counts.moved && (!work->is_complete || counts.callers != 1))
        count(&attribution->by_site, uncharged_key(work, &counts), activity != PV_WORKER_SPINNING);
    if (activity == PV_WORKER_WORKING && work->is_complete &&
        (counts.callers || !(counts.unknown || counts.moved)))
        count(&attribution->by_thread, work->thread, counts.callers != 0);
}

static bool works_in_background(const struct pv_attribution *attribution,
                                const struct pv_worker_sample *work)
{
    union tally with_caller = tally_of(&attribution->by_thread, work->thread);
    return with_caller.no >= FEWEST_CALLERLESS &&
           with_caller.no * CALLERLESS_SHARE > with_caller.yes + with_caller.no;
}

/* A thread that holds the GIL at an unknown site is most likely running Python. */
static const struct pv_candidate *find_caller(const struct pv_attribution *attribution,
                                              const struct pv_worker_sample *work)
{
    struct candidate_counts counts = count_candidates(attribution, work);
    if (!work->is_complete || counts.unknown_detached || works_in_background(attribution, work))
        return NULL;
    if (counts.callers != 1)
        return counts.in_client == 1 ? counts.caller_in_client : NULL;
    /* An OpenMP caller runs the same code as its team. */
    const struct pv_worker *worker = &work->worker;
    bool is_other_team =
        worker->is_openmp && worker->is_at_client &&
        !pv_callers_have_seen(&attribution->callers, counts.caller->site, worker->client);
    return is_other_team ? NULL : counts.caller;
}

/* One that is known to work for callers has nothing to do while there is none. */
static bool is_out_of_work(const struct pv_attribution *attribution,
                           const struct pv_worker_sample *work)
{
    struct candidate_counts counts = count_candidates(attribution, work);
    return has_no_caller(work, &counts) && tally_of(&attribution->by_thread, work->thread).yes &&
           !works_in_background(attribution, work);
}

/* A worker that was not unwound spins in the same share of its samples as those that were. */
static bool is_spinning(struct pv_attribution *attribution, const struct pv_worker_sample *work,
                        uint64_t key)
{
    union tally works = tally_of(&attribution->by_site, key);
    if (work->worker.activity == PV_WORKER_UNKNOWN && work->worker.hides_spinning &&
        is_out_of_work(attribution, work))
        return true;
    if (work->worker.activity != PV_WORKER_UNKNOWN || !works.no)
        return work->worker.activity == PV_WORKER_SPINNING;
    uint32_t seen = (uint32_t)works.yes + works.no;
    bool spins = (works.carry += works.no) >= seen;
    works.carry %= seen;
    *pv_map_slot(&attribution->by_site, key) = works.word;
    return spins;
}

/* Workers spin on after one call and into the next, which may well make no use of them. */
static bool gives_work(const struct pv_attribution *attribution, uint64_t key)
{
    union tally works = tally_of(&attribution->by_site, key);
    return works.yes && works.yes * WORK_OF_A_CALL >= works.yes + works.no;
}

/* OpenMP gives each caller a team of its own, which may still spin when only another is calling. */
static bool may_be_of_another_team(const struct pv_attribution *attribution,
                                   const struct pv_worker_sample *work)
{
    const uint64_t *ambiguous_at = pv_map_find(&attribution->ambiguous_at, work->thread);
    return ambiguous_at && work->time < (int64_t)*ambiguous_at + LONGEST_SPIN;
}

struct pv_attribution_result pv_attribution_decide(struct pv_attribution *attribution,
                                                   const struct pv_worker_sample *work)
{
    if (!work->worker.pool)
        return (struct pv_attribution_result){NULL, work->worker.activity == PV_WORKER_SPINNING};
    const struct pv_candidate *caller = find_caller(attribution, work);
    struct candidate_counts counts = count_candidates(attribution, work);
    uint64_t key = caller ? site_key(work, caller) : uncharged_key(work, &counts);
    bool is_charged =
        caller && ((work->worker.activity == PV_WORKER_WORKING && !caller->has_moved) ||
                   (gives_work(attribution, key) && !may_be_of_another_team(attribution, work)));
    return (struct pv_attribution_result){is_charged ? caller : NULL,
                                          is_spinning(attribution, work, key)};
}

void pv_attribution_release(struct pv_attribution *attribution)
{
    pv_callers_release(&attribution->callers);
    pv_map_release(&attribution->by_site);
    pv_map_release(&attribution->by_thread);
    pv_map_release(&attribution->ambiguous_at);
}
