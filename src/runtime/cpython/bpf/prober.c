/* The half of CPython's probe that runs in user space. */
#include "runtime/cpython/bpf/plan.h"
#include "runtime/cpython/instance.h"

static void make_plan(struct pv_runtime *runtime, struct pv_probe_plan *plan)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    pv_codes_begin_walk(&self->codes);
    struct pv_python_plan own = {
        .layout = self->python.layout,
        .interpreters = self->python.interpreters,
        .gil_holder = self->python.gil_holder,
        .code_type = self->codes.code_type,
        .forked_without_exec = self->python.process->forked_without_exec,
        .epoch = self->codes.epoch,
    };
    if (self->watches_collector)
        own.collector = self->python.collector;
    if (self->labeller)
        own.anchor_filter = pv_labeller_anchor_filter(self->labeller);
    memcpy(plan, &own, sizeof(own));
}

static void take_note(struct pv_runtime *runtime, struct pv_cursor note)
{
    pv_codes_take_note(&pv_cpython_of(runtime)->codes, note);
}

static void interpret(struct pv_runtime_thread *base, const struct pv_probe_stack *seen,
                      const struct pv_probe_frame *frames, struct pv_runtime_stack *stack)
{
    struct pv_cpython_thread *thread = pv_cpython_thread_of(base);
    /* As in mark_calls_from_c(), but there is no second reading, so only the anchors are lost. */
    bool anchors_hold = !seen->spare_anchors || seen->spare_anchors == thread->spare_cframes;
    thread->spare_cframes = seen->spare_anchors;
    stack->anchors_are_odd = seen->spare_anchors != 0;
    thread->home = seen->home;
    thread->inner = seen->inner;
    thread->collection = (struct pv_collection){seen->is_collecting, seen->trigger};
    stack->thread_id = thread->pthread = seen->thread_id;
    stack->is_attached = seen->is_attached;
    stack->turn = seen->turn;
    for (const struct pv_probe_frame *frame = frames; frame < frames + seen->count; frame++) {
        struct pv_runtime_frame made =
            pv_codes_noted_frame(&pv_cpython_of(base->runtime)->codes, frame->code);
        made.position = frame->position;
        made.is_entry = frame->is_entry;
        made.native_anchor = anchors_hold ? frame->native_anchor : 0;
        PV_PUSH(&stack->frames, made);
    }
}

const struct pv_runtime_prober pv_cpython_prober = {PV_PROBE_CPYTHON, make_plan, take_note,
                                                    interpret};
