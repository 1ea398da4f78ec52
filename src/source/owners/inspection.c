#include "source/owners/inspection.h"

static bool walk(struct pv_tracked_thread *tracked, enum pv_motion motion,
                 struct pv_runtime_stack *stack)
{
    enum pv_attach_state state = pv_runtimes_locate(tracked->in_runtimes, stack);
    if (state != PV_ATTACH_ATTACHED && state != PV_ATTACH_DETACHED)
        return state == PV_ATTACH_OUTSIDE;
    struct pv_runtime *runtime = stack->thread->runtime;
    const struct pv_runtime_walker *walker = runtime->kind->walker;
    return pv_loss_keeps_frames(walker->walk(stack->thread, motion, stack)) &&
           (!stack->frames.count || walker->confirm(runtime, stack));
}

bool pv_inspection_begin(struct pv_pass *pass, struct pv_target *target, struct pv_thread *thread,
                         bool may_be_asleep)
{
    struct pv_inspection *self = &pv_pass_state(target, thread)->inspection;
    self->pass = pass->number;
    self->serial = ++pass->last_serial;
    self->is_read = self->has_holdings = false;
    self->is_asleep = may_be_asleep &&
                      (pass->is_thorough || thread->activity == PV_ACTIVITY_ASLEEP) &&
                      pv_sleep_read(&target->threads, thread, &self->sleep);
    return walk(thread->attachment,
                self->is_asleep || thread->saved ? PV_MOTION_STILL : PV_MOTION_MOVING,
                &self->stack);
}

bool pv_inspection_end(struct pv_pass *pass, struct pv_target *target, struct pv_thread *thread,
                       bool wants_holdings)
{
    struct pv_inspection *self = &pv_pass_state(target, thread)->inspection;
    const struct pv_runtime_stack *stack = &self->stack;
    const struct pv_runtime_kind *kind = stack->thread ? stack->thread->runtime->kind : NULL;
    self->held_gil =
        kind && kind->gil && stack->is_attached ? kind->gil->held_by(stack->thread) : 0;
    self->holdings.list.count = 0;
    self->holdings.has_cleared_records = false;
    if (wants_holdings && kind && kind->owners && stack->frames.count)
        kind->owners->list_holdings(stack, &self->holdings);
    PV_EACH (holding, &self->holdings.list)
        holding->key = pv_pass_item_key(pv_pass_key(pass, target, holding->key, holding->is_shared),
                                        holding->item);
    self->has_holdings = wants_holdings;
    self->is_read = !self->is_asleep || pv_sleep_lasts(&target->threads, thread, &self->sleep);
    return self->is_read;
}

bool pv_inspection_is_current(const struct pv_pass *pass, const struct pv_thread *thread,
                              const struct pv_inspection *inspection)
{
    return inspection->is_read &&
           (inspection->pass == pass->number || (!pass->is_thorough && inspection->is_asleep &&
                                                 pv_sleep_was_polled(thread, &inspection->sleep)));
}

const struct pv_inspection *pv_inspection_renew(struct pv_pass *pass, struct pv_target *target,
                                                struct pv_thread *thread)
{
    const struct pv_inspection *self = &pv_pass_state(target, thread)->inspection;
    if (!pv_pass_spend(pass, 1))
        return NULL;
    if (!(pv_inspection_begin(pass, target, thread, true) &&
          pv_inspection_end(pass, target, thread, pass->wants_holdings)) &&
        self->is_asleep && pv_inspection_begin(pass, target, thread, false))
        pv_inspection_end(pass, target, thread, pass->wants_holdings);
    return self;
}

const struct pv_inspection *pv_inspection_get(struct pv_pass *pass, struct pv_target *target,
                                              struct pv_thread *thread)
{
    const struct pv_inspection *self = &pv_pass_state(target, thread)->inspection;
    return pv_inspection_is_current(pass, thread, self) &&
                   (self->has_holdings || !pass->wants_holdings)
               ? self
               : pv_inspection_renew(pass, target, thread);
}
