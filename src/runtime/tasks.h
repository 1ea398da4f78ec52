/* The part of a runtime that reads tasks: stacks that threads take turns to run, such as asyncio's
 * coroutines and greenlets. */
#pragma once

#include "runtime/frames.h"
#include "runtime/labels.h"
#include "runtime/objects.h"

#define PV_NO_AWAITER UINT32_MAX

struct pv_runtime_task {
    pv_address address;
    const char *kind;          /* static, such as "task" */
    size_t name;               /* where it starts in the text, as `awaited` does */
    bool has_own_name;         /* rather than a serial number */
    bool is_running;           /* so its frames are its thread's, and it has none here */
    pid_t tid;                 /* of the thread that runs it in its turn; 0 if there is none, */
    const char *why_no_thread; /* and then a static marker that says why */
    uint32_t awaiter;          /* the index of a task that waits for it, or PV_NO_AWAITER */
    uint32_t first_frame, frame_count; /* leaf first */
    size_t awaited; /* the type of what its leaf awaits, if that hides more frames; else 0 */
    enum pv_loss loss;
    uint32_t first_local, local_count, frames_with_locals;
    struct pv_found_labels labels; /* in the text, if the runtime's labeller watches */
};

/* All zeros is empty. */
struct pv_runtime_tasks {
    /* The caller's request: tasks are to agree with the stacks that `note_running` was told of. */
    bool matches_stacks;
    PV_ARRAY(struct pv_runtime_task) list;
    struct pv_runtime_stack frames; /* of them all */
    struct pv_runtime_locals locals;
    struct pv_text text;
    bool is_partial;        /* some may be missing, as their list kept changing or is too long */
    struct pv_text refusal; /* names a kind of task that the process has but that cannot be read */
};

static inline void pv_runtime_tasks_release(struct pv_runtime_tasks *tasks)
{
    PV_ARRAY_RELEASE(&tasks->list);
    PV_ARRAY_RELEASE(&tasks->frames.frames);
    pv_runtime_locals_release(&tasks->locals);
    pv_text_release(&tasks->text);
    pv_text_release(&tasks->refusal);
}

struct pv_runtime_task_reader {
    /* Has the next `read` count the task of the walk that was just made as running. */
    void (*note_running)(struct pv_runtime *runtime);

    /* Fills `tasks` while the process runs on. Each is true of some moment, and the runtime can
     * name its frames until the next call. */
    void (*read)(struct pv_runtime *runtime, struct pv_runtime_tasks *tasks);
};
