/* Ruby's probe: reads the interrupted thread's Ruby stack in the kernel. A frame's `code` is the
 * key of its site, for which a note has been sent; or 0 if it could not be named. */
#pragma once

#include "runtime/notes.bpf.h"
#include "runtime/ruby/decode/frames.h"
#include "runtime/ruby/decode/names.h"
#include "runtime/ruby/decode/threads.h"
#include "target/register_numbers.h"

enum {
    RUBY_THREADS_A_BATCH = 64,
    RUBY_THREAD_BATCHES = 128,
    /* Together they allow a hidden frame for each that is shown. */
    RUBY_FRAMES_A_BATCH = 128,
    RUBY_FRAME_BATCHES = 2 * PV_PROBE_DEPTH_LIMIT / RUBY_FRAMES_A_BATCH + 1,
};

PV_BPF_INLINE const struct pv_probe_thread *interrupted(const struct pv_ruby_reading *reading)
{
    return &((const struct pv_ruby_scratch *)reading)->thread;
}

/* The thread that has forked may still record the id that it had in the parent. */
PV_BPF_INLINE bool is_interrupted(const struct pv_ruby_reading *reading)
{
    const struct pv_probe_thread *thread = interrupted(reading);
    return thread->pointer - reading->thread.pthread <= PV_PTHREAD_MAX_OFFSET &&
           (reading->thread.tid == thread->inner_tid || thread->is_first);
}

PV_RUBY_STAGE(ruby_consider_thread, unused)
{
    return pv_ruby_next_thread(reading, 0) == PV_DONE || is_interrupted(reading) ? PV_DONE
                                                                                 : PV_GO_ON;
}

PV_RUBY_STAGE(ruby_consider_batch, unused)
{
    for (int i = 0; i < RUBY_THREADS_A_BATCH; i++)
        if (ruby_consider_thread(reading, 0) == PV_DONE)
            return PV_DONE;
    return PV_GO_ON;
}

PV_RUBY_STAGE(ruby_search_threads, unused)
{
    pv_ruby_clear_failure(reading);
    pv_ruby_begin_threads(reading);
    for (int i = 0; i < RUBY_THREAD_BATCHES; i++)
        if (ruby_consider_batch(reading, 0) == PV_DONE)
            return PV_DONE;
    reading->is_broken = true;
    return PV_DONE;
}

PV_BPF_INLINE bool bind_ruby_thread(struct pv_ruby_reading *reading, struct pv_probe_record *record)
{
    __u64 *hint =
        &PV_WRAPPED(((struct pv_ruby_scratch *)reading)->hints, interrupted(reading)->tid);
    pv_ruby_identify_thread(reading, *hint);
    if (is_interrupted(reading) && pv_ruby_thread_is_listed(reading))
        return true;
    ruby_search_threads(reading, 0);
    /* Other threads change the lists meanwhile. */
    if (pv_ruby_has_failed(reading))
        ruby_search_threads(reading, 0);
    if (!is_interrupted(reading))
        return false;
    *hint = reading->thread.address;
    /* Its name can be read only while it lives. */
    record->is_urgent = true;
    return true;
}

PV_BPF_INLINE bool send_ruby_note(struct pv_ruby_reading *reading)
{
    reading->head = interrupted(reading)->head;
    reading->head.kind = PV_PROBE_NOTE;
    __u64 size = sizeof(reading->head) + sizeof(reading->note) + reading->filled;
    PV_BPF_PIN(size);
    return size <= sizeof(reading->head) + sizeof(reading->note) + sizeof(reading->contents) &&
           pv_probe_send(&reading->head, size);
}

/* Leaves the key of the frame's site in `value`, and sees that user space knows it. It is no stage,
 * as Linux 6.1 allows calls only eight deep. */
PV_BPF_INLINE void introduce_ruby_site(struct pv_ruby_reading *reading)
{
    const struct pv_probe_thread *thread = interrupted(reading);
    pv_ruby_number_site(reading, 0);
    __u64 key = reading->value;
    bool is_numbered = key != 0;
    if (!is_numbered) {
        pv_ruby_name_site(reading, 0);
        pv_ruby_hash_note(reading, 0);
        key = reading->note.key;
    } else if (thread->is_of_copy) {
        /* Children that are read as their parent give the same numbers to different methods. */
        key = pv_mix(key, thread->tid) | 1;
    }
    __u64 salted = pv_mix(key, (__u64)thread->head.generation << 32 | reading->plan.epoch);
    struct pv_sent_set *set = pv_set_lacking(salted);
    if (set && is_numbered)
        pv_ruby_name_site(reading, key);
    if (pv_ruby_has_failed(reading))
        key = 0;
    else if (set && send_ruby_note(reading))
        pv_set_add(set, salted);
    pv_ruby_clear_failure(reading);
    reading->value = key;
}

PV_RUBY_STAGE(ruby_follow_frame, unused)
{
    struct pv_probe_record *record = this_record();
    const struct pv_ruby_frame *frame = &reading->frame;
    if (!record || pv_ruby_next_frame(reading, 0) == PV_DONE)
        return PV_DONE;
    if (frame->kind == PV_RUBY_HIDDEN)
        return PV_GO_ON;
    introduce_ruby_site(reading);
    struct pv_probe_frame *added = pv_probe_add_frame(record);
    if (!added) {
        record->stack.outcome = PV_PROBE_TRUNCATED;
        return PV_DONE;
    }
    added->code = reading->value;
    added->position = 0;
    added->is_entry = frame->is_entry;
    added->native_anchor = pv_ruby_anchor(reading);
    record->stack.site = record->stack.site ?: reading->value;
    return PV_GO_ON;
}

PV_RUBY_STAGE(ruby_follow_batch, unused)
{
    for (int i = 0; i < RUBY_FRAMES_A_BATCH; i++)
        if (ruby_follow_frame(reading, 0) == PV_DONE)
            return PV_DONE;
    return PV_GO_ON;
}

PV_RUBY_STAGE(ruby_follow_frames, unused)
{
    for (int i = 0; i < RUBY_FRAME_BATCHES; i++)
        if (ruby_follow_batch(reading, 0) == PV_DONE)
            return PV_DONE;
    return PV_GO_ON;
}

PV_RUBY_STAGE(ruby_probe, unused)
{
    struct pv_probe_record *record = this_record();
    if (!record)
        return PV_DONE;
    struct pv_probe_stack *stack = &record->stack;
    pv_ruby_clear_failure(reading);
    if (!pv_ruby_open_vm(reading)) {
        stack->outcome = PV_PROBE_NO_RUNTIME;
    } else if (bind_ruby_thread(reading, record)) {
        pv_ruby_open_thread(reading, 0);
        stack->thread_id = reading->thread.pthread;
        stack->home = reading->thread.address;
        stack->inner = reading->thread.gvl;
        stack->gil_futex = reading->thread.gvl_futex;
        stack->is_attached = reading->thread.holds_gvl;
        if (ruby_follow_frames(reading, 0) != PV_DONE)
            stack->outcome = PV_PROBE_TRUNCATED;
    }
    stack->fault = reading->fault;
    if (pv_ruby_has_failed(reading))
        stack->outcome = reading->has_fault ? PV_PROBE_FAULT : PV_PROBE_BROKEN;
    return PV_DONE;
}

PV_BPF_INLINE void pv_ruby_probe(const struct pv_probe_plan *plan,
                                 const struct pv_probe_thread *thread)
{
    struct pv_ruby_scratch *scratch = this_ruby();
    if (!scratch)
        return;
    bpf_probe_read_kernel(&scratch->reading.plan, sizeof(scratch->reading.plan), plan);
    bpf_probe_read_kernel(&scratch->thread, sizeof(scratch->thread), thread);
    ruby_probe(&scratch->reading, 0);
}
