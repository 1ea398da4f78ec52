#include "profile/analysis/episodes/runs.h"

#include <string.h>

/* A gap may be a wait for a CPU or for the GIL within one call, or the time between two calls. A
 * sample that follows no gap earns its thread one and a half times its length for gaps, up to this
 * much. Where waits are sampled, a gap only means that samples were lost. */
#define MOST_CREDIT (50 * PV_MILLISECOND)
#define MOST_CREDIT_WITH_WAITS (200 * PV_MILLISECOND)

/* How some runs end. */
struct ending {
    uint64_t lane;
    int64_t time;
    uint32_t gap;
    bool is_unseen;
    bool is_return; /* the next sample shows that their calls are over */
    bool is_last;
};

static void make_room(struct pv_runs *runs)
{
    const struct pv_paths *paths = &runs->context->paths;
    while (runs->by_function.count < paths->functions.count)
        PV_PUSH(&runs->by_function, (struct pv_run_lengths){0});
    while (runs->by_caller.count < paths->frame_functions.count)
        PV_PUSH(&runs->by_caller, (struct pv_callee_lengths){0});
}

static void count_run(struct pv_runs *runs, pv_stack_id stack, uint32_t bucket, bool has_returned)
{
    const struct pv_paths *paths = &runs->context->paths;
    const struct pv_call_path *path = pv_paths_get(paths, stack);
    struct pv_run_lengths *lengths = &runs->by_function.items[path->function];
    lengths->counts[bucket] = pv_spent_sum(lengths->counts[bucket], 1);
    lengths->returns = pv_spent_sum(lengths->returns, has_returned);
    if (!path->caller)
        return;
    struct pv_callee_lengths *callees = &runs->by_caller.items[pv_paths_frame(paths, path->caller)];
    callees->count++;
    callees->bucket_sum += bucket;
}

static void pass_to_caller(struct pv_frame_run *caller, const struct pv_frame_run *run)
{
    caller->longest_wait = PV_MAX(caller->longest_wait, run->longest_wait);
    caller->longest_streak = PV_MAX(caller->longest_streak, run->longest_streak);
    caller->request_ticks = pv_spent_sum(caller->request_ticks, run->request_ticks);
    caller->has_unknown_turn |= run->has_unknown_turn;
    pv_spent_merge(&caller->spent, &run->spent);
}

/* Ends the runs of all frames but the first `kept`. */
static void end_runs(struct pv_runs *runs, struct pv_open_runs *open, size_t kept,
                     const struct ending *ending)
{
    while (open->frames.count > kept) {
        struct pv_frame_run *run = &open->runs.items[open->runs.count - 1];
        uint32_t ticks = pv_spent_ticks(&run->spent), bucket = pv_runs_bucket(ticks);
        size_t callers = PV_MAX((size_t)run->callers, kept);
        if (ticks >= PV_SHORTEST_SLOW) {
            struct pv_long_run ended = {*run, ending->time, ending->lane,
                                        open->frames.items[open->frames.count - 1],
                                        .next_gap = ending->gap};
            ended.run.callers = (uint32_t)callers;
            ended.run.has_unseen_edge |= ending->is_unseen;
            PV_PUSH(&runs->long_runs, ended);
        }
        bool has_returned = ending->is_return || (ending->is_last && !run->gap);
        while (open->frames.count > callers)
            count_run(runs, open->frames.items[--open->frames.count], bucket, has_returned);
        if (run->callers == callers && --open->runs.count)
            pass_to_caller(run - 1, run);
    }
}

static void begin_run(struct pv_open_runs *open, size_t callers, int64_t time,
                      const struct ending *before)
{
    PV_RESERVE(&open->runs, open->runs.count + 1);
    struct pv_frame_run *run = &open->runs.items[open->runs.count++];
    memset(run, 0, offsetof(struct pv_frame_run, spent));
    pv_spent_clear(&run->spent);
    run->from = time;
    run->callers = (uint32_t)callers;
    run->gap = before->gap;
    run->has_unseen_edge = before->is_unseen;
}

/* Puts a path's frames into the scratch space, but for the first ones that are the open ones, line
 * for line. Returns how many those are. */
static size_t spell_out(struct pv_runs *runs, const struct pv_open_runs *open,
                        const struct pv_call_path *path)
{
    size_t depth = path->depth;
    for (pv_stack_id stack = path->end;
         depth && (depth > open->frames.count || open->frames.items[depth - 1] != stack);
         stack = pv_paths_get(&runs->context->paths, stack)->caller)
        runs->scratch[--depth] = stack;
    return depth;
}

static int32_t line_of(const struct pv_paths *paths, pv_stack_id stack)
{
    return pv_profile_frame(paths->profile, pv_paths_frame(paths, stack))->line;
}

/* How many frames may be the same calls as before, given that the first `equal` are. Stacks can
 * differ in nothing but native frames. */
static size_t count_alike(const struct pv_runs *runs, const struct pv_open_runs *open, size_t equal,
                          size_t depth)
{
    const struct pv_paths *paths = &runs->context->paths;
    for (; equal < PV_MIN(depth, open->frames.count); equal++) {
        pv_stack_id before = open->frames.items[equal], now = runs->scratch[equal];
        if (pv_paths_get(paths, before)->function != pv_paths_get(paths, now)->function)
            break;
        if (line_of(paths, before) != line_of(paths, now))
            return equal + 1;
    }
    return equal;
}

/* The same by what else the step tells. */
static size_t count_lasting(const struct pv_open_runs *open, const struct pv_episode_step *step)
{
    const struct pv_call_path *path = step->path;
    uint32_t request = step->sample->request;
    size_t lasting = path->depth;
    if (step->continuity == PV_CONTINUITY_NEW_TURN && path->callback)
        lasting = PV_MIN(lasting, path->callback - 1UL);
    else if (step->continuity == PV_CONTINUITY_NEW_TURN && step->follows_gevent && !path->has_loop)
        lasting = 0;
    if (request && open->request && request != open->request && path->handler)
        lasting = PV_MIN(lasting, path->handler - 1UL);
    return lasting;
}

/* Whether the thread is known to be at the same work as at its last sample. */
static bool is_tied(const struct pv_open_runs *open, const struct pv_episode_step *step)
{
    uint32_t request = step->sample->request;
    return step->continuity == PV_CONTINUITY_UNMOVED ||
           (step->continuity == PV_CONTINUITY_SAME_TURN && step->path->callback) ||
           (request && request == open->request && step->path->handler);
}

static bool crosses_gap(const struct pv_episode_context *context, struct pv_open_runs *open,
                        const struct pv_episode_step *step)
{
    int64_t slack =
        (context->has_waits ? PV_EPISODE_SLACK * context->period : 0) + context->period / 2;
    int64_t most =
        PV_MAX(context->has_waits ? MOST_CREDIT_WITH_WAITS : MOST_CREDIT, context->period);
    int64_t gap = step->is_first ? 0 : step->sample->time - step->before;
    if (gap <= slack) {
        open->credit =
            PV_MIN(open->credit + PV_MIN(step->end - step->sample->time, most) * 3 / 2, most);
        return true;
    }
    bool crosses = gap <= open->credit + slack || is_tied(open, step);
    open->credit = PV_MAX(open->credit - gap, 0);
    open->streak_since = step->sample->time;
    return crosses;
}

static void add_sample(struct pv_open_runs *open, const struct pv_episode_step *step)
{
    const struct pv_sample *sample = step->sample;
    struct pv_frame_run *run = &open->runs.items[open->runs.count - 1];
    if (step->continuity != PV_CONTINUITY_UNMOVED || step->is_first)
        open->still_since = pv_category_is_wait(sample->category) ? sample->time : step->end;
    run->longest_wait = PV_MAX(run->longest_wait, step->end - PV_MAX(open->still_since, run->from));
    run->longest_streak =
        PV_MAX(run->longest_streak, step->end - PV_MAX(open->streak_since, run->from));
    run->request_ticks = pv_spent_sum(run->request_ticks, sample->request ? sample->weight : 0);
    run->has_unknown_turn |= step->continuity == PV_CONTINUITY_UNKNOWN;
    pv_spent_add(&run->spent, sample, step->path);
}

void pv_runs_take(struct pv_runs *runs, struct pv_open_runs *open,
                  const struct pv_episode_step *step)
{
    make_room(runs);
    size_t depth = step->path->depth, equal = spell_out(runs, open, step->path);
    size_t lasting = PV_MIN(count_alike(runs, open, equal, depth), count_lasting(open, step));
    bool crosses = crosses_gap(runs->context, open, step);
    struct ending ending = {step->lane, step->before,
                            .is_unseen = !crosses && runs->context->has_waits, .is_return = true};
    end_runs(runs, open, lasting, &ending);
    if (!crosses && lasting) {
        struct ending at_gap = ending;
        at_gap.is_return = false;
        at_gap.gap = runs->context->has_waits ? 0 : ++runs->gaps;
        end_runs(runs, open, 0, &at_gap);
        begin_run(open, 0, step->sample->time, &at_gap);
    }
    if (depth > lasting)
        begin_run(open, lasting, step->sample->time, &ending);
    open->request = step->sample->request ?: open->request;
    if (!depth)
        return;
    PV_RESERVE(&open->frames, depth);
    memcpy(open->frames.items + equal, runs->scratch + equal,
           (depth - equal) * sizeof(pv_stack_id));
    open->frames.count = depth;
    add_sample(open, step);
}

void pv_runs_close(struct pv_runs *runs, struct pv_open_runs *open, uint64_t lane, int64_t end)
{
    const struct pv_episode_context *context = runs->context;
    bool is_unseen =
        !context->profile->run.is_complete && pv_episode_is_cut(context, INT64_MAX, end);
    end_runs(runs, open, 0,
             &(struct ending){lane, end, .is_unseen = is_unseen, .is_last = !is_unseen});
    pv_open_runs_release(open);
}

void pv_open_runs_release(struct pv_open_runs *open)
{
    PV_ARRAY_RELEASE(&open->frames);
    PV_ARRAY_RELEASE(&open->runs);
}

void pv_runs_release(struct pv_runs *runs)
{
    PV_ARRAY_RELEASE(&runs->by_function);
    PV_ARRAY_RELEASE(&runs->by_caller);
    PV_ARRAY_RELEASE(&runs->long_runs);
}
