#include "runtime/cpython/threads/states.h"

#include "base/hash.h"
#include "runtime/cpython/frames/chain.h"
#include "runtime/cpython/frames/cycle.h"
#include "runtime/libc/pthreads.h"

enum {
    STATE_LIMIT = 1 << 17,
    /* While threads start and end at full speed, a reading often meets a state that was freed. */
    ATTEMPTS = 24,
};

bool pv_state_read(struct pv_snapshot *snapshot, const struct pv_layout *layout, pv_address address,
                   struct pv_python_state *state)
{
    struct pv_state_bytes copy;
    if (!pv_snapshot_read(snapshot, address, copy.bytes, layout->thread.size))
        return false;
    pv_decode_state(layout, &copy, address, state);
    if (!layout->cframe.holds_frame || !state->cframe)
        return true;
    return PV_SNAPSHOT_GET(snapshot, state->cframe + layout->cframe.frame, &state->frame);
}

static pv_address read_pointer(struct pv_states *states, pv_address address)
{
    pv_address pointer = 0;
    return PV_SNAPSHOT_GET(&states->snapshot, address, &pointer) ? pointer : 0;
}

static pv_inner_tid tid_at(struct pv_states *states, pv_address pthread, uint32_t offset)
{
    pv_inner_tid tid = {0};
    return pthread && PV_SNAPSHOT_GET(&states->snapshot, pthread + offset, &tid)
               ? tid
               : (pv_inner_tid){0};
}

static pv_inner_tid claimed_tid(struct pv_states *states, const struct pv_python_state *state)
{
    struct pv_python *python = states->python;
    for (const uint32_t *offset = pv_pthreads_usual_tid_offsets; !python->tid_offset && *offset;
         offset++)
        if (pv_threads_find_inner(states->threads, tid_at(states, state->pthread, *offset)))
            python->tid_offset = *offset;
    if (!python->tid_offset)
        return (pv_inner_tid){(int32_t)state->birth_tid};
    return tid_at(states, state->pthread, python->tid_offset);
}

static uint64_t hash_heads(struct pv_states *states)
{
    const struct pv_layout *layout = &states->python->layout;
    pv_snapshot_take(&states->snapshot, states->python->process, &states->heads_prefetch);
    uint64_t hash = 0;
    pv_address interpreter = read_pointer(states, states->python->interpreters);
    for (int i = 0; interpreter && i < PV_PYTHON_INTERPRETER_LIMIT; i++) {
        struct pv_python_state head = {0};
        pv_address address = read_pointer(states, interpreter + layout->interpreter.threads);
        /* Before 3.7 states have no id, and a successor can differ in nothing but its tid. */
        pv_inner_tid tid = {0};
        if (address && pv_state_read(&states->snapshot, layout, address, &head) && !head.id)
            tid = claimed_tid(states, &head);
        const uint64_t facts[] = {interpreter,  address, head.next,
                                  head.pthread, head.id, (uint64_t)tid.value};
        hash = pv_hash_bytes(facts, sizeof(facts), hash);
        interpreter = read_pointer(states, interpreter + layout->interpreter.next);
    }
    return hash;
}

static bool list_interpreter(struct pv_states *states, pv_address interpreter, bool is_main)
{
    const struct pv_layout *layout = &states->python->layout;
    struct pv_cycle_guard guard = {0};
    pv_address newest = read_pointer(states, interpreter + layout->interpreter.threads);
    for (pv_address address = newest; address;) {
        struct pv_listed_state listed = {.in_subinterpreter = !is_main,
                                         .is_newest = address == newest};
        if (states->list.count >= STATE_LIMIT || pv_cycle_closes(&guard, address) ||
            !pv_state_read(&states->snapshot, layout, address, &listed.state) ||
            listed.state.interpreter != interpreter)
            return false;
        listed.tid = claimed_tid(states, &listed.state);
        PV_PUSH(&states->list, listed);
        address = listed.state.next;
    }
    return true;
}

static bool list_all(struct pv_states *states)
{
    pv_snapshot_take(&states->snapshot, states->python->process, &states->list_prefetch);
    states->list.count = states->interpreter_count = 0;
    states->newest_interpreter = read_pointer(states, states->python->interpreters);
    for (pv_address next, interpreter = states->newest_interpreter; interpreter;
         interpreter = next) {
        if (++states->interpreter_count > PV_PYTHON_INTERPRETER_LIMIT ||
            !PV_SNAPSHOT_GET(&states->snapshot,
                             interpreter + states->python->layout.interpreter.next, &next) ||
            !list_interpreter(states, interpreter, next == 0))
            return false;
    }
    /* A state that is being made anew can end the list early, so a new end has to be seen twice. */
    pv_address known_end = states->last_state;
    states->last_state =
        states->list.count ? states->list.items[states->list.count - 1].state.address : 0;
    return states->last_state == known_end;
}

/* Until its thread starts, a state has no id, or before 3.12 the id of the thread that made it.
 * Until the child of a fork first runs, libc has the tid of the thread that forked. */
static bool find_unclaimed(const struct pv_states *states)
{
    PV_AUTO(pv_map) seen = {0};
    for (size_t i = states->list.count; i-- > 0;) {
        const struct pv_listed_state *listed = &states->list.items[i];
        const struct pv_python_state *state = &listed->state;
        if (listed->tid.value > 0 && !pv_threads_find_inner(states->threads, listed->tid))
            return true;
        uint64_t *count = pv_map_slot(&seen, state->pthread ^ pv_hash_word(state->interpreter));
        if (((*count)++ || !state->pthread) && !state->frame)
            return true;
    }
    return false;
}

bool pv_states_refresh(struct pv_states *states, bool even_if_same)
{
    uint64_t heads = hash_heads(states);
    if (states->is_whole && heads == states->heads && !even_if_same)
        return true;
    states->heads = heads;
    states->is_whole = false;
    for (int attempt = 0; attempt < ATTEMPTS && !states->is_whole; attempt++)
        states->is_whole = list_all(states);
    states->has_unclaimed = find_unclaimed(states);
    /* Without libc's help, and before 3.11, no state can be matched to a thread. */
    if (states->list.count && !states->python->tid_offset && !states->python->layout.thread.tid)
        states->is_whole = false;
    return states->is_whole;
}

static bool runs_code(const struct pv_python *python, struct pv_snapshot *snapshot, pv_address top)
{
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    if (!pv_frame_read(snapshot, &python->layout, top, &copy, &frame))
        return false;
    if (frame.storage == PV_STORAGE_SHIM &&
        !pv_frame_read(snapshot, &python->layout, frame.previous, &copy, &frame))
        return false;
    return pv_python_type_is(python, frame.code, "code");
}

bool pv_states_have_frames(const struct pv_python *python, pv_address interpreter)
{
    PV_AUTO(pv_prefetch_set) prefetch = {0};
    PV_AUTO(pv_snapshot) snapshot = {0};
    size_t budget = STATE_LIMIT;
    /* The top frame of a thread that runs may be gone by the time it is read. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        pv_snapshot_take(&snapshot, python->process, &prefetch);
        struct pv_cycle_guard guard = {0};
        struct pv_python_state state = {
            .next =
                pv_word_in_snapshot(&snapshot, interpreter + python->layout.interpreter.threads)};
        for (; budget && state.next && !pv_cycle_closes(&guard, state.next) &&
               pv_state_read(&snapshot, &python->layout, state.next, &state);
             budget--)
            if (state.frame && runs_code(python, &snapshot, state.frame))
                return true;
    }
    return false;
}

void pv_states_release(struct pv_states *states)
{
    PV_ARRAY_RELEASE(&states->list);
    pv_prefetch_set_release(&states->heads_prefetch);
    pv_prefetch_set_release(&states->list_prefetch);
    pv_snapshot_release(&states->snapshot);
}
