#include "resolve/fork_point.h"

#include "resolve/state.h"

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
                         struct pv_profile *profile, const struct pv_process_entry *entry,
                         const struct pv_capture *capture)
{
    struct pv_profile_process *child = &profile->processes.items[entry->id];
    if (!capture->stack || !capture->stack->frames.count || capture->loss != PV_LOSS_NONE ||
        capture->thread->tid != capture->target->process->pid)
        return false;
    if (pv_profile_is_full(profile)) /* its entry may stand for many */
        return true;
    struct pv_runtime *runtime = pv_capture_runtime(capture);
    unsigned left = entry->fork_count;
    size_t count = runtime->kind->frames->forks ? capture->stack->frames.count : 0;
    for (size_t depth = 0; left && depth < PV_MIN(count, (size_t)DEPTH_LIMIT); depth++) {
        const struct pv_runtime_frame *frame = &capture->stack->frames.items[count - 1 - depth];
        pv_frame_id id;
        if (!calls_fork(points, runtime, frame) ||
            !pv_frame_names_find(names, profile, runtime, frame, &id))
            continue;
        const struct pv_frame *named = pv_profile_frame(profile, id);
        child->forked_in = (struct pv_function_name){named->name, named->file};
        left--;
    }
    return true;
}

void pv_fork_points_release(struct pv_fork_points *points)
{
    pv_map_release(&points->forks);
}
