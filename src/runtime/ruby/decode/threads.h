/* Lists the threads of all Ractors, and reads how one stands. */
#pragma once

#include "runtime/ruby/decode/reading.h"

enum {
    /* The lists are rings, each of whose links is the next and then the previous. */
    PV_RUBY_PREVIOUS = sizeof(__u64),
    PV_RUBY_STATUS_MASK = 3, /* 0 is runnable */
    PV_RUBY_CONTEXT_SIZE = 4 * sizeof(__u64),
};

/* False if it has shut down, or on failure. */
PV_DECODER bool pv_ruby_open_vm(struct pv_ruby_reading *reading)
{
    reading->vm = pv_ruby_word(reading, reading->plan.vm_pointer);
    return reading->vm != 0;
}

/* Sets the members of `thread` that say which OS thread runs it. */
PV_RUBY_STAGE(pv_ruby_identify_thread, address)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_thread_state *thread = &reading->thread;
    thread->address = address;
    thread->native =
        layout->thread.native ? pv_ruby_word(reading, address + layout->thread.native) : address;
    thread->pthread = thread->tid = 0;
    if (thread->native) {
        thread->pthread = pv_ruby_word(reading, thread->native + layout->native.pthread);
        thread->tid = (__u32)pv_ruby_word(reading, thread->native + layout->native.tid);
    }
    return PV_DONE;
}

/* A thread that has ended keeps its links and ids until it is collected, while its OS thread may
 * already run another. */
PV_DECODER bool pv_ruby_thread_is_listed(struct pv_ruby_reading *reading)
{
    __u64 address = reading->thread.address;
    return pv_ruby_word(reading, pv_ruby_word(reading, address) + PV_RUBY_PREVIOUS) == address;
}

PV_DECODER void pv_ruby_begin_threads(struct pv_ruby_reading *reading)
{
    reading->next_ractor = pv_ruby_word(reading, reading->vm + reading->plan.layout.vm.ractors);
    reading->list = reading->next_thread = 0;
}

/* Identifies the next thread, the newest of each Ractor first. Between Ractors, its `tid` is 0. */
PV_RUBY_STAGE(pv_ruby_next_thread, unused)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    __u64 link = reading->next_thread;
    reading->thread.tid = reading->thread.pthread = 0;
    if (link != reading->list) {
        pv_ruby_identify_thread(reading, link);
    } else if (reading->next_ractor != reading->vm + layout->vm.ractors) {
        link = reading->list = reading->next_ractor - layout->ractor.link + layout->ractor.threads;
        reading->next_ractor = pv_ruby_word(reading, reading->next_ractor);
    } else {
        return PV_DONE;
    }
    reading->next_thread = pv_ruby_word(reading, link + PV_RUBY_PREVIOUS);
    return pv_ruby_has_failed(reading) ? PV_DONE : PV_GO_ON;
}

/* A thread sleeps on one condition, be it for the GVL or for anything else. From 3.3 it leaves the
 * queue before it wakes, and then only its status tells what it has waited for. */
PV_DECODER void pv_ruby_read_gvl(struct pv_ruby_reading *reading)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_thread_state *thread = &reading->thread;
    __u64 address = thread->address;
    thread->gvl = pv_ruby_word(reading, address + layout->thread.ractor) + layout->ractor.threads +
                  layout->ractor.gvl_owner;
    thread->holds_gvl = pv_ruby_word(reading, thread->gvl) == address;
    __u64 next = pv_ruby_word(reading, address + layout->thread.queue);
    bool wants_gvl = thread->awaits_gvl = next && next != address + layout->thread.queue;
    if (thread->holds_gvl && layout->thread.status)
        wants_gvl =
            !(pv_ruby_word(reading, address + layout->thread.status) & PV_RUBY_STATUS_MASK) ||
            pv_ruby_word(reading, address + layout->thread.blocking_region);
    thread->gvl_futex = wants_gvl ? thread->native + layout->native.condition : 0;
}

/* Sets the rest of `thread`, and the range of its frames. They grow down from the end of the stack,
 * and their variables up from its start. */
PV_RUBY_STAGE(pv_ruby_open_thread, unused)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_thread_state *thread = &reading->thread;
    pv_ruby_read_gvl(reading);
    thread->context = pv_ruby_word(reading, thread->address + layout->thread.context);
    thread->stack = thread->tag = 0;
    reading->next_frame = reading->first_frame = reading->frames_end = 0;
    if (!thread->context)
        return PV_DONE;
    pv_ruby_copy(reading, thread->context, PV_RUBY_CONTEXT_SIZE);
    __u64 stack = PV_RUBY_WORD(reading, layout->context.stack);
    __u64 size = PV_RUBY_WORD(reading, layout->context.stack_size) * sizeof(__u64);
    __u64 frame = PV_RUBY_WORD(reading, layout->context.frame);
    if (!stack || !frame)
        return PV_DONE;
    reading->is_broken |= frame - stack > size || (stack + size - frame) % layout->frame.size;
    thread->stack = stack;
    thread->tag = PV_RUBY_WORD(reading, layout->context.tag);
    reading->next_frame = reading->first_frame = frame;
    reading->frames_end = stack + size;
    return PV_DONE;
}
