#include "profile/analysis/episodes/stalls.h"

#include <string.h>

enum {
    MOST_LONG_TURNS = 2 * PV_MOST_EPISODES,
    MOST_GEVENT_LANES = 10000,
};

/* The depth of the first frame that a loop without frames has called, or 0. */
static uint32_t find_native_loop(struct pv_episode_context *context, pv_stack_id stack)
{
    const struct pv_paths *paths = &context->paths;
    for (const struct pv_call_path *path = pv_paths_get(paths, stack); path->caller;
         path = pv_paths_get(paths, path->caller))
        if (pv_profile_frame(context->profile, pv_paths_frame(paths, path->end))->is_entry &&
            pv_statements_run_loop(&context->statements, pv_paths_frame(paths, path->caller)))
            return pv_paths_function(paths, path->end).landmark == PV_LANDMARK_SETUP ? 0
                                                                                     : path->depth;
    return 0;
}

/* In cpu mode no tick may ever find the hub. But on a process's first thread, only a greenlet has
 * one of the user's functions at its root. */
static bool is_spawned_by_gevent(struct pv_episode_context *context, const struct pv_turn *turn,
                                 pv_stack_id stack)
{
    const struct pv_profile *profile = context->profile;
    const struct pv_profile_thread *thread = &profile->threads.items[turn->spent.places->thread];
    pv_frame_id root = pv_paths_frame(&context->paths, pv_paths_cut(&context->paths, stack, 1));
    return (thread->tid ?: (int32_t)turn->lane) == profile->processes.items[thread->process].pid &&
           strcmp(pv_profile_string(profile, pv_profile_frame(profile, root)->name), "<module>") !=
               0 &&
           pv_statements_import_gevent(&context->statements, root);
}

/* The depth at which a stack's callback starts, or 0 if it is in none. */
static uint32_t callback_of(struct pv_stall_search *search, const struct pv_turn *turn,
                            pv_stack_id stack)
{
    const struct pv_call_path *path = pv_paths_get(&search->context->paths, stack);
    if (path->has_loop || path->is_in_pool || !path->depth || !turn->is_counted)
        return PV_MIN(path->callback, path->depth);
    return find_native_loop(search->context, stack)
               ?: pv_map_find(&search->gevent_lanes, turn->lane) ||
                      is_spawned_by_gevent(search->context, turn, stack);
}

static uint32_t callback_of_turn(struct pv_stall_search *search, const struct pv_turn *turn)
{
    return callback_of(search, turn, turn->first)
               ? callback_of(search, turn, pv_spent_largest(&turn->spent)->stack)
               : 0;
}

static int longest_first(const void *left, const void *right)
{
    const struct pv_turn *a = left, *b = right;
    return PV_COMPARE(b->to - b->from, a->to - a->from) ?: PV_COMPARE(a->from, b->from)
        ?: PV_COMPARE(a->lane, b->lane);
}

/* As late as can be, since a hub or a source file may show only after a stall. */
static void keep_stalls(struct pv_stall_search *search)
{
    PV_SORT(&search->long_turns, longest_first);
    size_t kept = 0;
    PV_EACH (turn, &search->long_turns) {
        if (!callback_of_turn(search, turn))
            continue;
        if (kept < PV_MOST_EPISODES)
            search->long_turns.items[kept++] = *turn;
        else
            search->context->profile->episodes.left_out[PV_EPISODE_STALL]++;
    }
    search->long_turns.count = kept;
}

static void end_turn(struct pv_stall_search *search, struct pv_turn *turn, bool is_end_seen)
{
    const struct pv_episode_context *context = search->context;
    if (turn->spent.count &&
        turn->to - turn->from >= pv_stall_shortest(search->threshold, context->period)) {
        const struct pv_call_path *path = pv_paths_get(&context->paths, turn->first);
        turn->is_partial |= !is_end_seen;
        if (path->callback || (turn->is_counted && !path->has_loop))
            PV_PUSH(&search->long_turns, *turn);
        if (search->long_turns.count == MOST_LONG_TURNS)
            keep_stalls(search);
    }
    pv_spent_clear(&turn->spent);
}

void pv_stall_search_take(struct pv_stall_search *search, struct pv_turn *turn,
                          const struct pv_episode_step *step)
{
    const struct pv_sample *sample = step->sample;
    if (step->path->has_gevent && !step->path->is_in_pool &&
        search->gevent_lanes.count < MOST_GEVENT_LANES)
        *pv_map_slot(&search->gevent_lanes, step->lane) = true;
    if (step->continuity < PV_CONTINUITY_SAME_TURN || !turn->spent.count) {
        bool is_edge_seen =
            step->continuity == PV_CONTINUITY_NEW_TURN && !step->is_first &&
            sample->time - step->before <= PV_EPISODE_SLACK * search->context->period;
        end_turn(search, turn, is_edge_seen);
        turn->from = sample->time;
        turn->lane = step->lane;
        turn->first = sample->stack;
        turn->is_counted = step->continuity == PV_CONTINUITY_NEW_TURN;
        turn->is_partial = !is_edge_seen;
    }
    turn->is_counted |= step->continuity == PV_CONTINUITY_SAME_TURN;
    turn->to = step->end;
    pv_spent_add(&turn->spent, sample, step->path);
}

void pv_stall_search_close(struct pv_stall_search *search, struct pv_turn *turn)
{
    end_turn(search, turn, false);
}

void pv_stall_search_finish(struct pv_stall_search *search)
{
    struct pv_episode_context *context = search->context;
    keep_stalls(search);
    PV_EACH (turn, &search->long_turns) {
        struct pv_episode stall =
            pv_spent_episode(&turn->spent, PV_EPISODE_STALL, turn->from, turn->to);
        stall.bound = turn->is_partial ? PV_BOUND_AT_LEAST : PV_BOUND_ABOUT;
        stall.callees = pv_paths_get(&context->paths, stall.places->stack)->depth -
                        PV_MAX(callback_of_turn(search, turn), 1U);
        PV_PUSH(&context->profile->episodes.list, stall);
    }
    context->profile->episodes.has_loop |= search->gevent_lanes.count || search->long_turns.count;
}

void pv_stall_search_release(struct pv_stall_search *search)
{
    PV_ARRAY_RELEASE(&search->long_turns);
    pv_map_release(&search->gevent_lanes);
}
