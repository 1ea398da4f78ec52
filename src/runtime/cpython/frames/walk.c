/* CPython's walker: finds a thread's states and reads their frames, from outside. */
#include "base/alloc.h"
#include "runtime/cpython/instance.h"
#include "runtime/libc/pthreads.h"

enum {
    MOVING_ATTEMPTS = 16,
    /* Frames that the copy lacks are read a moment later. The next copy has them, unless the stack
     * is too large or too restless for that. */
    ATTEMPTS_FOR_WHOLE_COPY = 3,
};

/* A thread that is alone has nobody to wait for, and is spared the reading. */
static pv_address find_awaited_gil(struct pv_cpython *self, const struct pv_cpython_thread *thread)
{
    if (!thread->pthread || self->states.threads->list.count < 2)
        return 0;
    pv_address awaited =
        pv_pthreads_awaited(&self->snapshot, self->python.tid_offset, thread->pthread);
    return awaited ? pv_gil_behind(&self->states, awaited) : 0;
}

static enum pv_attach_state locate(struct pv_runtime_thread *base, struct pv_runtime_stack *stack)
{
    struct pv_cpython *self = pv_cpython_of(base->runtime);
    struct pv_cpython_thread *thread = pv_cpython_thread_of(base);
    enum pv_attach_state attach_state =
        pv_binding_locate(&thread->binding, &self->states, &self->snapshot);
    size_t count = thread->binding.count;
    const struct pv_python_state *home = count ? &thread->binding.states[count - 1] : NULL;
    thread->home = home ? home->interpreter : 0;
    stack->has_frames = pv_binding_has_frames(&thread->binding);
    stack->thread_id = thread->pthread = home ? home->pthread : 0;
    stack->is_attached = home && thread->binding.states[0].is_attached;
    thread->inner = home ? thread->binding.states[0].interpreter : 0;
    stack->awaited_gil = stack->is_attached ? 0 : find_awaited_gil(self, thread);
    return attach_state;
}

/* A frame and its CFrame are linked one after the other, and a thread that is stopped in between
 * has one too many of either. With greenlets it has for good, so a count that is seen twice in a
 * row is passed on, as odd. */
static enum pv_loss mark_calls_from_c(struct pv_cpython *self, struct pv_cpython_thread *thread,
                                      const struct pv_python_state *state, size_t first,
                                      struct pv_runtime_stack *stack)
{
    const struct pv_layout *layout = &self->python.layout;
    int spare = pv_chain_add_cframes(&self->chain, first, &self->snapshot, layout, state->cframe);
    stack->anchors_are_odd = spare && thread->binding.count == 1 && !layout->cframe.holds_frame;
    if (spare == thread->spare_cframes || thread->binding.count > 1)
        return PV_LOSS_NONE;
    thread->spare_cframes = spare;
    return PV_LOSS_UNREADABLE;
}

static enum pv_loss walk_once(struct pv_cpython *self, struct pv_cpython_thread *thread,
                              enum pv_motion motion, struct pv_runtime_stack *stack)
{
    if (self->labeller && motion == PV_MOTION_MOVING)
        pv_labeller_expect_motion(self->labeller, thread->binding.states[0].address);
    pv_snapshot_take(&self->snapshot, self->python.process, &thread->prefetch);
    pv_codes_begin_walk(&self->codes);
    self->chain.frames.count = stack->frames.count = 0;
    stack->is_attached = stack->anchors_are_odd = false;
    stack->turn = 0;
    enum pv_loss loss = PV_LOSS_NONE;
    struct pv_python_state attached = {0};
    for (size_t i = 0; i < thread->binding.count && loss == PV_LOSS_NONE; i++) {
        struct pv_python_state state;
        if (!pv_binding_read(&self->python, &self->snapshot, &thread->binding.states[i], &state)) {
            /* A state that is gone has no frames, but one that cannot be read may have. */
            if (!pv_state_read(&self->snapshot, &self->python.layout,
                               thread->binding.states[i].address, &state))
                return PV_LOSS_UNREADABLE;
            continue;
        }
        stack->is_attached |= state.is_attached;
        stack->turn += state.turn;
        if (state.is_attached)
            attached = state;
        size_t first = self->chain.frames.count;
        if (motion == PV_MOTION_MOVING)
            loss = pv_moving_read(&self->moving, &state, thread->recent, &self->chain);
        else
            loss = pv_chain_read_still(&self->chain, &self->snapshot, &self->python.layout, &state);
        if (stack->wants_anchors && state.cframe && !self->python.layout.frame.shim_owner &&
            motion == PV_MOTION_STILL && loss == PV_LOSS_NONE)
            loss = mark_calls_from_c(self, thread, &state, first, stack);
    }
    if (!pv_loss_keeps_frames(loss))
        return loss;
    if (!pv_chain_identify(&self->chain, &self->codes, motion, stack))
        return PV_LOSS_UNREADABLE;
    if (!stack->frames.count && attached.address &&
        pv_hides_frames(&self->python.layout, attached.address, attached.cframe,
                        pv_word_in_snapshot, &self->snapshot))
        return PV_LOSS_UNREADABLE;
    if (self->watches_collector)
        thread->collection =
            pv_collector_read(&self->python, &self->snapshot, thread->inner, &self->chain, stack);
    return loss;
}

static enum pv_loss walk(struct pv_runtime_thread *base, enum pv_motion motion,
                         struct pv_runtime_stack *stack)
{
    struct pv_cpython *self = pv_cpython_of(base->runtime);
    struct pv_cpython_thread *thread = pv_cpython_thread_of(base);
    if (motion == PV_MOTION_STILL)
        return walk_once(self, thread, motion, stack);
    if (!thread->recent)
        thread->recent = PV_NEW(struct pv_recent_frames);
    for (int attempt = 1; attempt <= MOVING_ATTEMPTS; attempt++) {
        enum pv_loss loss = walk_once(self, thread, motion, stack);
        /* Code that was first seen after the frames were copied may not be the code they ran. */
        if ((loss == PV_LOSS_NONE || loss == PV_LOSS_TRUNCATED) && self->codes.copied == 0 &&
            (self->snapshot.late_reads == 0 || attempt > ATTEMPTS_FOR_WHOLE_COPY))
            return loss;
    }
    return PV_LOSS_UNSTABLE;
}

static bool confirm(struct pv_runtime *runtime, const struct pv_runtime_stack *stack)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    self->codes.distrusts_versions |= self->states.interpreter_count > 1;
    return pv_codes_confirm(&self->codes, stack);
}

const struct pv_runtime_walker pv_cpython_walker = {locate, walk, confirm};
