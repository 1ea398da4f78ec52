#include "runtime/cpython/tasks/tasks.h"

#include "base/clock.h"

/* The search for asyncio and greenlet may take one part in this many of the time. */
enum {
    SEARCH_SPACING = 100
};

void pv_python_tasks_note_running(struct pv_python_tasks *self, const struct pv_chain *chain)
{
    PV_EACH (frame, &chain->frames)
        if (frame->is_shown)
            *pv_map_slot(&self->scan.running, frame->address) = frame->code;
}

static void search(struct pv_python_tasks *self)
{
    int64_t now = pv_clock_now();
    if (now < self->next_search)
        return;
    int64_t began = pv_clock_thread();
    pv_task_registry_find(&self->asyncio.registry, &self->scan);
    pv_greenlets_find(&self->greenlets, &self->scan);
    self->next_search = now + (pv_clock_thread() - began) * SEARCH_SPACING;
}

void pv_python_tasks_read(struct pv_python_tasks *self, struct pv_states *states,
                          struct pv_runtime_tasks *tasks)
{
    struct pv_task_scan *scan = &self->scan;
    pv_task_scan_begin(scan, states, tasks);
    if (!scan->heap.layout->task.registry) {
        pv_text_add(&tasks->refusal, "this Python: it takes 3.8 or later");
        return;
    }
    tasks->is_partial = !pv_states_refresh(states, true);
    search(self);
    pv_asyncio_read(&self->asyncio, scan);
    pv_greenlets_read(&self->greenlets, scan);
    pv_task_scan_end(scan);
}

void pv_python_tasks_release(struct pv_python_tasks *self)
{
    pv_task_scan_release(&self->scan);
    pv_asyncio_release(&self->asyncio);
    pv_greenlets_release(&self->greenlets);
}
