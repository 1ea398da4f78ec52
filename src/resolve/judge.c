#include "resolve/judge.h"

#include "base/clock.h"

/* LLVM's OpenMP runtime spins for 200 ms after a call, which is the longest known. */
#define LONGEST_SPIN (250 * PV_MILLISECOND)

enum {
    REMEMBERED_LIMIT = 45000, /* each table starts anew at this size, of 1 MB */
    TALLY_LIMIT = 4096,       /* at which a tally is halved, so that it follows a change */
    /* Threads are not read at quite the same instant, so a worker is now and then seen to work
     * beside the wrong place, or beside none. It takes this share of its work to mean anything. */
    STRAYS_OF_BACKGROUND = 6,
    FEWEST_STRAYS = 4,
    WORK_OF_A_CALL = 20,
};

/* Two counts, as one word of a table. */
union tally {
    uint64_t word;
    struct {
        uint16_t yes, no;
        uint32_t owed; /* the remainder of sharing out samples in their proportion */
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

static bool is_in_task(const struct pv_judge *judge, const struct pv_case *heard,
                       const struct pv_suspect *suspect)
{
    return suspect->is_exact
               ? suspect->is_in_task
               : pv_callers_have_seen(&judge->callers, suspect->place, heard->worker.task);
}

/* It is in the pool's library, or in one that uses the pool and whose code the worker runs. */
static bool may_be_caller(const struct pv_judge *judge, const struct pv_case *heard,
                          const struct pv_suspect *suspect)
{
    const struct pv_worker *worker = &heard->worker;
    if (suspect->is_exact ? suspect->is_in_pool
                          : pv_callers_have_seen(&judge->callers, suspect->place, worker->pool))
        return true;
    return worker->task_needs_pool && (worker->is_at_task || !worker->has_had_other_tasks) &&
           is_in_task(judge, heard, suspect);
}

static bool is_known(const struct pv_judge *judge, const struct pv_suspect *suspect)
{
    return suspect->is_exact || pv_callers_know(&judge->callers, suspect->place);
}

void pv_case_add_peer(struct pv_case *open, const struct pv_judge *judge,
                      const struct pv_sighting *peer)
{
    if (peer->is_outside)
        return;
    struct pv_suspect suspect = {
        .place = peer->place,
        .route = peer->route,
        .stack = peer->stack,
        .is_attached = peer->is_attached,
        .has_moved = peer->has_moved,
        .is_exact = peer->is_exact,
        .is_in_pool = pv_sighting_is_in(peer, open->worker.pool),
        .is_in_task = pv_sighting_is_in(peer, open->worker.task),
        .is_in_job = pv_sighting_runs(peer, open->worker.job),
    };
    if (peer->is_asleep && !peer->has_moved && is_known(judge, &suspect) &&
        !may_be_caller(judge, open, &suspect))
        return;
    if (open->suspect_count < PV_SUSPECT_LIMIT)
        open->suspects[open->suspect_count++] = suspect;
    else
        open->is_complete = false;
}

struct lineup {
    size_t callers, in_task; /* those that may be the caller, and those of them in the task */
    const struct pv_suspect *caller, *caller_in_task;
    size_t strangers, detached_strangers; /* at places of which nothing is known */
    size_t movers;
};

static struct lineup line_up(const struct pv_judge *judge, const struct pv_case *heard)
{
    struct lineup lineup = {0};
    for (size_t i = 0; i < heard->suspect_count; i++) {
        const struct pv_suspect *suspect = &heard->suspects[i];
        lineup.movers += suspect->has_moved;
        if (!is_known(judge, suspect)) {
            lineup.strangers++;
            lineup.detached_strangers += !suspect->is_attached;
        } else if (may_be_caller(judge, heard, suspect)) {
            lineup.callers++;
            lineup.caller = suspect;
            if (heard->worker.is_at_task && is_in_task(judge, heard, suspect)) {
                lineup.in_task++;
                lineup.caller_in_task = suspect;
            }
        }
    }
    return lineup;
}

static uint64_t place_key(const struct pv_case *heard, const struct pv_suspect *suspect)
{
    return pv_hash_pair(suspect->place, heard->worker.pool);
}

static bool has_no_caller(const struct pv_case *heard, const struct lineup *lineup)
{
    return heard->is_complete && !lineup->callers && !lineup->detached_strangers;
}

/* Of the worker's own tallies for the samples that have no one caller. It mostly spins while there
 * is none, and mostly works while it is not clear which. */
static uint64_t left_key(const struct pv_case *heard, const struct lineup *lineup)
{
    return pv_hash_pair(heard->thread, 2 * heard->worker.pool + has_no_caller(heard, lineup));
}

/* A caller that takes a share of the job shows what such a worker's own stack cannot. */
static enum pv_doing doing_of(const struct pv_case *heard, const struct lineup *lineup)
{
    bool is_shared = lineup->callers == 1 && lineup->caller->is_in_job;
    return heard->worker.doing == PV_DOING_UNSEEN && is_shared ? PV_DOING_WORK
                                                               : heard->worker.doing;
}

void pv_judge_hear(struct pv_judge *judge, const struct pv_case *heard)
{
    struct lineup lineup = line_up(judge, heard);
    enum pv_doing doing = doing_of(heard, &lineup);
    if (lineup.callers > 1 && heard->worker.is_openmp)
        *slot_in(&judge->contests, heard->thread) = (uint64_t)heard->time;
    if (doing == PV_DOING_UNSEEN || !heard->worker.pool)
        return;
    for (size_t i = 0; i < heard->suspect_count; i++)
        if (!heard->suspects[i].has_moved)
            count(&judge->by_place, place_key(heard, &heard->suspects[i]),
                  doing != PV_DOING_SPINNING);
    if (!lineup.movers && (!heard->is_complete || lineup.callers != 1))
        count(&judge->by_place, left_key(heard, &lineup), doing != PV_DOING_SPINNING);
    if (doing == PV_DOING_WORK && heard->is_complete &&
        (lineup.callers || !(lineup.strangers || lineup.movers)))
        count(&judge->by_thread, heard->thread, lineup.callers != 0);
}

static bool works_in_background(const struct pv_judge *judge, const struct pv_case *heard)
{
    union tally with_caller = tally_of(&judge->by_thread, heard->thread);
    return with_caller.no >= FEWEST_STRAYS &&
           with_caller.no * STRAYS_OF_BACKGROUND > with_caller.yes + with_caller.no;
}

/* A thread that holds the GIL at an unknown place is most likely running Python. */
static const struct pv_suspect *find_caller(const struct pv_judge *judge,
                                            const struct pv_case *heard)
{
    struct lineup lineup = line_up(judge, heard);
    if (!heard->is_complete || lineup.detached_strangers || works_in_background(judge, heard))
        return NULL;
    if (lineup.callers != 1)
        return lineup.in_task == 1 ? lineup.caller_in_task : NULL;
    /* An OpenMP caller runs the same code as its team. */
    const struct pv_worker *worker = &heard->worker;
    bool is_other_team = worker->is_openmp && worker->is_at_task &&
                         !pv_callers_have_seen(&judge->callers, lineup.caller->place, worker->task);
    return is_other_team ? NULL : lineup.caller;
}

/* One that is known to work for callers has nothing to do while there is none. */
static bool is_out_of_work(const struct pv_judge *judge, const struct pv_case *heard)
{
    struct lineup lineup = line_up(judge, heard);
    return has_no_caller(heard, &lineup) && tally_of(&judge->by_thread, heard->thread).yes &&
           !works_in_background(judge, heard);
}

/* A worker that was not looked at spins in the same share of its samples as those that were. */
static bool is_spinning(struct pv_judge *judge, const struct pv_case *heard, uint64_t key)
{
    union tally works = tally_of(&judge->by_place, key);
    if (heard->worker.doing == PV_DOING_UNSEEN && heard->worker.hides_spinning &&
        is_out_of_work(judge, heard))
        return true;
    if (heard->worker.doing != PV_DOING_UNSEEN || !works.no)
        return heard->worker.doing == PV_DOING_SPINNING;
    uint32_t looks = (uint32_t)works.yes + works.no;
    bool spins = (works.owed += works.no) >= looks;
    works.owed %= looks;
    *pv_map_slot(&judge->by_place, key) = works.word;
    return spins;
}

/* Workers spin on after one call and into the next, which may well make no use of them. */
static bool gives_work(const struct pv_judge *judge, uint64_t key)
{
    union tally works = tally_of(&judge->by_place, key);
    return works.yes && works.yes * WORK_OF_A_CALL >= works.yes + works.no;
}

/* OpenMP gives each caller a team of its own, which may still spin when only another is calling. */
static bool may_be_of_another_team(const struct pv_judge *judge, const struct pv_case *heard)
{
    const uint64_t *contest = pv_map_find(&judge->contests, heard->thread);
    return contest && heard->time < (int64_t)*contest + LONGEST_SPIN;
}

struct pv_ruling pv_judge_decide(struct pv_judge *judge, const struct pv_case *heard)
{
    if (!heard->worker.pool)
        return (struct pv_ruling){NULL, heard->worker.doing == PV_DOING_SPINNING};
    const struct pv_suspect *caller = find_caller(judge, heard);
    struct lineup lineup = line_up(judge, heard);
    uint64_t key = caller ? place_key(heard, caller) : left_key(heard, &lineup);
    bool is_charged = caller && ((heard->worker.doing == PV_DOING_WORK && !caller->has_moved) ||
                                 (gives_work(judge, key) && !may_be_of_another_team(judge, heard)));
    return (struct pv_ruling){is_charged ? caller : NULL, is_spinning(judge, heard, key)};
}

void pv_judge_release(struct pv_judge *judge)
{
    pv_callers_release(&judge->callers);
    pv_map_release(&judge->by_place);
    pv_map_release(&judge->by_thread);
    pv_map_release(&judge->contests);
}
