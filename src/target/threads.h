/* The threads of a process, as the kernel lists them. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "target/thread.h"

struct pv_threads {
    struct pv_process *process;
    PV_ARRAY(struct pv_thread *) list; /* oldest first */
    struct pv_map by_tid, by_inner_tid;
    bool has_schedstat, has_sched; /* those files of each thread */
    bool must_list;   /* a thread has gone, and another may have taken its place in the count */
    bool has_changed; /* at the last update */
    int kept_fd_limit;
    void (*release_attachment)(void *attachment);
};

void pv_threads_init(struct pv_threads *threads, struct pv_process *process,
                     void (*release_attachment)(void *attachment));
void pv_threads_release(struct pv_threads *threads);

/* Drops the threads that polls found gone and appends new ones. Returns the first new index. */
size_t pv_threads_update(struct pv_threads *threads);

/* The thread with these ids, which were learned elsewhere. It is appended if it is not known, even
 * if it has ended. */
struct pv_thread *pv_threads_adopt(struct pv_threads *threads, pid_t tid, pv_inner_tid inner_tid);

/* NULL if no such thread is known. */
const struct pv_thread *pv_threads_find_inner(const struct pv_threads *threads, pv_inner_tid tid);
