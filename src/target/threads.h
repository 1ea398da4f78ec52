/* The threads of a process, kept in step with /proc/PID/task.
 *
 * The list owns its threads. A pointer to one is valid until pv_threads_update() drops it. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "target/thread.h"

struct pv_threads {
    struct pv_process *process;
    PV_ARRAY(struct pv_thread *) list; /* oldest first */
    struct pv_map by_tid, by_inner_tid;
    bool has_schedstat, has_sched; /* those files of each thread */
    bool must_list;                /* one has gone, so the count alone may hide a new one */
    bool has_changed;              /* at the last update */
    int kept_fd_limit;
    void (*release_attachment)(void *attachment);
};

/* `process` must outlive the list. `release_attachment` is called for each thread that is dropped
 * with an attachment. */
void pv_threads_init(struct pv_threads *threads, struct pv_process *process,
                     void (*release_attachment)(void *attachment));
void pv_threads_release(struct pv_threads *threads);

/* Drops the threads that polls found gone and appends new ones. Returns the first new index. */
size_t pv_threads_update(struct pv_threads *threads);

/* Finds or adds a thread whose ids came from elsewhere, such as a BPF sample. It is added even if
 * it has already ended. */
struct pv_thread *pv_threads_adopt(struct pv_threads *threads, pid_t tid, pv_inner_tid inner_tid);

/* NULL if no such thread is known. */
const struct pv_thread *pv_threads_find_inner(const struct pv_threads *threads, pv_inner_tid tid);

static inline struct pv_thread *pv_threads_find(const struct pv_threads *threads, pid_t tid)
{
    return pv_map_pointer(&threads->by_tid, (uint64_t)tid);
}
