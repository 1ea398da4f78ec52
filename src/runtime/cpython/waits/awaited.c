#include "runtime/cpython/waits/awaited.h"

#include "runtime/cpython/instance.h"
#include "runtime/cpython/waits/process_pools.h"
#include "runtime/libc/pthreads.h"

enum {
    FRAMES = 4, /* Condition.wait, perhaps wait_for, and two callers */
    SLOT_LIMIT = 64,
    THREAD_LIMIT = 4096,
    /* No more than a SimpleQueue or a ThreadHandle takes, and enough for the event in each. */
    SMALL_STRUCT = 64,
};

struct search {
    struct pv_locks *locks;
    pv_address futex;
    pv_address parked_on; /* a PyMutex or the like, or 0 */
    pv_address interpreter;
    struct {
        const struct pv_python_frame *frame;
        enum pv_role role;
    } frames[FRAMES]; /* leaf first */
};

static pv_address self_of(const struct search *search, size_t depth)
{
    const struct pv_python_frame *frame = search->frames[depth].frame;
    return frame ? pv_locks_slot(search->locks, frame->address, 0) : 0;
}

static bool is_awaited(const struct search *search, pv_address object)
{
    enum pv_class_kind kind = pv_locks_class(search->locks, object);
    if (kind != PV_CLASS_LOCK && kind != PV_CLASS_RLOCK && kind != PV_CLASS_SEMLOCK &&
        kind != PV_CLASS_SIMPLE_QUEUE)
        return false;
    pv_address body = object + search->locks->heap->layout->any.body;
    pv_address first = pv_locks_field(search->locks, object, 0);
    if (!search->parked_on)
        return first == search->futex;
    return first == search->parked_on ||
           search->parked_on - body < (kind == PV_CLASS_SIMPLE_QUEUE ? SMALL_STRUCT : 1);
}

/* The call that waits has the object, or a method of it, on its caller's value stack. */
static pv_address find_object(const struct search *search)
{
    struct pv_locks *locks = search->locks;
    struct pv_heap *heap = locks->heap;
    if (search->parked_on && is_awaited(search, search->parked_on - heap->layout->any.body))
        return search->parked_on - heap->layout->any.body;
    const struct pv_python_frame *leaf = search->frames[0].frame;
    uint64_t start = pv_locks_stack_start(locks, leaf);
    uint32_t size = (uint32_t)pv_heap_word(heap, leaf->code + heap->python.layout.code.stack_size);
    for (uint32_t i = 0; i < PV_MIN(size, (uint32_t)SLOT_LIMIT); i++) {
        pv_address object = pv_locks_slot(locks, leaf->address, start + i);
        if (pv_locks_class(locks, object) == PV_CLASS_BUILT_IN)
            object = pv_locks_field(locks, object, 1);
        if (is_awaited(search, object))
            return object;
    }
    return 0;
}

/* A Thread has a lock that is released as it ends, or from 3.13 a handle with an event. */
static bool is_joined(const struct search *search, pv_address thread)
{
    struct pv_heap *heap = search->locks->heap;
    if (!search->parked_on)
        return is_awaited(search, pv_heap_attribute(heap, thread, "_tstate_lock"));
    pv_address handle = pv_heap_attribute(heap, thread, "_os_thread_handle")
                            ?: pv_heap_attribute(heap, thread, "_handle");
    return handle && search->parked_on - pv_locks_field(search->locks, handle, 0) < SMALL_STRUCT;
}

static pv_address find_joined(const struct search *search)
{
    struct pv_heap *heap = search->locks->heap;
    if (search->frames[0].role == PV_ROLE_JOIN)
        return is_joined(search, self_of(search, 0)) ? self_of(search, 0) : 0;
    pv_address active =
        search->frames[0].role == PV_ROLE_SHUTDOWN
            ? pv_python_global(&heap->python, search->interpreter, "threading", "_active")
            : 0;
    struct pv_python_table table;
    if (!active || !pv_python_find_table(&heap->python, active, &table))
        return 0;
    for (uint64_t i = 0; i < PV_MIN(table.count, (uint64_t)THREAD_LIMIT); i++) {
        pv_address thread = pv_heap_word(heap, pv_python_value_slot(&table, i));
        if (thread && is_joined(search, thread))
            return thread;
    }
    return 0;
}

static struct pv_runtime_wait describe_future(const struct search *search, pv_address future)
{
    struct pv_pool_call call = pv_pool_call_of_future(search->locks, search->interpreter, future);
    if (call.semaphore)
        return (struct pv_runtime_wait){"future", PV_EVIDENCE_SHARED, call.semaphore, future,
                                        .item = call.number};
    return (struct pv_runtime_wait){"future", PV_EVIDENCE_HOLDINGS, future, .object = future};
}

/* The caller of Condition.wait tells what the condition is a part of. */
static struct pv_runtime_wait describe_notification(const struct search *search)
{
    static const char *const classes[] = {"Event", "Semaphore", "Barrier", "Queue"};
    struct pv_heap *heap = search->locks->heap;
    size_t depth = search->frames[1].role == PV_ROLE_WAIT_FOR ? 2 : 1;
    /* Before 3.11, a Barrier has its `self` in a cell there, which is in another slot. */
    depth += search->frames[depth].role == PV_ROLE_THREADING && !self_of(search, depth);
    pv_address whole = self_of(search, depth);
    if (search->frames[depth].role == PV_ROLE_FUTURE_WAIT)
        return describe_future(search, whole);
    for (size_t i = 0; i < PV_COUNT(classes); i++)
        if (pv_heap_base_named(heap, pv_heap_type(heap, whole), classes[i]))
            return (struct pv_runtime_wait){classes[i], .object = whole};
    return (struct pv_runtime_wait){"Condition", .object = self_of(search, 0)};
}

/* The bound of a queue is a semaphore that one process takes and another releases. */
static struct pv_runtime_wait describe_semlock(const struct search *search, pv_address object,
                                               const struct pv_semlock *semlock)
{
    struct pv_heap *heap = search->locks->heap;
    pv_address queue = search->frames[0].role == PV_ROLE_PROCESS_QUEUE ? self_of(search, 0) : 0;
    if (queue && pv_locks_unwrap(search->locks, pv_heap_attribute(heap, queue, "_sem")) == object)
        return (struct pv_runtime_wait){"multiprocessing.Queue", .object = queue};
    if (semlock->limit != 1)
        return (struct pv_runtime_wait){"multiprocessing.Semaphore", .object = object};
    return (struct pv_runtime_wait){
        semlock->kind ? "multiprocessing.Lock" : "multiprocessing.RLock", PV_EVIDENCE_SHARED,
        semlock->semaphore, object, .kind = PV_WAIT_KIND_SEMLOCK};
}

static struct pv_runtime_wait describe(const struct search *search, pv_address object,
                                       struct pv_text *name)
{
    struct pv_locks *locks = search->locks;
    struct pv_heap *heap = locks->heap;
    enum pv_class_kind kind = pv_locks_class(locks, object);
    enum pv_role role = search->frames[0].role;
    pv_address self = role == PV_ROLE_NONE ? 0 : self_of(search, 0);
    struct pv_semlock semlock;
    if (kind == PV_CLASS_SIMPLE_QUEUE)
        return (struct pv_runtime_wait){"Queue", .object = object};
    if (pv_locks_read_semlock(locks, object, &semlock))
        return describe_semlock(search, object, &semlock);
    if (role == PV_ROLE_MODULE_LOCK && pv_heap_attribute(heap, self, "wakeup") == object) {
        pv_python_read_name(&heap->python, pv_heap_attribute(heap, self, "name"), name);
        return (struct pv_runtime_wait){"import", PV_EVIDENCE_RECORD, self,
                                        .kind = PV_WAIT_KIND_MODULE};
    }
    bool is_conditions = (role == PV_ROLE_CONDITION_WAIT || role == PV_ROLE_CONDITION_LOCK) &&
                         pv_locks_unwrap(locks, self) == object;
    if (role == PV_ROLE_CONDITION_WAIT && !is_conditions)
        return describe_notification(search);
    struct pv_runtime_wait wait = {"Lock", PV_EVIDENCE_HOLDINGS, object, .object = object};
    if (kind == PV_CLASS_RLOCK)
        wait = (struct pv_runtime_wait){"RLock", PV_EVIDENCE_RECORD, object, object,
                                        .kind = PV_WAIT_KIND_RLOCK};
    if (is_conditions || role == PV_ROLE_LOGGING)
        wait.what = is_conditions ? "Condition lock" : "logging lock";
    return wait;
}

static void find_frames(struct search *search, const struct pv_chain *chain,
                        const struct pv_runtime_stack *stack)
{
    struct pv_locks *locks = search->locks;
    size_t count = 0;
    PV_EACH (frame, &chain->frames) {
        if (!frame->is_shown)
            continue;
        if (frame->is_run_by_c || count == PV_MIN(stack->frames.count, (size_t)FRAMES))
            return;
        uint64_t identity = stack->frames.items[count].identity;
        search->frames[count].frame = frame;
        search->frames[count++].role =
            pv_outlines_get(&locks->outlines, locks->heap, frame->code, identity)->role;
    }
}

/* glibc notes the semaphore, for the case that the thread is cancelled. */
static pv_address recall_futex(struct pv_cpython *self, const struct pv_runtime_stack *stack)
{
    return pv_pthreads_awaited(&self->snapshot, self->python.tid_offset, stack->thread_id);
}

bool pv_python_find_wait(const struct pv_runtime_stack *stack, pv_address futex, pv_address sp,
                         struct pv_runtime_wait *wait, struct pv_text *name)
{
    struct pv_cpython *self = pv_cpython_of(stack->thread->runtime);
    struct search search = {&self->locks, futex ?: recall_futex(self, stack),
                            .interpreter = pv_cpython_thread_of(stack->thread)->inner};
    if (!search.futex || !pv_locks_begin(&self->locks, &self->heap, &self->python))
        return false;
    find_frames(&search, &self->chain, stack);
    if (!search.frames[0].frame)
        return false;
    /* From 3.13 a thread parks on a semaphore on its own stack, after the address of its wish. */
    if (search.futex - sp < PV_PAGE_SIZE)
        search.parked_on = pv_heap_word(&self->heap, search.futex - sizeof(pv_address));

    pv_address thread = find_joined(&search), object = thread ? 0 : find_object(&search);
    if (thread) {
        pv_address ident = pv_heap_attribute(&self->heap, thread, "_ident");
        *wait = (struct pv_runtime_wait){"thread", PV_EVIDENCE_ITSELF,
                                         pv_heap_natural(&self->heap, ident),
                                         .kind = PV_WAIT_KIND_THREAD};
    } else if (object) {
        *wait = describe(&search, object, name);
    }
    return thread || object;
}
