#include "target/threads.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/core/core.h"

struct pv_thread *pv_threads_adopt(struct pv_threads *threads, pid_t tid, pv_inner_tid inner_tid)
{
    struct pv_thread *thread = pv_map_pointer(&threads->by_tid, (uint64_t)tid);
    if (thread)
        return thread;
    thread = PV_NEW(struct pv_thread);
    *thread = (struct pv_thread){
        .tid = tid,
        .inner_tid = inner_tid,
        .activity = PV_ACTIVITY_RUNNING,
        .schedstat_fd = -1,
        .stat_fd = -1,
        .sched_fd = -1,
    };
    pv_map_set_pointer(&threads->by_tid, (uint64_t)tid, thread);
    pv_map_set_pointer(&threads->by_inner_tid, (uint64_t)inner_tid.value, thread);
    PV_PUSH(&threads->list, thread);
    return thread;
}

static void add_if_new(void *context, pid_t tid)
{
    struct pv_threads *threads = context;
    if (pv_map_find(&threads->by_tid, (uint64_t)tid))
        return;
    struct pv_thread ids = {.tid = tid, .inner_tid = {tid}};
    if (!threads->process->in_other_pid_namespace || pv_thread_read_inner_tid(threads, &ids))
        pv_threads_adopt(threads, tid, ids.inner_tid);
}

static void drop(struct pv_threads *threads, struct pv_thread *thread)
{
    pv_map_remove(&threads->by_tid, (uint64_t)thread->tid);
    /* A newer thread may have been given the same inner id. */
    if (pv_threads_find_inner(threads, thread->inner_tid) == thread)
        pv_map_remove(&threads->by_inner_tid, (uint64_t)thread->inner_tid.value);
    if (thread->attachment)
        threads->release_attachment(thread->attachment);
    pv_close_at(&thread->schedstat_fd);
    pv_close_at(&thread->stat_fd);
    pv_close_at(&thread->sched_fd);
    free(thread);
}

/* The directory has a link for each thread, and the usual two. */
static bool count_differs(const struct pv_threads *threads)
{
    struct stat info;
    return fstat(threads->process->task_dir, &info) != 0 ||
           info.st_nlink != threads->list.count + 2;
}

/* A core has the ids that the process itself saw, and only the process's name. */
static size_t add_saved(struct pv_threads *threads, const struct pv_core_file *core)
{
    size_t known = threads->list.count;
    PV_EACH (saved, &core->threads) {
        struct pv_thread *thread =
            pv_threads_adopt(threads, saved->tid, (pv_inner_tid){saved->tid});
        thread->saved = saved;
        thread->activity = saved->call.number < 0 ? PV_ACTIVITY_READY : PV_ACTIVITY_ASLEEP;
        memcpy(thread->stat.name, core->name, sizeof(core->name));
    }
    return known;
}

size_t pv_threads_update(struct pv_threads *threads)
{
    if (threads->process->core)
        return add_saved(threads, &threads->process->core->file);
    threads->has_changed = threads->must_list || count_differs(threads);
    if (!threads->has_changed)
        return threads->list.count;
    size_t kept = 0;
    PV_EACH (thread, &threads->list) {
        if ((*thread)->is_gone)
            drop(threads, *thread);
        else
            threads->list.items[kept++] = *thread;
    }
    threads->list.count = kept;
    threads->must_list = false;
    /* A listing can skip threads while others exit, so absence from it proves nothing. */
    pv_procfs_list(threads->process->task_dir, add_if_new, threads);
    return kept;
}

const struct pv_thread *pv_threads_find_inner(const struct pv_threads *threads, pv_inner_tid tid)
{
    return pv_map_pointer(&threads->by_inner_tid, (uint64_t)tid.value);
}

void pv_threads_init(struct pv_threads *threads, struct pv_process *process,
                     void (*release_attachment)(void *attachment))
{
    /* Only a success is remembered: a probe also fails for want of a descriptor. */
    static _Thread_local struct {
        bool has_schedstat, has_sched;
    } kernel;
    kernel.has_schedstat = kernel.has_schedstat || pv_thread_schedstat_works();
    kernel.has_sched = kernel.has_sched || (kernel.has_schedstat && pv_thread_sched_works());
    *threads = (struct pv_threads){
        .process = process,
        .has_schedstat = kernel.has_schedstat,
        .has_sched = kernel.has_sched,
        .must_list = true,
        .kept_fd_limit = pv_procfs_kept_fd_limit(),
        .release_attachment = release_attachment,
    };
}

void pv_threads_release(struct pv_threads *threads)
{
    PV_EACH (thread, &threads->list)
        drop(threads, *thread);
    PV_ARRAY_RELEASE(&threads->list);
    pv_map_release(&threads->by_tid);
    pv_map_release(&threads->by_inner_tid);
}
