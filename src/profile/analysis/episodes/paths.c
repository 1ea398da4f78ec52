#include "profile/analysis/episodes/paths.h"

#include <string.h>

static bool is_loss(const char *name)
{
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        if (loss != PV_LOSS_UNWIND_FAILED && pv_loss_causes[loss].frame &&
            strcmp(name, pv_loss_causes[loss].frame) == 0)
            return true;
    return false;
}

static struct pv_path_function describe(const struct pv_profile *profile,
                                        const struct pv_frame *frame)
{
    if (frame->kind == PV_FRAME_MARKER)
        return (struct pv_path_function){.is_loss =
                                             is_loss(pv_profile_string(profile, frame->name))};
    if (frame->kind == PV_FRAME_NATIVE || frame->kind == PV_FRAME_KERNEL)
        return (struct pv_path_function){.rank = PV_BLAME_NATIVE};
    enum pv_blame_rank rank = pv_blame_rank_of(profile, frame);
    /* The user may have a queue.py too. */
    return (struct pv_path_function){
        rank, rank == PV_BLAME_MY_CODE ? PV_LANDMARK_NONE : pv_landmark_of(profile, frame),
        .is_in_paths = true};
}

static uint32_t function_of(struct pv_paths *paths, const struct pv_frame *frame)
{
    bool is_native = frame->kind == PV_FRAME_NATIVE || frame->kind == PV_FRAME_KERNEL;
    const uint32_t key[] = {frame->name, frame->file, (uint32_t)frame->first_line, frame->kind};
    uint32_t id = pv_intern_add(&paths->function_keys, key, is_native ? 0 : sizeof(key));
    if (id == paths->functions.count)
        PV_PUSH(&paths->functions, describe(paths->profile, frame));
    return id;
}

static void pass_landmark(struct pv_call_path *path, enum pv_landmark landmark)
{
    switch (landmark) {
    case PV_LANDMARK_DISPATCH:
        path->has_loop = true;
        path->callback = path->depth + 1;
        break;
    case PV_LANDMARK_HUB:
    case PV_LANDMARK_ITERATION:
    case PV_LANDMARK_RUNNER:
        path->has_gevent |= landmark == PV_LANDMARK_HUB;
        path->has_loop = true;
        path->callback = 0;
        break;
    case PV_LANDMARK_GREENLET:
        path->has_gevent = true;
        break;
    case PV_LANDMARK_POOL:
        path->is_in_pool = true;
        path->callback = 0;
        break;
    case PV_LANDMARK_HANDLER:
        path->handler = path->handler ?: path->depth;
        break;
    default:
        break;
    }
}

static bool starts_callback(const struct pv_paths *paths, pv_stack_id caller, pv_stack_id stack)
{
    return caller && pv_paths_function(paths, caller).landmark == PV_LANDMARK_RUNNER &&
           pv_paths_function(paths, stack).landmark != PV_LANDMARK_SETUP &&
           pv_profile_frame(paths->profile, pv_paths_frame(paths, stack))->is_entry;
}

static struct pv_call_path extend(const struct pv_paths *paths, struct pv_call_path path,
                                  pv_stack_id stack)
{
    struct pv_path_function function = pv_paths_function(paths, stack);
    path.is_incomplete |= function.is_loss;
    if (function.is_in_paths && path.depth < PV_DEEPEST_PATH) {
        path.caller = path.end;
        path.end = stack;
        path.function = paths->frame_functions.items[pv_paths_frame(paths, stack)];
        path.depth++;
        if (starts_callback(paths, path.caller, stack))
            path.callback = path.depth;
        pass_landmark(&path, function.landmark);
    }
    /* The line that started a server is not to blame for what that does. */
    bool starts_work =
        path.end == stack && (path.depth == path.callback || path.depth == path.handler);
    if (!path.charged || starts_work ||
        function.rank >= pv_paths_function(paths, path.charged).rank)
        path.charged = stack;
    return path;
}

void pv_paths_update(struct pv_paths *paths)
{
    const struct pv_profile *profile = paths->profile;
    for (pv_frame_id id = paths->frame_functions.count; id < pv_intern_count(&profile->frames);
         id++) {
        uint32_t function = function_of(paths, pv_profile_frame(profile, id));
        PV_PUSH(&paths->frame_functions, function);
    }
    struct pv_call_path *by_stack = PV_RESERVE(&paths->by_stack, profile->stacks.count);
    by_stack[0] = (struct pv_call_path){0};
    for (size_t id = PV_MAX(paths->by_stack.count, 1UL); id < profile->stacks.count; id++)
        by_stack[id] = extend(paths, by_stack[profile->stacks.items[id].caller], (pv_stack_id)id);
    paths->by_stack.count = profile->stacks.count;
}

void pv_paths_release(struct pv_paths *paths)
{
    PV_ARRAY_RELEASE(&paths->by_stack);
    PV_ARRAY_RELEASE(&paths->frame_functions);
    PV_ARRAY_RELEASE(&paths->functions);
    pv_intern_release(&paths->function_keys);
}

pv_stack_id pv_paths_cut(const struct pv_paths *paths, pv_stack_id stack, uint32_t depth)
{
    const struct pv_call_path *path = pv_paths_get(paths, stack);
    while (path->depth > depth)
        path = pv_paths_get(paths, path->caller);
    return path->end;
}
