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

static struct pv_forks_stack cut_stack(struct pv_forks *forks, pv_stack_id id)
{
    struct pv_profile *profile = forks->profile;
    struct pv_stack top = profile->stacks.items[id];
    struct pv_forks_stack caller = forks->stacks.items[top.caller];
    enum role role = forks->roles.items[top.frame];
    if (role == ROLE_CHILD && caller.is_at_fork)
        caller.cut =
            pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, PV_FORKED_MARKER));
    bool is_python = pv_profile_frame(profile, top.frame)->kind == PV_FRAME_PYTHON;
    return (struct pv_forks_stack){
        caller.cut == top.caller ? id : pv_profile_add_stack(profile, caller.cut, top.frame),
        is_python ? role == ROLE_FORK : caller.is_at_fork,
    };
}

static bool cut_total(void *context, struct pv_total *total)
{
    const struct pv_forks *forks = context;
    total->stack = forks->stacks.items[total->stack].cut;
    return true;
}

void pv_forks_cut(struct pv_forks *forks)
{
    follow_frames(forks);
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
}
