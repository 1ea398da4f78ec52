/* CPython's probe: reads the interrupted thread's Python stack in the kernel. */
#pragma once

#include "runtime/cpython/bpf/binding.bpf.h"
#include "runtime/cpython/bpf/chain.bpf.h"

enum {
    SPARE_CFRAME_LIMIT = 3
};

PV_BPF_INLINE void walk_thread(struct walk *walk)
{
    bind_thread(walk);
    /* Other threads change the lists of states meanwhile. */
    if (walk->outcome == PV_PROBE_BROKEN || walk->outcome == PV_PROBE_FAULT)
        bind_thread(walk);
    look_for_collection();
    follow_chain(walk->attached_index);
    for (__u64 i = 0; i < BOUND_LIMIT && i < walk->bound_count; i++)
        if (i != walk->attached_index)
            follow_chain(i);
}

/* As pv_chain_add_cframes() counts them, where frames and their _PyCFrame are linked apart. */
PV_BPF_INLINE int count_spare_cframes(struct walk *walk)
{
    const struct pv_layout *layout = &walk->plan.layout;
    if (!walk->thread.wants_anchors || !layout->thread.cframe || layout->cframe.holds_frame ||
        walk->bound_count != 1 || walk->outcome != PV_PROBE_WHOLE)
        return 0;
    int spare = -1;
    for (__u64 cframe = walk->chain.cframe; cframe && spare < SPARE_CFRAME_LIMIT; spare++)
        pv_probe_read(&cframe, sizeof(cframe), cframe + layout->cframe.previous);
    return spare;
}

PV_BPF_INLINE void describe_stack(struct walk *walk, struct pv_probe_stack *stack)
{
    stack->thread_id = walk->home ? walk->pthread : 0;
    stack->home = walk->home;
    stack->inner = walk->inner;
    stack->fault = walk->fault;
    stack->turn = walk->turn;
    stack->outcome = walk->outcome;
    stack->is_attached = walk->attached != 0;
    stack->is_collecting = walk->is_collecting;
    stack->trigger = walk->trigger;
    stack->spare_anchors = count_spare_cframes(walk);
}

PV_BPF_FUNCTION probe_cpython(void)
{
    struct walk *walk = this_walk();
    struct pv_probe_record *record = this_record();
    if (!walk || !record)
        return DONE;
    walk->salt = (__u64)walk->thread.head.generation << 32 | walk->plan.epoch;
    walk->code_address = walk->file_object = walk->candidate_count = 0;
    walk->is_urgent = false;
    walk_thread(walk);
    if (!record->stack.count && walk->attached && walk->outcome == PV_PROBE_WHOLE &&
        pv_hides_frames(&walk->plan.layout, walk->attached, walk->attached_cframe, word_at, 0))
        walk->outcome = PV_PROBE_BROKEN;
    describe_stack(walk, &record->stack);
    record->is_urgent = walk->is_urgent;
    return DONE;
}

PV_BPF_INLINE void pv_cpython_probe(const struct pv_probe_plan *plan,
                                    const struct pv_probe_thread *thread)
{
    struct walk *walk = this_walk();
    if (!walk)
        return;
    bpf_probe_read_kernel(&walk->plan, sizeof(walk->plan), plan);
    walk->thread = *thread;
    probe_cpython();
}
