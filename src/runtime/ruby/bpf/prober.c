/* The half of Ruby's probe that runs in user space. */
#include "runtime/ruby/instance.h"

static void make_plan(struct pv_runtime *runtime, struct pv_probe_plan *plan)
{
    struct pv_ruby *self = pv_ruby_of(runtime);
    pv_ruby_sites_trim(&self->sites);
    struct pv_ruby_plan *own = &self->reader.reading.plan;
    own->epoch = self->sites.epoch;
    memcpy(plan, own, sizeof(*own));
}

static void take_note(struct pv_runtime *runtime, struct pv_cursor record)
{
    struct pv_ruby *self = pv_ruby_of(runtime);
    struct pv_ruby_note note;
    if (!PV_CURSOR_GET(&record, &note))
        return;
    pv_ruby_sites_add(&self->sites, self->reader.process, &note, record);
    pv_ruby_jit_notice(&self->jit, note.jit_return);
}

static void interpret(struct pv_runtime_thread *base, const struct pv_probe_stack *seen,
                      const struct pv_probe_frame *frames, struct pv_runtime_stack *stack)
{
    struct pv_ruby *self = pv_ruby_of(base->runtime);
    pv_ruby_thread_of(base)->state = (struct pv_ruby_thread_state){.address = seen->home,
                                                                   .pthread = seen->thread_id,
                                                                   .gvl = seen->inner,
                                                                   .gvl_futex = seen->gil_futex};
    stack->thread_id = seen->thread_id;
    stack->is_attached = seen->is_attached;
    for (const struct pv_probe_frame *frame = frames; frame < frames + seen->count; frame++)
        PV_PUSH(&stack->frames, (struct pv_runtime_frame){frame->code, .is_entry = frame->is_entry,
                                                          .native_anchor = frame->native_anchor});
    pv_ruby_sites_place(&self->sites, stack);
}

const struct pv_runtime_prober pv_ruby_prober = {PV_PROBE_RUBY, make_plan, take_note, interpret};
