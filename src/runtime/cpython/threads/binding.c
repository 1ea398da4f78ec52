#include "runtime/cpython/threads/binding.h"

#include "runtime/cpython/threads/ownership.h"

bool pv_binding_read(const struct pv_python *python, struct pv_snapshot *snapshot,
                     const struct pv_python_state *bound, struct pv_python_state *now)
{
    if (!pv_state_read(snapshot, &python->layout, bound->address, now) ||
        !pv_state_is_same(bound, now))
        return false;
    pv_address holder;
    if (python->gil_holder && PV_SNAPSHOT_GET(snapshot, python->gil_holder, &holder))
        now->is_attached = holder == now->address;
    return true;
}

static void drop_dead_states(struct pv_binding *binding, const struct pv_python *python,
                             struct pv_snapshot *snapshot)
{
    size_t kept = 0;
    for (size_t i = 0; i < binding->count; i++) {
        struct pv_python_state now;
        if (pv_binding_read(python, snapshot, &binding->states[i], &now))
            binding->states[kept++] = now;
    }
    binding->count = kept;
}

bool pv_binding_has_frames(const struct pv_binding *binding)
{
    for (size_t i = 0; i < binding->count; i++)
        if (binding->states[i].frame)
            return true;
    return false;
}

static enum pv_attach_state attach_state_of(const struct pv_binding *binding,
                                            const struct pv_python *python)
{
    /* Where the GIL's holder cannot be found, any thread may be it. */
    bool may_be_attached = binding->count && !python->gil_holder && !python->layout.thread.status;
    for (size_t i = 0; i < binding->count; i++)
        may_be_attached |= binding->states[i].is_attached;
    /* A thread that is attached may have a frame by the time it is paused. */
    if (may_be_attached)
        return PV_ATTACH_ATTACHED;
    return pv_binding_has_frames(binding) ? PV_ATTACH_DETACHED : PV_ATTACH_OUTSIDE;
}

/* Of several states in one interpreter, the thread is on the newest that has frames. Failing that
 * it is on the oldest: the others are for threads that it is starting. */
static void bind_state(struct pv_binding *binding, const struct pv_python_state *state)
{
    /* A state without frames adds nothing to a stack, so any later one may take its place. */
    if (binding->count && !binding->states[binding->count - 1].frame)
        binding->count--;
    bool is_shadowed =
        binding->count && binding->states[binding->count - 1].interpreter == state->interpreter;
    if (!is_shadowed && binding->count < PV_BINDING_STATES)
        binding->states[binding->count++] = *state;
}

/* Newer interpreters are taken to be called from older ones, unless an older one is attached. */
static void put_attached_first(struct pv_binding *binding)
{
    for (size_t i = 1; i < binding->count; i++) {
        struct pv_python_state state = binding->states[i];
        if (state.is_attached) {
            memmove(&binding->states[1], &binding->states[0], i * sizeof(state));
            binding->states[0] = state;
        }
    }
}

static void rebind(struct pv_binding *binding, struct pv_states *states,
                   struct pv_snapshot *snapshot)
{
    const struct pv_python *python = states->python;
    bool is_fresh = false;
    binding->count = 0;
    PV_EACH (listed, &states->list) {
        if (!pv_ownership_is_possible(states, listed, binding->thread))
            continue;
        /* The copy must be younger than the list, in which a state may be new. */
        if (!is_fresh)
            pv_snapshot_take(snapshot, python->process, &binding->prefetch);
        is_fresh = true;
        struct pv_python_state now;
        if (pv_binding_read(python, snapshot, &listed->state, &now) &&
            pv_ownership_holds(states, listed, &now, binding->thread))
            bind_state(binding, &now);
    }
    put_attached_first(binding);
}

enum pv_attach_state pv_binding_locate(struct pv_binding *binding, struct pv_states *states,
                                       struct pv_snapshot *snapshot)
{
    const struct pv_python *python = states->python;
    pv_snapshot_take(snapshot, python->process, &binding->prefetch);
    pv_address newest = 0;
    if (!PV_SNAPSHOT_GET(snapshot, python->interpreters, &newest) || !newest)
        return PV_ATTACH_NO_RUNTIME;
    drop_dead_states(binding, python, snapshot);

    bool is_placed = pv_binding_has_frames(binding);
    if (is_placed && states->interpreter_count == 1 && newest == states->newest_interpreter)
        return attach_state_of(binding, python);
    if (pv_states_refresh(states, !is_placed && states->has_unclaimed))
        rebind(binding, states, snapshot);
    else if (!is_placed)
        return PV_ATTACH_UNKNOWN;
    return attach_state_of(binding, python);
}

void pv_binding_release(struct pv_binding *binding)
{
    pv_prefetch_set_release(&binding->prefetch);
}
