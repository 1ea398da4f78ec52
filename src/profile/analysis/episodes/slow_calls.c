#include "profile/analysis/episodes/slow_calls.h"

#include "profile/analysis/episodes/verdict.h"

enum {
    KEPT_RUNS = 2048,
    FARTHEST_CALLER = 64, /* in the list of choices */
    /* A line usually makes calls of a quarter of this one's length or less. */
    USUAL_BUCKETS_BELOW = 4,
};

struct choice {
    struct pv_verdict verdict;
    uint64_t explained; /* ticks of the choices within it */
};

struct choices {
    struct pv_runs *runs;
    PV_ARRAY(struct choice) list;
};

static void choices_release(struct choices *choices)
{
    PV_ARRAY_RELEASE(&choices->list);
}

static const struct pv_call_path *path_of(const struct pv_runs *runs, pv_stack_id stack)
{
    return pv_paths_get(&runs->context->paths, stack);
}

/* Whether the way from the outer call to the inner is the usual one, and is taken only once. */
static bool passes_through(struct pv_runs *runs, const struct pv_verdict *outer,
                           const struct pv_verdict *inner)
{
    uint32_t bucket = pv_runs_bucket(inner->ticks);
    for (const struct pv_call_path *path = path_of(runs, inner->stack);
         path->depth > path_of(runs, outer->stack)->depth; path = path_of(runs, path->caller)) {
        struct pv_callee_lengths callees =
            runs->by_caller.items[pv_paths_frame(&runs->context->paths, path->caller)];
        if (callees.bucket_sum + USUAL_BUCKETS_BELOW * callees.count > bucket * callees.count ||
            !(inner->is_single || pv_verdict_is_called_once(runs->context, path->end)))
            return false;
    }
    return true;
}

static bool says_more(struct pv_runs *runs, const struct pv_verdict *inner,
                      const struct pv_verdict *outer)
{
    if (inner->is_mine != outer->is_mine)
        return inner->is_mine || (outer->may_outlast && !inner->may_outlast);
    if (outer->may_outlast)
        return true;
    if (inner->is_single != outer->is_single)
        return inner->is_single;
    return passes_through(runs, outer, inner);
}

static struct choice *find_caller(const struct choices *choices, const struct pv_long_run *run)
{
    size_t count = choices->list.count;
    for (size_t i = count; i-- > count - PV_MIN(count, (size_t)FARTHEST_CALLER);) {
        const struct pv_long_run *other = choices->list.items[i].verdict.run;
        if (other->lane == run->lane && other->run.from <= run->run.from && other->to >= run->to)
            return &choices->list.items[i];
    }
    return NULL;
}

static void consider(struct choices *choices, const struct pv_verdict *verdict)
{
    struct choice *caller = find_caller(choices, verdict->run);
    if (caller && verdict->ticks > caller->verdict.ticks / 2) {
        if (says_more(choices->runs, verdict, &caller->verdict))
            caller->verdict = *verdict;
        return;
    }
    /* A slow call often consists of many short ones. */
    if (caller && caller->verdict.is_mine && !verdict->is_single)
        return;
    if (caller)
        caller->explained += verdict->ticks;
    PV_PUSH(&choices->list, (struct choice){.verdict = *verdict});
}

/* Callers come before what they call. */
static int in_order(const void *left, const void *right)
{
    const struct pv_long_run *a = left, *b = right;
    return PV_COMPARE(a->lane, b->lane) ?: PV_COMPARE(a->run.from, b->run.from)
        ?: PV_COMPARE(a->run.callers, b->run.callers) ?: PV_COMPARE(a->to, b->to);
}

static void choose(struct choices *choices, struct pv_long_run *long_runs, size_t count)
{
    struct pv_runs *runs = choices->runs;
    pv_array_sort(long_runs, count, sizeof(*long_runs), in_order);
    for (size_t i = 0; i < count; i++) {
        const struct pv_long_run *run = &long_runs[i];
        size_t frames = 0;
        for (const struct pv_call_path *path = path_of(runs, run->stack);
             path->depth > run->run.callers; path = path_of(runs, path->caller))
            runs->scratch[frames++] = path->end;
        for (struct pv_verdict verdict; frames--;)
            if (pv_verdict_reach(runs, run, runs->scratch[frames], &verdict))
                consider(choices, &verdict);
    }
    size_t kept = 0;
    PV_EACH (choice, &choices->list)
        if (choice->explained <= choice->verdict.ticks / 2 ||
            (choice->verdict.is_mine && choice->verdict.is_single))
            choices->list.items[kept++] = *choice;
    choices->list.count = kept;
}

static int most_promising_first(const void *left, const void *right)
{
    const struct pv_long_run *a = left, *b = right;
    return PV_COMPARE(b->promise, a->promise) ?: in_order(a, b);
}

void pv_slow_calls_make_room(struct pv_runs *runs)
{
    if (runs->long_runs.count < 2UL * KEPT_RUNS)
        return;
    PV_EACH (run, &runs->long_runs)
        run->promise = pv_verdict_promise(runs, run);
    PV_SORT(&runs->long_runs, most_promising_first);
    PV_AUTO(choices) dropped = {.runs = runs};
    choose(&dropped, runs->long_runs.items + KEPT_RUNS, runs->long_runs.count - KEPT_RUNS);
    runs->context->profile->episodes.left_out[PV_EPISODE_CALL] += dropped.list.count;
    runs->long_runs.count = KEPT_RUNS;
}

/* In cpu mode, two runs with nothing but a gap between them may be one call that waited. */
static bool goes_on_with(const struct pv_runs *runs, const struct pv_verdict *earlier,
                         const struct pv_verdict *later)
{
    return earlier->run->next_gap && earlier->run->next_gap == later->run->run.gap &&
           path_of(runs, earlier->stack)->depth == path_of(runs, later->stack)->depth;
}

/* Of the choices from `*next` on, takes those that make one call. */
static struct pv_episode take_call(const struct choices *choices, size_t *next)
{
    const struct pv_verdict *first = &choices->list.items[(*next)++].verdict, *last = first;
    struct pv_spent spent = first->run->run.spent;
    bool is_single = first->is_single;
    while (*next < choices->list.count &&
           goes_on_with(choices->runs, last, &choices->list.items[*next].verdict)) {
        last = &choices->list.items[(*next)++].verdict;
        pv_spent_merge(&spent, &last->run->run.spent);
        is_single = false;
    }
    struct pv_episode call =
        pv_spent_episode(&spent, PV_EPISODE_CALL, first->run->run.from, last->run->to);
    call.bound = !is_single ? PV_BOUND_AT_MOST : first->is_cut ? PV_BOUND_AT_LEAST : PV_BOUND_ABOUT;
    call.usual = first->usual;
    call.callees = path_of(choices->runs, call.places->stack)->depth -
                   path_of(choices->runs, first->stack)->depth;
    return call;
}

static int longest_first(const void *left, const void *right)
{
    const struct pv_episode *a = left, *b = right;
    return PV_COMPARE(b->to - b->from, a->to - a->from) ?: PV_COMPARE(a->from, b->from)
        ?: PV_COMPARE(a->thread, b->thread);
}

void pv_slow_calls_finish(struct pv_runs *runs)
{
    PV_AUTO(choices) choices = {.runs = runs};
    choose(&choices, runs->long_runs.items, runs->long_runs.count);
    PV_AUTO_ARRAY PV_ARRAY(struct pv_episode) calls = {0};
    for (size_t next = 0; next < choices.list.count;) {
        struct pv_episode call = take_call(&choices, &next);
        PV_PUSH(&calls, call);
    }
    PV_SORT(&calls, longest_first);
    struct pv_episodes *episodes = &runs->context->profile->episodes;
    for (size_t i = 0; i < PV_MIN(calls.count, (size_t)PV_MOST_EPISODES); i++)
        PV_PUSH(&episodes->list, calls.items[i]);
    episodes->left_out[PV_EPISODE_CALL] +=
        calls.count - PV_MIN(calls.count, (size_t)PV_MOST_EPISODES);
}
