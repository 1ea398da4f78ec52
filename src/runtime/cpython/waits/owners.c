/* CPython's part for owners, and the reading of those that an object records. */
#include "runtime/cpython/instance.h"
#include "runtime/cpython/waits/awaited.h"
#include "runtime/cpython/waits/holdings.h"

static bool has_state(const struct pv_states *states, uint64_t pthread)
{
    PV_EACH (listed, &states->list)
        if (listed->state.pthread == pthread)
            return true;
    return !states->is_whole;
}

/* libc clears a thread's id as it ends, and those of all others in the child of a fork. */
static struct pv_runtime_owner thread_with(const struct pv_cpython *self, uint64_t pthread)
{
    pv_inner_tid tid;
    if (!pthread || !self->python.tid_offset)
        return (struct pv_runtime_owner){0};
    if (!PV_MEMORY_GET(self->python.process, pthread + self->python.tid_offset, &tid))
        return (struct pv_runtime_owner){.has_ended = !has_state(&self->states, pthread)};
    return (struct pv_runtime_owner){pv_threads_find_inner(self->states.threads, tid),
                                     .has_ended = tid.value <= 0};
}

static struct pv_runtime_owner owner_of_semlock(struct pv_cpython *self,
                                                const struct pv_runtime_wait *wait)
{
    struct pv_semlock semlock;
    if (!pv_locks_read_semlock(&self->locks, wait->object, &semlock) ||
        semlock.semaphore != wait->key || !semlock.count)
        return (struct pv_runtime_owner){0};
    if (!pv_semlock_is_held(&semlock))
        return (struct pv_runtime_owner){.is_doubtful = true};
    struct pv_runtime_owner owner = thread_with(self, semlock.last_thread);
    return (struct pv_runtime_owner){owner.thread, .is_doubtful = !owner.thread};
}

static struct pv_runtime_owner read_owner(struct pv_runtime *runtime,
                                          const struct pv_runtime_wait *wait)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    if (!pv_locks_begin(&self->locks, &self->heap, &self->python))
        return (struct pv_runtime_owner){0};
    switch (wait->kind) {
    case PV_WAIT_KIND_THREAD:
        return thread_with(self, wait->key);
    case PV_WAIT_KIND_RLOCK:
        return thread_with(self, pv_locks_field(&self->locks, wait->key, 1));
    case PV_WAIT_KIND_MODULE: {
        pv_address owner = pv_heap_attribute(&self->heap, wait->key, "owner");
        bool is_set = pv_locks_class(&self->locks, owner) == PV_CLASS_INTEGER;
        return thread_with(self, is_set ? pv_heap_natural(&self->heap, owner) : 0);
    }
    case PV_WAIT_KIND_SEMLOCK:
        return owner_of_semlock(self, wait);
    default:
        return (struct pv_runtime_owner){0};
    }
}

const struct pv_runtime_owners pv_cpython_owners = {pv_python_find_wait, pv_python_list_holdings,
                                                    read_owner};
