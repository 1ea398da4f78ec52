#include "runtime/cpython/tasks/asyncio.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtime/cpython/tasks/await_chain.h"

enum {
    LOOP_SIZE_LIMIT = 1024,
    /* In place of a loop's thread id. */
    NOT_RUNNING = -1,
    UNKNOWN = -2,
};

struct reading {
    struct pv_asyncio *asyncio;
    struct pv_task_reads reads;
};

static pid_t tid_of_pthread(const struct pv_task_scan *scan, uint64_t pthread)
{
    PV_EACH (listed, &scan->states->list)
        if (listed->state.pthread == pthread && pv_task_scan_tid(scan, listed))
            return pv_task_scan_tid(scan, listed);
    return 0;
}

/* A running loop knows its thread: asyncio's in an attribute, and uvloop's in some field. */
static pid_t find_thread(struct pv_task_scan *scan, pv_address loop)
{
    struct pv_heap *heap = &scan->heap;
    const struct pv_python *python = &heap->python;
    pv_address attribute = pv_python_attribute(python, loop, "_thread_id");
    if (attribute)
        return pv_python_type_is(python, attribute, "int")
                   ? tid_of_pthread(scan, pv_heap_natural(heap, attribute)) ?: NOT_RUNNING
                   : NOT_RUNNING;
    pv_address type = pv_python_word(python, loop + python->layout.object.type);
    pv_address base = pv_heap_base_named(heap, type, "uvloop.loop.Loop");
    uint64_t size = base ? pv_python_word(python, base + python->layout.type.basic_size) : 0;
    for (uint64_t offset = 0; offset < PV_MIN(size, (uint64_t)LOOP_SIZE_LIMIT);
         offset += sizeof(pv_address)) {
        pid_t tid = tid_of_pthread(scan, pv_python_word(python, loop + offset));
        if (tid)
            return tid;
    }
    return base ? NOT_RUNNING : UNKNOWN;
}

static void place(struct pv_asyncio *asyncio, struct pv_task_scan *scan, pv_address loop,
                  struct pv_runtime_task *task)
{
    uint64_t *known = pv_map_slot(&asyncio->loops, loop);
    if (!*known)
        *known = (uint32_t)find_thread(scan, loop);
    pid_t tid = (pid_t)*known;
    if (tid > 0)
        task->tid = tid;
    else
        task->why_no_thread = tid == NOT_RUNNING ? "[loop not running]" : "[loop's thread unknown]";
}

/* From 3.12 a task keeps only its number until its name is asked for. */
static bool name_task(struct pv_task_scan *scan, pv_address name, struct pv_runtime_task *task)
{
    if (pv_task_scan_name_task(scan, task, name, "Task-"))
        return true;
    if (pv_task_scan_class(scan, name).kind != PV_CLASS_INTEGER)
        return false;
    char text[32];
    snprintf(text, sizeof(text), "Task-%" PRIu64, pv_heap_natural(&scan->heap, name));
    task->name = pv_task_scan_add_text(scan, text);
    return true;
}

static enum pv_task_scan_result read_task(struct pv_task_scan *scan, struct pv_runtime_task *task,
                                          void *context)
{
    struct reading *reading = context;
    size_t mark = pv_validated_mark(&scan->heap.reader);
    struct pv_future future;
    if (!pv_future_open(scan, task->address, &future) || !pv_future_is_task(&future))
        return PV_FOUND_NOTHING;
    place(reading->asyncio, scan, pv_future_get(scan, &future, PV_FUTURE_LOOP), task);
    pv_address coroutine = pv_future_get(scan, &future, PV_TASK_COROUTINE);
    if (!coroutine)
        return PV_FOUND_NOTHING;
    if (!name_task(scan, pv_future_get(scan, &future, PV_TASK_NAME), task))
        return PV_FOUND_GARBAGE;
    reading->reads.identity = pv_validated_since(&scan->heap.reader, mark);

    struct pv_future waiter;
    pv_address awaited = pv_future_get(scan, &future, PV_TASK_WAITER);
    reading->reads.waiter = pv_future_open(scan, awaited, &waiter) ? awaited : 0;
    enum pv_task_scan_result result = pv_await_chain_follow(scan, coroutine, task);
    /* For a coroutine whose frames cannot be read, only a waiter shows that it has not finished. */
    bool is_opaque = result == PV_FOUND_SUSPENDED && !task->frame_count;
    return is_opaque && !reading->reads.waiter ? PV_FOUND_NOTHING : result;
}

void pv_asyncio_read(struct pv_asyncio *asyncio, struct pv_task_scan *scan)
{
    asyncio->found.list.count = asyncio->awaiters.reads.count = 0;
    pv_map_clear(&asyncio->loops);
    if (!pv_task_registry_list(&asyncio->registry, scan, &asyncio->found))
        scan->tasks->is_partial = true;
    pv_addresses_sort(&asyncio->found);
    /* Pages from before a task was made would show it as finished. */
    pv_validated_retry(&scan->heap.reader, 0);
    PV_EACH (address, &asyncio->found.list) {
        struct reading reading = {.asyncio = asyncio};
        if (!pv_task_scan_add_task(scan, *address, "task", read_task, &reading,
                                   &reading.reads.whole))
            continue;
        const struct pv_runtime_task *task = &scan->tasks->list.items[scan->tasks->list.count - 1];
        if (task->loss != PV_LOSS_NONE)
            reading.reads = (struct pv_task_reads){0};
        if (task->is_running)
            reading.reads.waiter = 0;
        PV_PUSH(&asyncio->awaiters.reads, reading.reads);
    }
    pv_awaiters_link(&asyncio->awaiters, scan);
}

void pv_asyncio_release(struct pv_asyncio *asyncio)
{
    pv_task_registry_release(&asyncio->registry);
    PV_ARRAY_RELEASE(&asyncio->found.list);
    pv_awaiters_release(&asyncio->awaiters);
    pv_map_release(&asyncio->loops);
}
