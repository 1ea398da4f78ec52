/* Ruby's walker: reads a thread's frames from outside. */
#include "runtime/ruby/binding.h"
#include "runtime/ruby/decode/frames.h"
#include "runtime/ruby/decode/names.h"
#include "runtime/ruby/moving.h"

static enum pv_attach_state read_state(struct pv_ruby *self, struct pv_ruby_thread *thread,
                                       struct pv_prefetch_set *prefetch,
                                       struct pv_runtime_stack *stack)
{
    const struct pv_ruby_reading *reading = &self->reader.reading;
    pv_ruby_reader_take_snapshot(&self->reader, prefetch);
    enum pv_attach_state state = pv_ruby_bind(self, thread);
    stack->thread_id = thread->state.pthread;
    stack->is_attached = state == PV_ATTACH_ATTACHED;
    stack->awaited_gil = !stack->is_attached && thread->state.awaits_gvl ? thread->state.gvl : 0;
    /* The outermost frame is the VM's own. */
    stack->has_frames =
        (stack->is_attached || state == PV_ATTACH_DETACHED) &&
        reading->frames_end - reading->first_frame > reading->plan.layout.frame.size;
    return state;
}

static enum pv_attach_state locate(struct pv_runtime_thread *base, struct pv_runtime_stack *stack)
{
    struct pv_ruby_thread *thread = pv_ruby_thread_of(base);
    return read_state(pv_ruby_of(base->runtime), thread, &thread->of_state, stack);
}

static uint64_t hash_names(struct pv_ruby_reading *reading)
{
    pv_ruby_name_site(reading, 0);
    pv_ruby_hash_note(reading, 0);
    return reading->note.key;
}

/* Unless the thread is held with the GVL, another may compact the heap between the read of a
 * pointer and that of its object. So names are believed once they have been read twice. */
static void learn_site(struct pv_ruby *self, uint64_t key, bool may_be_moved)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    self->reader.is_direct = true;
    uint64_t hash = hash_names(reading);
    reading->is_broken |= may_be_moved && hash_names(reading) != hash;
    self->reader.is_direct = false;
    if (pv_ruby_has_failed(reading))
        return;
    reading->note.key = key ?: hash;
    pv_ruby_sites_add(&self->sites, self->reader.process, &reading->note,
                      pv_cursor_over(reading->contents, reading->filled));
    pv_ruby_jit_notice(&self->jit, reading->note.jit_return);
}

/* Gives the key of the frame's site, or 0. */
static uint64_t find_site(struct pv_ruby *self, enum pv_motion motion)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    pv_ruby_number_site(reading, 0);
    uint64_t number = reading->value, key = number ?: hash_names(reading);
    bool is_new = !pv_ruby_has_failed(reading) && !pv_ruby_sites_have(&self->sites, key);
    if (is_new)
        learn_site(self, number, motion == PV_MOTION_MOVING || !reading->thread.holds_gvl);
    if (is_new || !number)
        PV_PUSH(&self->named, reading->frame.address);
    key = pv_ruby_has_failed(reading) ? 0 : key;
    pv_ruby_clear_failure(reading);
    return key;
}

/* Each frame's `identity` is left as its address. */
static enum pv_loss read_frames(struct pv_ruby *self, enum pv_motion motion,
                                struct pv_runtime_stack *stack)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    self->named.count = 0;
    for (size_t count = 0; pv_ruby_next_frame(reading, 0) == PV_GO_ON; count++) {
        if (count == PV_RUNTIME_DEPTH_LIMIT)
            return PV_LOSS_TRUNCATED;
        if (reading->frame.kind == PV_RUBY_HIDDEN)
            continue;
        uint64_t key = find_site(self, motion);
        PV_PUSH(&stack->frames,
                (struct pv_runtime_frame){key, reading->frame.address,
                                          .is_entry = reading->frame.is_entry,
                                          .native_anchor = pv_ruby_anchor(reading)});
    }
    return pv_ruby_has_failed(reading) ? PV_LOSS_UNREADABLE : PV_LOSS_NONE;
}

/* Leaves out the frames at or below that address. */
static void drop_callees(struct pv_runtime_stack *stack, pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&stack->frames, identity, address);
    stack->frames.count -= count;
    if (count)
        memmove(stack->frames.items, stack->frames.items + count,
                stack->frames.count * sizeof(*stack->frames.items));
}

static enum pv_loss read_moving(struct pv_ruby *self, struct pv_ruby_thread *thread,
                                struct pv_runtime_stack *stack)
{
    PV_AUTO(pv_ruby_moving) moving = {0};
    if (!pv_ruby_moving_begin(&moving, &self->reader))
        return PV_LOSS_UNSTABLE;
    pv_ruby_reader_take_snapshot(&self->reader, &thread->of_frames);
    enum pv_loss loss = read_frames(self, PV_MOTION_MOVING, stack);
    drop_callees(stack,
                 pv_ruby_moving_find_returned(&moving, self->named.items, self->named.count));
    return pv_loss_keeps_frames(loss) && stack->frames.count ? loss : PV_LOSS_UNSTABLE;
}

static enum pv_loss walk(struct pv_runtime_thread *base, enum pv_motion motion,
                         struct pv_runtime_stack *stack)
{
    struct pv_ruby *self = pv_ruby_of(base->runtime);
    struct pv_ruby_thread *thread = pv_ruby_thread_of(base);
    bool is_still = motion == PV_MOTION_STILL;
    pv_ruby_sites_trim(&self->sites);
    stack->frames.count = 0;
    if (read_state(self, thread, is_still ? &thread->of_frames : &thread->of_state, stack) ==
        PV_ATTACH_UNKNOWN)
        return PV_LOSS_UNREADABLE;
    if (!stack->has_frames)
        return PV_LOSS_NONE;
    enum pv_loss loss =
        is_still ? read_frames(self, motion, stack) : read_moving(self, thread, stack);
    pv_ruby_sites_place(&self->sites, stack);
    return loss;
}

/* A walk relies on nothing that can go stale. */
static bool confirm(struct pv_runtime *runtime, const struct pv_runtime_stack *stack)
{
    (void)runtime, (void)stack;
    return true;
}

const struct pv_runtime_walker pv_ruby_walker = {locate, walk, confirm};
