#include "profile/analysis/episodes/verdict.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_USUAL = 4, /* runs */
    FEWEST_RETURNS = 3,
    /* Calls of one period get two ticks once for every four times that they get one. */
    ONES_FOR_A_TWO = 8,
};

/* That any of a function's runs is this long just because its calls follow each other closely. */
#define LEAST_CHANCE 1e-5
/* Of a run, the part that has to be known as one call. */
#define SINGLE_SHARE 0.8

struct usual {
    uint64_t runs, short_runs, returns;
    uint32_t longest; /* ticks of the short ones, which are more than half */
    uint32_t bound;   /* that their calls stay under */
};

static struct usual usual_of(const struct pv_runs *runs, pv_stack_id stack)
{
    const struct pv_run_lengths *lengths =
        &runs->by_function.items[pv_paths_get(&runs->context->paths, stack)->function];
    const uint32_t *counts = lengths->counts;
    struct usual usual = {.returns = lengths->returns};
    for (uint32_t bucket = 0; bucket < PV_RUN_BUCKETS; bucket++)
        usual.runs += counts[bucket];
    for (uint32_t bucket = 0; bucket < PV_RUN_BUCKETS && usual.short_runs <= usual.runs / 2;
         bucket++) {
        usual.short_runs += counts[bucket];
        usual.longest =
            bucket + 1 < PV_RUN_BUCKETS ? pv_runs_bucket_start(bucket + 1) - 1 : UINT32_MAX - 1;
    }
    bool is_under_period = usual.longest == 1 && counts[0] / ONES_FOR_A_TWO > counts[1];
    usual.bound = usual.longest + !is_under_period;
    return usual;
}

static double ratio_of(uint32_t ticks, const struct usual *usual)
{
    return (double)ticks / ((double)usual->longest + 1);
}

/* If each tick has the same chance to fall between two calls, lengths of runs are geometric. */
static bool may_be_chance(double ticks, const struct usual *usual)
{
    double longer = (double)(usual->runs - usual->short_runs + 1) / (double)(usual->runs + 2);
    return (double)usual->runs * pow(longer, (ticks - 1) / usual->longest) > LEAST_CHANCE;
}

bool pv_verdict_is_called_once(struct pv_episode_context *context, pv_stack_id stack)
{
    const struct pv_paths *paths = &context->paths;
    pv_stack_id caller = pv_paths_get(paths, stack)->caller;
    return caller && pv_statements_call_once(&context->statements, pv_paths_frame(paths, caller),
                                             pv_paths_frame(paths, stack),
                                             pv_paths_function(paths, caller).landmark ==
                                                 PV_LANDMARK_HANDLER);
}

/* What shows that all of a run lies within one call. */
enum anchor {
    ANCHOR_NONE,
    ANCHOR_WORK,   /* one callback or request */
    ANCHOR_THREAD, /* nothing has called it twice since its thread started */
};

static enum anchor anchor_at(const struct pv_episode_context *context,
                             const struct pv_frame_run *run, pv_stack_id stack)
{
    const struct pv_paths *paths = &context->paths;
    const struct pv_call_path *path = pv_paths_get(paths, stack);
    enum pv_landmark landmark = pv_paths_function(paths, stack).landmark;
    if ((path->depth == path->callback && !run->has_unknown_turn) ||
        (landmark == PV_LANDMARK_HANDLER &&
         run->request_ticks >= SINGLE_SHARE * pv_spent_ticks(&run->spent)))
        return ANCHOR_WORK;
    const struct pv_frame *frame = pv_profile_frame(context->profile, pv_paths_frame(paths, stack));
    bool is_start = landmark == PV_LANDMARK_THREAD_START ||
                    strcmp(pv_profile_string(context->profile, frame->name), "<module>") == 0;
    return path->depth == 1 && is_start ? ANCHOR_THREAD : ANCHOR_NONE;
}

static enum anchor find_anchor(struct pv_episode_context *context, const struct pv_frame_run *run,
                               pv_stack_id stack)
{
    for (;; stack = pv_paths_get(&context->paths, stack)->caller) {
        enum anchor anchor = anchor_at(context, run, stack);
        if (anchor || !pv_verdict_is_called_once(context, stack))
            return anchor;
    }
}

/* A library that waits for work does so for long whenever there is none. */
static bool is_idle(const struct pv_paths *paths, const struct pv_long_run *run, pv_stack_id stack)
{
    const struct pv_spent_place *place = pv_spent_largest(&run->run.spent);
    const struct pv_call_path *call = pv_paths_get(paths, stack),
                              *path = pv_paths_get(paths, place->stack);
    if (place->use == PV_TIME_ON_CPU || path->callback || path->handler)
        return false;
    bool waits_for_work = false;
    for (; path->depth >= call->depth; path = pv_paths_get(paths, path->caller)) {
        struct pv_path_function function = pv_paths_function(paths, path->end);
        if (function.rank == PV_BLAME_MY_CODE)
            return false;
        waits_for_work |= function.landmark == PV_LANDMARK_IDLE;
    }
    return waits_for_work || pv_paths_get(paths, place->stack)->has_loop || !call->caller ||
           pv_paths_function(paths, call->caller).rank != PV_BLAME_MY_CODE;
}

bool pv_verdict_reach(struct pv_runs *runs, const struct pv_long_run *run, pv_stack_id stack,
                      struct pv_verdict *verdict)
{
    struct pv_episode_context *context = runs->context;
    struct pv_path_function function = pv_paths_function(&context->paths, stack);
    struct usual usual = usual_of(runs, stack);
    uint32_t ticks = pv_spent_ticks(&run->run.spent);
    if (usual.short_runs < FEWEST_USUAL || ratio_of(ticks, &usual) < PV_SLOW_RATIO ||
        function.landmark == PV_LANDMARK_IMPORT || is_idle(&context->paths, run, stack))
        return false;
    enum anchor anchor = find_anchor(context, &run->run, stack);
    bool may_outlast = usual.returns < FEWEST_RETURNS && anchor != ANCHOR_WORK;
    if (may_outlast && anchor == ANCHOR_THREAD)
        return false;
    *verdict = (struct pv_verdict){
        run,
        stack,
        ticks,
        usual.bound,
        .is_single = anchor || (double)run->run.longest_wait >=
                                   SINGLE_SHARE * (double)(run->to - run->run.from),
        .may_outlast = may_outlast,
        .is_cut = run->run.has_unseen_edge || pv_episode_is_cut(context, run->run.from, INT64_MIN),
        .is_mine = function.rank == PV_BLAME_MY_CODE,
    };
    double streak = (double)run->run.longest_streak / (double)context->period;
    /* A run that is cut and may be several calls has a bound on neither side. */
    return verdict->is_single ||
           (!verdict->is_cut && !may_be_chance(PV_MIN(streak, ticks), &usual));
}

double pv_verdict_promise(const struct pv_runs *runs, const struct pv_long_run *run)
{
    const struct pv_paths *paths = &runs->context->paths;
    uint32_t ticks = pv_spent_ticks(&run->run.spent);
    const struct pv_call_path *path = pv_paths_get(paths, run->stack);
    if (is_idle(paths, run, pv_paths_cut(paths, run->stack, run->run.callers + 1)))
        return 0;
    double promise = 0;
    for (; path->depth > run->run.callers; path = pv_paths_get(paths, path->caller)) {
        struct usual usual = usual_of(runs, path->end);
        promise = PV_MAX(promise,
                         usual.short_runs < FEWEST_USUAL ? PV_SLOW_RATIO : ratio_of(ticks, &usual));
    }
    return promise;
}
