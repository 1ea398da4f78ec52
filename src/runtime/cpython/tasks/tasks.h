/* The entry point for reading the main interpreter's asyncio tasks and greenlets. The process keeps
 * running meanwhile. */
#pragma once

#include "runtime/cpython/frames/chain.h"
#include "runtime/cpython/tasks/asyncio.h"
#include "runtime/cpython/tasks/greenlets.h"

/* All zeros is ready for use. It must not be moved afterwards. */
struct pv_python_tasks {
    struct pv_task_scan scan;
    struct pv_asyncio asyncio;
    struct pv_greenlets greenlets;
    int64_t next_search;
};

/* As `note_running` and `read_tasks` in runtime/runtime.h. */
void pv_python_tasks_note_running(struct pv_python_tasks *self, const struct pv_chain *chain);
void pv_python_tasks_read(struct pv_python_tasks *self, struct pv_states *states,
                          struct pv_runtime_tasks *tasks);

void pv_python_tasks_release(struct pv_python_tasks *self);
