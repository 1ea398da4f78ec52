#include "runtime/cpython/waits/process_pools.h"

enum {
    WORK_LIMIT = 65536, /* in entries of dicts, which may be unused */
    LOOKUP_COST = 64,
    /* On 3.8, among the arguments of the thread that manages a pool. */
    PENDING_ARGUMENT = 2,
    RESULTS_ARGUMENT = 5,
};

static struct pv_pool_call call_of(struct pv_locks *locks, pv_address results, pv_address work_id)
{
    struct pv_semlock semlock;
    if (pv_locks_class(locks, work_id) != PV_CLASS_INTEGER ||
        !pv_locks_read_semlock(
            locks, pv_locks_unwrap(locks, pv_heap_attribute(locks->heap, results, "_wlock")),
            &semlock))
        return (struct pv_pool_call){0};
    return (struct pv_pool_call){semlock.semaphore, 1 + pv_heap_natural(locks->heap, work_id)};
}

/* Takes the key and the value of the next entry that is in use. */
static bool next_entry(struct pv_locks *locks, const struct pv_python_table *table, uint64_t *index,
                       pv_address *key, pv_address *value)
{
    while (*index < table->count && locks->work++ < WORK_LIMIT) {
        *key = pv_heap_word(locks->heap, pv_python_key_slot(table, *index));
        *value = pv_heap_word(locks->heap, pv_python_value_slot(table, (*index)++));
        if (*value) {
            locks->work += LOOKUP_COST;
            return true;
        }
    }
    return false;
}

/* The calls that run are the oldest, so they come first. */
static struct pv_pool_call find_in_pool(struct pv_locks *locks, pv_address manager,
                                        pv_address future)
{
    struct pv_heap *heap = locks->heap;
    pv_address pending = pv_heap_attribute(heap, manager, "pending_work_items");
    pv_address results = pv_heap_attribute(heap, manager, "result_queue");
    struct pv_python_items arguments;
    if (!pending && pv_heap_tuple(heap, pv_heap_attribute(heap, manager, "_args"), &arguments)) {
        pending = pv_heap_item(heap, &arguments, PENDING_ARGUMENT);
        results = pv_heap_item(heap, &arguments, RESULTS_ARGUMENT);
    }
    struct pv_python_table table;
    if (!pending || !pv_python_find_table(&heap->python, pending, &table))
        return (struct pv_pool_call){0};
    pv_address work_id, work;
    for (uint64_t i = 0; next_entry(locks, &table, &i, &work_id, &work);)
        if (pv_heap_attribute(heap, work, "future") == future)
            return call_of(locks, results, work_id);
    return (struct pv_pool_call){0};
}

/* The module keeps a weak reference to each pool's thread, whose first field is that thread. */
struct pv_pool_call pv_pool_call_of_future(struct pv_locks *locks, pv_address interpreter,
                                           pv_address future)
{
    struct pv_heap *heap = locks->heap;
    pv_address managers = pv_python_global(&heap->python, interpreter, "concurrent.futures.process",
                                           "_threads_wakeups");
    pv_address references = managers ? pv_heap_attribute(heap, managers, "data") : 0;
    struct pv_pool_call call = {0};
    struct pv_python_table table;
    if (!references || !pv_python_find_table(&heap->python, references, &table))
        return call;
    pv_address reference, wakeup;
    for (uint64_t i = 0; !call.semaphore && next_entry(locks, &table, &i, &reference, &wakeup);)
        call = find_in_pool(locks, pv_locks_field(locks, reference, 0), future);
    return call;
}

static pv_address variable(struct pv_locks *locks, const struct pv_python_frame *frame,
                           const char *name)
{
    int slot = pv_role_variable(locks->heap, frame->code, name);
    return slot < 0 ? 0 : pv_locks_slot(locks, frame->address, (uint64_t)slot);
}

/* A worker deletes `call_item` once it has sent the result. */
struct pv_pool_call pv_pool_call_of_worker(struct pv_locks *locks,
                                           const struct pv_python_frame *frame)
{
    pv_address item = variable(locks, frame, "call_item");
    if (!item)
        return (struct pv_pool_call){0};
    return call_of(locks, variable(locks, frame, "result_queue"),
                   pv_heap_attribute(locks->heap, item, "work_id"));
}
