#include "runtime/ruby/binding.h"

#include "runtime/libc/pthreads.h"
#include "runtime/ruby/decode/threads.h"

enum {
    THREAD_LIMIT = 1 << 16,
    SEARCHES = 3, /* other threads change the lists meanwhile */
};

static bool descriptor_has_tid(struct pv_ruby *self, pv_address pthread, pv_inner_tid wanted)
{
    const uint32_t published[] = {self->tid_offset, 0};
    pv_inner_tid tid;
    for (const uint32_t *offset = self->tid_offset ? published : pv_pthreads_usual_tid_offsets;
         *offset; offset++)
        if (PV_MEMORY_GET(self->reader.process, pthread + *offset, &tid) &&
            tid.value == wanted.value)
            return true;
    return false;
}

/* Of the thread that the reader has identified. The one that has forked may still record the id
 * that it had in the parent, but libc's descriptor has the live one. */
static bool is_run_by(struct pv_ruby *self, const struct pv_thread *os_thread)
{
    const struct pv_ruby_thread_state *found = &self->reader.reading.thread;
    bool has_tid = found->tid == (uint32_t)os_thread->inner_tid.value;
    return found->tid && (has_tid || os_thread->tid == self->reader.process->pid) &&
           descriptor_has_tid(self, found->pthread, os_thread->inner_tid);
}

bool pv_ruby_binding_holds(struct pv_ruby *self, const struct pv_ruby_thread *thread)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    if (!thread->state.address)
        return false;
    pv_ruby_identify_thread(reading, thread->state.address);
    return reading->thread.pthread == thread->state.pthread && pv_ruby_thread_is_listed(reading);
}

/* One search passes many threads, and so spares those their own. */
static bool was_passed(struct pv_ruby *self, const struct pv_thread *os_thread)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    const uint64_t *known =
        pv_map_find(&self->threads_by_tid, (uint32_t)os_thread->inner_tid.value);
    if (!known)
        return false;
    pv_ruby_identify_thread(reading, *known);
    return is_run_by(self, os_thread) && pv_ruby_thread_is_listed(reading);
}

static bool search(struct pv_ruby *self, const struct pv_thread *os_thread)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    pv_ruby_reader_take_snapshot(&self->reader, &self->listing);
    pv_map_clear(&self->threads_by_tid);
    pv_ruby_begin_threads(reading);
    for (int count = 0; pv_ruby_next_thread(reading, 0) == PV_GO_ON; count++) {
        if (is_run_by(self, os_thread))
            return true;
        *pv_map_slot(&self->threads_by_tid, reading->thread.tid) = reading->thread.address;
        reading->is_broken |= count == THREAD_LIMIT;
    }
    return false;
}

static bool find(struct pv_ruby *self, struct pv_ruby_thread *thread)
{
    if (pv_ruby_binding_holds(self, thread) || was_passed(self, thread->os_thread))
        return true;
    for (int i = 0; i < SEARCHES; i++) {
        if (search(self, thread->os_thread))
            return true;
        if (!pv_ruby_has_failed(&self->reader.reading))
            break;
    }
    return false;
}

enum pv_attach_state pv_ruby_bind(struct pv_ruby *self, struct pv_ruby_thread *thread)
{
    struct pv_ruby_reading *reading = &self->reader.reading;
    if (!pv_ruby_open_vm(reading))
        return pv_ruby_has_failed(reading) ? PV_ATTACH_UNKNOWN : PV_ATTACH_NO_RUNTIME;
    if (!find(self, thread)) {
        thread->state = (struct pv_ruby_thread_state){0};
        return pv_ruby_has_failed(reading) ? PV_ATTACH_UNKNOWN : PV_ATTACH_OUTSIDE;
    }
    pv_ruby_clear_failure(reading);
    pv_ruby_open_thread(reading, 0);
    thread->state = reading->thread;
    if (pv_ruby_has_failed(reading))
        return PV_ATTACH_UNKNOWN;
    if (thread->state.holds_gvl)
        return PV_ATTACH_ATTACHED;
    return reading->frames_end ? PV_ATTACH_DETACHED : PV_ATTACH_OUTSIDE;
}
