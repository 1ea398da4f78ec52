#include "source/memory/watches.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"

/* The allowance is a part of the time. What is not used is saved, up to SAVINGS. No watch starts
 * without credit, and all end at DEBT. */
enum {
    ALLOWANCE_PARTS = 120,
    /* A program that grows by so many pages a second has little time left for an answer. It gets a
     * larger allowance and, as it may be filling large buffers, is charged a part of its copying.
     */
    FAST_GROWTH = 2048,
    FAST_ALLOWANCE_PARTS = 40,
    FAST_COPYING_PARTS = 10,
    HOT_PARTS = 4,     /* a watch that costs this part of a step ends at once */
    MOVING_PARTS = 20, /* of pitviper's own time */
};
#define SAVINGS (40 * PV_MILLISECOND)
#define DEBT (60 * PV_MILLISECOND)
#define SPEED_MEMORY (250 * PV_MILLISECOND)
#define TRAP_COST (4 * PV_MICROSECOND)
#define LEAST_HOT_COST (3 * PV_MILLISECOND)

/* These count pages. */
enum {
    /* Watches start this part of all growth apart, so a long run has few. */
    SPACING_PARTS = 1000,
    LEAST_SPACING = 4,
    MOST_SPACING = 1024,
    /* After so much growth, the first register is freed whatever it has seen. */
    URGENT_SPACING = 2048,
    /* An address is chosen among so many ahead. */
    LEAST_WINDOW = 16,
    MOST_WINDOW = 1024,
    LEAST_WAIT = 128,  /* for a first write */
    MOST_WAIT = 16384, /* for the last */
    QUIET_GROWTH = 4,  /* shows that the allocator has had no room for something since */
};

enum {
    WAIT_FACTOR = 4, /* times the growth after which a first write is due */
    SMALLEST_SHARE_PARTS = 16,
    GAP_FACTOR = 3,     /* silence must outlast the longest gap between writes by this */
    PATIENT_FACTOR = 4, /* the last register waits longer, to find out about longer gaps */
    /* An address will never go quiet once it has had so many takings, and so many times the usual.
     */
    MANY_TAKINGS = 8,
    MANY_TAKINGS_FACTOR = 3,
    AVERAGING_PARTS = 4,
    FAIR_TRIAL = 12, /* watches, of which some are sure to be hit */
    FAR = 32 << 20,  /* bytes from the nearest observation */
};
#define LEAST_PATIENCE (4 * PV_MILLISECOND)
#define MOST_PATIENCE PV_SECOND
#define DECAY 0.97 /* of the patience and the usual takings, at each address that is kept */
#define LONGEST_IDLING (10 * PV_SECOND)

struct pv_error *pv_watches_open(struct pv_watches *watches, struct pv_process *process,
                                 int program_fd)
{
    int number = clock_getcpuclockid(process->pid, &watches->cpu_clock);
    if (number)
        return pv_error_errno(number, "the CPU time of the process cannot be read");
    watches->patience = LEAST_PATIENCE;
    watches->credit = SAVINGS;
    watches->stepped_at = pv_clock_now();
    watches->random = pv_hash_pair(pv_hash_secret(), (uint64_t)process->pid);
    return pv_watchpoints_open(&watches->watchpoints, process, program_fd);
}

void pv_watches_release(struct pv_watches *watches)
{
    if (watches->watchpoints.count)
        pv_log_detail("watched %" PRIu64 " addresses, which had %" PRIu64
                      " hits, for %.0f ms of the allowance",
                      watches->started, watches->hits, (double)watches->spent / PV_MILLISECOND);
    pv_watchpoints_release(&watches->watchpoints);
}

bool pv_watches_are_dead(const struct pv_watches *watches)
{
    return watches->started >= FAIR_TRIAL && !watches->hits;
}

static struct pv_watch *find(struct pv_watches *watches, pv_address address)
{
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        if (address && watches->list[i].seen.address == address)
            return &watches->list[i];
    return NULL;
}

static void charge(struct pv_watches *watches, int64_t time)
{
    watches->credit -= time;
    watches->spent += time;
}

void pv_watches_take_hit(struct pv_watches *watches, const struct pv_hit *hit)
{
    charge(watches, TRAP_COST + hit->cost);
    watches->hits++;
    struct pv_watch *watch = find(watches, hit->address);
    if (!watch)
        return;
    watch->cost += TRAP_COST + hit->cost;
    watch->writer = pv_writes_takes(&watch->seen.words, hit->words) ? hit->tid : 0;
    if (!watch->writer)
        return;
    if (watch->takings++ == 0) {
        watch->seen.first = hit->taker;
        watch->seen.first_time = hit->time;
    }
    watch->seen.last = hit->taker;
    watch->seen.last_time = hit->time;
    watch->was_taken = true;
}

pid_t pv_watches_last_writer(struct pv_watches *watches, pv_address address)
{
    const struct pv_watch *watch = find(watches, address);
    return watch ? watch->writer : 0;
}

void pv_watches_take_caller(struct pv_watches *watches, pv_address address, pv_taker taker,
                            int64_t cost)
{
    charge(watches, cost);
    struct pv_watch *watch = find(watches, address);
    if (!watch || !taker)
        return;
    watch->seen.last = taker;
    if (watch->takings == 1)
        watch->seen.first = taker;
}

void pv_watches_take_copying(struct pv_watches *watches, int64_t time)
{
    bool is_armed = false;
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        is_armed |= watches->list[i].is_armed;
    if (is_armed)
        charge(watches, watches->speed >= FAST_GROWTH ? time / FAST_COPYING_PARTS : time);
}

static bool is_quiet(const struct pv_watch *watch, const struct pv_ledger *ledger, int64_t patience)
{
    return watch->takings &&
           watch->seen.silence >= PV_MAX(patience, GAP_FACTOR * watch->longest_gap) &&
           ledger->clock - watch->clock_at_taking >= QUIET_GROWTH;
}

static enum pv_observed_verdict judge(const struct pv_watches *watches,
                                      const struct pv_watch *watch, const struct pv_ledger *ledger,
                                      int64_t patience)
{
    if (!pv_pages_is_gained(&ledger->pages, watch->seen.address))
        return PV_VERDICT_NONE;
    /* At the end of all growth, silence alone has to do. */
    if (watch->seen.silence >= PV_MAX(patience, GAP_FACTOR * watch->longest_gap))
        return watch->seen.last ? PV_VERDICT_KEPT : PV_VERDICT_NONE;
    double many = PV_MAX(MANY_TAKINGS_FACTOR * watches->usual_takings, MANY_TAKINGS);
    return (double)watch->takings >= many ? PV_VERDICT_CHANGING : PV_VERDICT_NONE;
}

static void end(struct pv_watches *watches, struct pv_watch *watch, struct pv_ledger *ledger,
                int64_t patience, int64_t now)
{
    struct pv_observation *seen = &watch->seen;
    if (watch->takings) {
        seen->verdict = judge(watches, watch, ledger, patience);
        /* A hit may have been dropped, or a thread have started too early to be watched. */
        struct pv_words words;
        if (seen->verdict == PV_VERDICT_KEPT &&
            !(pv_observations_read(&ledger->observations, seen->address, &words) &&
              pv_writes_is_unchanged(&seen->words, &words)))
            seen->verdict = PV_VERDICT_NONE;
        if (seen->verdict == PV_VERDICT_KEPT) {
            words.is_link = seen->words.is_link;
            seen->words = words;
            watches->patience = (int64_t)((double)watches->patience * DECAY);
            watches->usual_takings = PV_MAX(watches->usual_takings * DECAY, (double)watch->takings);
        }
        watches->usual_cost += (watch->whole_cost - watches->usual_cost) / AVERAGING_PARTS;
        seen->is_watched = false;
        seen->ended_at = now;
        pv_observations_put(&ledger->observations, seen);
    }
    *watch = (struct pv_watch){.is_armed = watch->is_armed};
}

/* Takes in the time since the last step, which is `elapsed`, and ends a watch that is hopeless. */
static void review(struct pv_watches *watches, struct pv_watch *watch, struct pv_ledger *ledger,
                   int64_t elapsed, int64_t cpu_time)
{
    if (watch->was_taken) {
        watch->longest_gap = PV_MAX(watch->longest_gap, watch->seen.silence);
        watches->patience = PV_MAX(watches->patience, watch->seen.silence);
        watch->taken_at = cpu_time;
        watch->clock_at_taking = ledger->clock;
        if (!watch->seen.is_watched)
            watch->gives_up_at = ledger->clock + MOST_WAIT;
    }
    watch->seen.silence = watch->takings ? cpu_time - watch->taken_at : 0;
    bool is_hot = watch->cost > PV_MAX(LEAST_HOT_COST, elapsed / HOT_PARTS);
    watch->was_taken = false;
    watch->whole_cost += watch->cost;
    watch->cost = 0;
    if (is_hot || pv_blocks_find(&ledger->blocks, watch->seen.address)) {
        end(watches, watch, ledger, watches->patience, watches->stepped_at);
    } else if (watch->takings) {
        watch->seen.is_watched = true;
        watch->seen.verdict = judge(watches, watch, ledger, watches->patience);
        pv_observations_put(&ledger->observations, &watch->seen);
    }
}

/* Whether its register is free, or can be now. */
static bool vacate(struct pv_watches *watches, struct pv_watch *watch, struct pv_ledger *ledger)
{
    bool is_patient = watch == &watches->list[PV_WATCHPOINT_LIMIT - 1];
    if (is_quiet(watch, ledger, watches->patience * (is_patient ? PATIENT_FACTOR : 1)) ||
        ledger->clock >= watch->gives_up_at)
        end(watches, watch, ledger, watches->patience, watches->stepped_at);
    return !watch->seen.address;
}

/* From 0 up to, but without, 1. */
static double draw(struct pv_watches *watches)
{
    return (double)(pv_hash_pair(++watches->random, pv_hash_secret()) >> 11) * 0x1p-53;
}

static uint64_t apart(pv_address a, pv_address b)
{
    return a > b ? a - b : b - a;
}

/* It rises with the distance from other samples, which spreads them evenly over all regions. */
static double need_of(const struct pv_watches *watches, const struct pv_ledger *ledger,
                      const struct pv_frontier *frontier)
{
    const struct pv_observations *observations = &ledger->observations;
    uint64_t distance = FAR;
    size_t above = pv_observations_index(observations, frontier->edge);
    for (size_t i = above - (above > 0); i <= above && i < observations->list.count; i++)
        distance = PV_MIN(distance, apart(observations->list.items[i].address, frontier->edge));
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        distance = PV_MIN(distance, apart(watches->list[i].seen.address, frontier->edge));
    return frontier->weight * (double)(distance + 1) * (double)(distance + 1);
}

/* Takes one of the frontiers out of the list. */
static struct pv_frontier draw_frontier(struct pv_watches *watches, struct pv_ledger *ledger)
{
    double left = 0;
    PV_EACH (frontier, &ledger->frontiers)
        left += need_of(watches, ledger, frontier);
    left *= draw(watches);
    struct pv_frontier *chosen = ledger->frontiers.items;
    while (chosen + 1 < ledger->frontiers.items + ledger->frontiers.count &&
           (left -= need_of(watches, ledger, chosen)) >= 0)
        chosen++;
    struct pv_frontier frontier = *chosen;
    PV_SWAP_REMOVE(&ledger->frontiers, chosen);
    return frontier;
}

/* The window is wider than a step's growth, so that the address does not depend on where in its
 * round the program was found. */
static bool aim(struct pv_watches *watches, struct pv_watch *watch, struct pv_ledger *ledger)
{
    const struct pv_pages *pages = &ledger->pages;
    while (ledger->frontiers.count) {
        struct pv_frontier frontier = draw_frontier(watches, ledger);
        size_t wanted = PV_MIN(PV_MAX(2 * frontier.pages, LEAST_WINDOW), MOST_WINDOW);
        size_t window = pv_pages_count_missing(pages, frontier.edge, wanted);
        double distance = draw(watches) * (double)window;
        pv_address address = (frontier.edge + (uint64_t)(distance * (double)pages->page_size)) &
                             ~(pv_address)(PV_WATCH_ALIGNMENT - 1);
        if (!window || find(watches, address) || pv_blocks_find(&ledger->blocks, address))
            continue;
        watch->seen.address = address;
        watch->gives_up_at =
            ledger->clock + LEAST_WAIT +
            WAIT_FACTOR * distance / PV_MAX(frontier.share, 1.0 / SMALLEST_SHARE_PARTS);
        PV_PUSH(&ledger->frontiers, frontier);
        return true;
    }
    return false;
}

static void move(struct pv_watches *watches, struct pv_watch *watch)
{
    int64_t start = pv_clock_thread();
    watch->is_armed = watch->seen.address != 0;
    pv_watchpoints_move(&watches->watchpoints, (size_t)(watch - watches->list),
                        watch->seen.address);
    watches->next_move = PV_MAX(watches->next_move, watches->stepped_at) +
                         MOVING_PARTS * (pv_clock_thread() - start);
}

/* Those that run have yet to be paid for. Without this, watches would come in bunches. */
static bool can_afford(const struct pv_watches *watches)
{
    int64_t owed = 0;
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        if (watches->list[i].seen.address)
            owed += PV_MAX(watches->usual_cost - watches->list[i].whole_cost, 0);
    return watches->credit > PV_MIN(owed, SAVINGS / 2);
}

static void start_watches(struct pv_watches *watches, struct pv_ledger *ledger)
{
    double spacing = PV_MIN(PV_MAX(ledger->clock / SPACING_PARTS, LEAST_SPACING), MOST_SPACING);
    double growth = ledger->clock - watches->clock_at_start;
    if (growth >= URGENT_SPACING && ledger->frontiers.count)
        end(watches, &watches->list[0], ledger, 1, watches->stepped_at);
    for (size_t i = 0; i < watches->watchpoints.count && growth >= spacing; i++) {
        struct pv_watch *watch = &watches->list[i];
        if (!ledger->frontiers.count || !vacate(watches, watch, ledger) || !can_afford(watches) ||
            !aim(watches, watch, ledger))
            continue;
        move(watches, watch);
        watches->clock_at_start = ledger->clock;
        watches->started++;
        growth -= spacing;
    }
}

static void switch_off_free(struct pv_watches *watches)
{
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        if (watches->list[i].is_armed && !watches->list[i].seen.address)
            move(watches, &watches->list[i]);
}

void pv_watches_end_all(struct pv_watches *watches, struct pv_ledger *ledger, int64_t now)
{
    for (size_t i = 0; i < watches->watchpoints.count; i++)
        end(watches, &watches->list[i], ledger, watches->patience, now);
    switch_off_free(watches);
}

void pv_watches_step(struct pv_watches *watches, struct pv_ledger *ledger, int64_t now)
{
    int64_t elapsed = now - watches->stepped_at;
    watches->stepped_at = now;
    int64_t parts = watches->speed >= FAST_GROWTH ? FAST_ALLOWANCE_PARTS : ALLOWANCE_PARTS;
    watches->credit = PV_MIN(watches->credit + elapsed / parts, SAVINGS);
    watches->speed = watches->speed * exp(-(double)elapsed / SPEED_MEMORY) +
                     (ledger->clock - watches->clock_at_step) * PV_SECOND / SPEED_MEMORY;
    watches->clock_at_step = ledger->clock;
    if (ledger->frontiers.count)
        watches->grew_at = now;

    int64_t cpu_time = 0;
    for (size_t i = 0; i < watches->watchpoints.count; i++) {
        if (!watches->list[i].seen.address)
            continue;
        cpu_time = cpu_time ?: pv_clock_read(watches->cpu_clock);
        review(watches, &watches->list[i], ledger, elapsed, cpu_time);
    }
    int64_t too_short = pv_observations_check(&ledger->observations, now);
    watches->patience = PV_MAX(watches->patience, GAP_FACTOR * too_short);
    watches->patience = PV_MIN(PV_MAX(watches->patience, LEAST_PATIENCE), MOST_PATIENCE);

    if (watches->credit < -DEBT || now - watches->grew_at > LONGEST_IDLING) {
        pv_watches_end_all(watches, ledger, now);
    } else if (watches->credit <= 0) {
        for (size_t i = 0; i < watches->watchpoints.count; i++)
            vacate(watches, &watches->list[i], ledger);
    } else if (now >= watches->next_move) {
        start_watches(watches, ledger);
    }
    switch_off_free(watches);
}
