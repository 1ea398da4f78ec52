#include "profile/transform/forks.h"

#include "profile/view/known_function.h"

enum role {
    ROLE_NONE,
    ROLE_FORK,  /* calls fork() */
    ROLE_CHILD, /* is called from there only in the child, which exits afterwards */
};

/* They also match the copies of multiprocessing in billiard and multiprocess. */
static const struct {
    struct pv_known_function function;
    enum role role;
} known[] = {
    {{"popen_fork.py", "_launch"}, ROLE_FORK},
    {{"multiprocessing/forking.py", "__init__"}, ROLE_FORK},
    {{"process.py", "_bootstrap"}, ROLE_CHILD},
    {{"multiprocessing/forkserver.py", "main"}, ROLE_FORK},
    {{"multiprocessing/forkserver.py", "_serve_one"}, ROLE_CHILD},
    {{"socketserver.py", "ForkingMixIn.process_request"}, ROLE_FORK},
    {{"socketserver.py", "finish_request"}, ROLE_CHILD},
    {{"gunicorn/arbiter.py", "spawn_worker"}, ROLE_FORK},
    {{"gunicorn/workers/base.py", "init_process"}, ROLE_CHILD},
    {{"gunicorn/workers/gthread.py", "init_process"}, ROLE_CHILD},
    {{"gunicorn/workers/ggevent.py", "init_process"}, ROLE_CHILD},
};

struct pv_forks_stack {
    pv_stack_id cut;
    bool is_at_fork; /* its last Python frame has ROLE_FORK */
};

static enum role role_of(const struct pv_profile *profile, pv_frame_id id)
{
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (pv_known_function_is(known[i].function, profile, pv_profile_frame(profile, id)))
            return known[i].role;
    return ROLE_NONE;
}

static void follow_frames(struct pv_forks *forks)
{
    for (pv_frame_id id = forks->roles.count; id < pv_intern_count(&forks->profile->frames); id++) {
        enum role role = role_of(forks->profile, id);
        forks->has_child |= role == ROLE_CHILD;
        PV_PUSH(&forks->roles, role);
    }
}

static pv_stack_id forked_root(struct pv_profile *profile)
{
    return pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, PV_FORKED_MARKER));
}

static struct pv_forks_stack cut_stack(struct pv_forks *forks, pv_stack_id id)
{
    struct pv_profile *profile = forks->profile;
    struct pv_stack top = profile->stacks.items[id];
    struct pv_forks_stack caller = forks->stacks.items[top.caller];
    enum role role = forks->roles.items[top.frame];
    if (role == ROLE_CHILD && caller.is_at_fork)
        caller.cut = forked_root(profile);
    bool is_python = pv_profile_frame(profile, top.frame)->kind == PV_FRAME_PYTHON;
    return (struct pv_forks_stack){
        caller.cut == top.caller ? id : pv_profile_add_stack(profile, caller.cut, top.frame),
        is_python ? role == ROLE_FORK : caller.is_at_fork,
    };
}

/* Replaces the callers of the outermost frame of `function`, if it has any. */
static pv_stack_id cut_at(struct pv_forks *forks, pv_stack_id whole,
                          struct pv_function_name function)
{
    struct pv_profile *profile = forks->profile;
    size_t kept = 0;
    forks->path.count = 0;
    for (pv_stack_id id = whole; id; id = profile->stacks.items[id].caller) {
        PV_PUSH(&forks->path, profile->stacks.items[id].frame);
        const struct pv_frame *frame = pv_profile_frame(profile, profile->stacks.items[id].frame);
        if (frame->name == function.name && frame->file == function.file)
            kept = forks->path.count;
    }
    bool has_caller = false;
    for (size_t i = kept; kept && i < forks->path.count; i++)
        has_caller |= pv_profile_frame(profile, forks->path.items[i])->kind == PV_FRAME_PYTHON;
    if (!has_caller)
        return whole;
    pv_stack_id stack = forked_root(profile);
    while (kept)
        stack = pv_profile_add_stack(profile, stack, forks->path.items[--kept]);
    return stack;
}

static bool cut_total(void *context, struct pv_total *total)
{
    struct pv_forks *forks = context;
    const struct pv_profile *profile = forks->profile;
    pv_process_id process = profile->threads.items[total->thread].process;
    struct pv_function_name function = profile->processes.items[process].forked_in;
    total->stack = forks->stacks.items[total->stack].cut;
    if (function.name)
        total->stack = cut_at(forks, total->stack, function);
    return true;
}

void pv_forks_cut(struct pv_forks *forks)
{
    follow_frames(forks);
    PV_EACH (process, &forks->profile->processes)
        forks->has_child |= process->forked_in.name != 0;
    if (!forks->has_child)
        return;
    size_t count = forks->profile->stacks.count;
    for (pv_stack_id id = forks->stacks.count; id < count; id++) {
        struct pv_forks_stack stack = id ? cut_stack(forks, id) : (struct pv_forks_stack){0};
        PV_PUSH(&forks->stacks, stack);
    }
    pv_profile_rewrite_totals(forks->profile, cut_total, forks);
}

void pv_forks_release(struct pv_forks *forks)
{
    PV_ARRAY_RELEASE(&forks->roles);
    PV_ARRAY_RELEASE(&forks->stacks);
    PV_ARRAY_RELEASE(&forks->path);
}
