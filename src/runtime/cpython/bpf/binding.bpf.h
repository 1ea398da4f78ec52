/* Finds the thread states that the interrupted thread runs on, by the rules of binding.c and
 * ownership.c. Its state in the main interpreter is remembered, and checked at each use. */
#pragma once

#include "runtime/cpython/bpf/walk.bpf.h"
#include "target/register_numbers.h"

enum {
    INTERPRETER_LIMIT = 256,
    STATES_A_BATCH = 16,
    STATE_BATCHES = 512,
    /* A new thread claims its state at once. One that had none this often is native, and only the
     * newest states are searched for it, except now and then or when one was added. */
    SEARCHES_UNTIL_NATIVE = 4,
    FULL_SEARCH_SPACING = 64,
    PTHREAD_KEYS_END = 1536,
    STACK_SEARCH_SIZE = 32 << 10, /* the top frame's C function is near the stack pointer */
    REMEMBERED_THREADS = 8192,
};

struct binding {
    __u64 state, id;
    __u64 newest; /* a hash of the newest state at the last search */
    __u64 vain_searches;
    __u64 samples;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, REMEMBERED_THREADS);
    __type(key, __u64);
    __type(value, struct binding);
} pv_bindings SEC(".maps");

PV_BPF_FUNCTION block_holds(__u64 address, __u64 value)
{
    struct walk *walk = this_walk();
    if (!walk || !pv_probe_read(&walk->object, sizeof(walk->object), address))
        return false;
#pragma unroll
    for (int i = 0; i < OBJECT_START_WORDS; i++)
        if (walk->object.words[i] == value)
            return true;
    return false;
}

PV_BPF_FUNCTION range_holds(__u64 start, __u64 size, __u64 value)
{
    const __u64 step = OBJECT_START_WORDS * sizeof(__u64);
    for (__u64 offset = 0; offset < STACK_SEARCH_SIZE && offset < size; offset += step)
        if (block_holds((start & ~7UL) + offset, value))
            return true;
    return false;
}

/* Fills `walk->state`, all but the top frame where a _PyCFrame holds that. */
PV_BPF_FUNCTION read_state(__u64 address)
{
    struct walk *walk = this_walk();
    if (!walk ||
        !PV_PROBE_READ_INTO(walk->state_bytes.bytes, walk->plan.layout.thread.size, address))
        return false;
    pv_decode_state(&walk->plan.layout, &walk->state_bytes, address, &walk->state);
    return true;
}

/* Gives `walk->state` its top frame and `is_attached` on every version. */
PV_BPF_INLINE bool complete_state(struct walk *walk)
{
    const struct pv_layout *layout = &walk->plan.layout;
    struct pv_python_state *state = &walk->state;
    __u64 holder;
    if (walk->plan.gil_holder && pv_probe_read(&holder, sizeof(holder), walk->plan.gil_holder))
        state->is_attached = holder == state->address;
    return !layout->cframe.holds_frame || !state->cframe ||
           pv_probe_read(&state->frame, sizeof(state->frame), state->cframe + layout->cframe.frame);
}

PV_BPF_INLINE bool claims_thread(const struct walk *walk, const struct pv_python_state *state)
{
    return walk->thread.pointer - state->pthread <= PV_PTHREAD_MAX_OFFSET;
}

PV_BPF_INLINE bool is_borrower(struct walk *walk)
{
    const struct pv_probe_thread *thread = &walk->thread;
    if (!thread->stack_end)
        return false;
    if (walk->state.cframe)
        return walk->state.cframe >= thread->sp && walk->state.cframe < thread->stack_end;
    return range_holds(thread->sp, thread->stack_end - thread->sp, walk->state.frame);
}

PV_BPF_INLINE bool is_claim_true(struct walk *walk)
{
    const struct pv_python_state *state = &walk->state;
    if (walk->thread.is_first)
        return true;
    if (walk->plan.layout.thread.tid)
        return state->birth_tid == walk->thread.inner_tid;
    return !(walk->plan.forked_without_exec || walk->thread.is_of_copy) || state->is_attached ||
           range_holds(state->pthread, PTHREAD_KEYS_END, state->address);
}

/* Leaves in `walk->found` the thread's newest state that has frames, or else its oldest. */
PV_BPF_FUNCTION consider_next_state(void)
{
    struct walk *walk = this_walk();
    if (!walk || !walk->next_state)
        return DONE;
    if (!read_state(walk->next_state))
        return end_at_fault(walk, walk->next_state);
    if (walk->state.interpreter != walk->interpreter)
        return end_walk(walk, PV_PROBE_BROKEN);
    bool may_be_lent = walk->may_be_lent;
    bool claims = claims_thread(walk, &walk->state);
    walk->may_be_lent = false;
    walk->next_state = walk->state.next;
    if ((!claims && !may_be_lent) || !complete_state(walk))
        return GO_ON;
    if (!walk->state.frame ? !claims : may_be_lent ? !is_borrower(walk) : !is_claim_true(walk))
        return GO_ON;
    walk->found = walk->state;
    return walk->state.frame ? DONE : GO_ON;
}

PV_BPF_FUNCTION consider_batch(void)
{
    for (int i = 0; i < STATES_A_BATCH; i++)
        if (consider_next_state() == DONE)
            return DONE;
    return GO_ON;
}

PV_BPF_FUNCTION search_list(__u64 newest, int is_brief)
{
    struct walk *walk = this_walk();
    if (!walk)
        return DONE;
    walk->next_state = newest;
    if (consider_batch() == DONE || is_brief)
        return DONE;
    for (int i = 1; i < STATE_BATCHES; i++)
        if (consider_batch() == DONE)
            return DONE;
    return end_walk(walk, PV_PROBE_BROKEN);
}

PV_BPF_INLINE struct binding *find_binding(struct walk *walk)
{
    const struct pv_probe_head *head = &walk->thread.head;
    __u64 key =
        (__u64)head->generation << 32 | (walk->thread.tid * PV_RUNTIME_LIMIT + head->runtime);
    struct binding *binding = bpf_map_lookup_elem(&pv_bindings, &key);
    if (binding)
        return binding;
    bpf_map_update_elem(&pv_bindings, &key, &(struct binding){0}, BPF_ANY);
    return bpf_map_lookup_elem(&pv_bindings, &key);
}

PV_BPF_INLINE bool binding_holds(struct walk *walk, const struct binding *binding)
{
    const struct pv_python_state *state = &walk->state;
    return binding->state && read_state(binding->state) &&
           state->interpreter == walk->interpreter && claims_thread(walk, state) &&
           state->id == binding->id && complete_state(walk) && state->frame;
}

PV_BPF_INLINE void search_main_interpreter(struct walk *walk, __u64 newest)
{
    struct binding *binding = find_binding(walk);
    if (!binding) {
        search_list(newest, false);
        return;
    }
    /* Its name can be read only while it lives, and may be given a little after it starts. */
    __u64 samples = ++binding->samples;
    walk->is_urgent |= (samples & (samples - 1)) == 0;
    if (binding_holds(walk, binding)) {
        walk->found = walk->state;
        return;
    }
    __u64 hash = read_state(newest) ? pv_mix(pv_mix(newest, walk->state.id), walk->state.next) : 0;
    __u64 vain = hash == binding->newest ? binding->vain_searches : 0;
    search_list(newest, vain >= SEARCHES_UNTIL_NATIVE && vain % FULL_SEARCH_SPACING);
    bool is_vain = !walk->found.address && walk->outcome == PV_PROBE_WHOLE;
    *binding = (struct binding){
        .state = walk->found.frame ? walk->found.address : 0,
        .id = walk->found.id,
        .newest = hash,
        .vain_searches = is_vain ? vain + 1 : 0,
        .samples = samples,
    };
}

PV_BPF_INLINE void bind_found(struct walk *walk)
{
    const struct pv_python_state *found = &walk->found;
    __u64 count = walk->bound_count;
    walk->home = found->interpreter;
    walk->turn += found->turn;
    if (claims_thread(walk, found))
        walk->pthread = found->pthread;
    if (found->is_attached) {
        walk->attached = found->address;
        walk->attached_cframe = found->cframe;
    }
    if (found->is_attached || (found->frame && !walk->inner)) {
        walk->inner = found->interpreter;
        walk->inner_state = found->address;
    }
    if (!found->frame || count >= BOUND_LIMIT)
        return;
    if (found->is_attached)
        walk->attached_index = count;
    walk->bound[count] =
        (struct bound_state){found->frame, found->base_frame, found->cframe, found->top};
    walk->bound_count = count + 1;
}

PV_BPF_FUNCTION search_next_interpreter(void)
{
    struct walk *walk = this_walk();
    if (!walk)
        return DONE;
    const struct pv_layout *layout = &walk->plan.layout;
    __u64 older, newest;
    if (!read_word(walk, walk->interpreter + layout->interpreter.next, &older) ||
        !read_word(walk, walk->interpreter + layout->interpreter.threads, &newest))
        return DONE;
    walk->found.address = walk->found.frame = 0;
    walk->may_be_lent = older && layout->thread.is_lent;
    if (older)
        search_list(newest, false);
    else
        search_main_interpreter(walk, newest);
    if (walk->found.address)
        bind_found(walk);
    walk->interpreter = older;
    return older && walk->outcome == PV_PROBE_WHOLE ? GO_ON : DONE;
}

/* Fills `walk->bound`, the newest interpreter first. */
PV_BPF_INLINE int bind_thread(struct walk *walk)
{
    walk->bound_count = walk->attached_index = walk->home = walk->inner = 0;
    walk->pthread = PV_PTHREAD_MAX_OFFSET ? 0 : walk->thread.pointer;
    walk->attached = walk->turn = 0;
    walk->outcome = PV_PROBE_WHOLE;
    if (!read_word(walk, walk->plan.interpreters, &walk->interpreter))
        return DONE;
    if (!walk->interpreter)
        return end_walk(walk, PV_PROBE_NO_RUNTIME);
    for (int i = 0; i < INTERPRETER_LIMIT; i++)
        if (search_next_interpreter() == DONE)
            return DONE;
    return end_walk(walk, PV_PROBE_BROKEN);
}
