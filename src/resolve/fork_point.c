#include "resolve/fork_point.h"

enum {
    DEPTH_LIMIT = 256,       /* frames from the root */
    REMEMBERED_LIMIT = 3000, /* the table starts anew at this size */
};

/* Children of one parent have the same frames, so only the first of them is read. */
static bool calls_fork(struct pv_fork_points *points, struct pv_runtime *runtime,
                       const struct pv_runtime_frame *frame)
{
    if (points->forks.count >= REMEMBERED_LIMIT)
        pv_map_clear(&points->forks);
    uint64_t *known = pv_map_slot(&points->forks, frame->identity);
    if (!*known)
        *known = 1 + runtime->kind->frames->forks(runtime, frame);
    return *known > 1;
}

bool pv_fork_points_find(struct pv_fork_points *points, struct pv_frame_names *names,
                         struct pv_profile *profile, pv_process_id process,
                         const struct pv_capture *capture)
{
    const struct pv_runtime_stack *stack = capture->stack;
    if (!stack || !stack->frames.count || capture->loss != PV_LOSS_NONE ||
        capture->thread->tid != capture->target->process->pid)
        return false;
    struct pv_runtime *runtime = pv_capture_runtime(capture);
    /* A full profile's entry may stand for many processes. */
    if (!runtime->kind->frames->forks || pv_profile_is_full(profile))
        return true;
    size_t count = stack->frames.count;
    for (size_t i = count - PV_MIN(count, (size_t)DEPTH_LIMIT); i < count; i++) {
        pv_frame_id id;
        if (calls_fork(points, runtime, &stack->frames.items[i]) &&
            pv_frame_names_find(names, profile, runtime, &stack->frames.items[i], &id)) {
            const struct pv_frame *frame = pv_profile_frame(profile, id);
            profile->processes.items[process].forked_in =
                (struct pv_function_name){frame->name, frame->file};
            break;
        }
    }
    return true;
}

void pv_fork_points_release(struct pv_fork_points *points)
{
    pv_map_release(&points->forks);
}
