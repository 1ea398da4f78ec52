/* Finds the child that a thread waits for. */
#include <fcntl.h>

#include "base/alloc.h"
#include "host/children.h"
#include "host/holders/holders.h"

enum {
    NAMESPACE_DEPTH_LIMIT = 33
};

/* A process's id in each PID namespace, from pitviper's inward. */
struct ids {
    uint64_t items[NAMESPACE_DEPTH_LIMIT];
    size_t count;
};

static struct ids ids_of(pid_t pid)
{
    struct ids ids = {0};
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/status", pid);
    PV_AUTO(pv_text) status = {0};
    struct pv_cursor list;
    if (pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &status) &&
        pv_procfs_field(pv_procfs_cursor(&status), "NSpid:", &list))
        while (ids.count < PV_COUNT(ids.items) &&
               pv_cursor_number(&list, 10, &ids.items[ids.count]))
            ids.count++;
    return ids;
}

struct search {
    pid_t parent;
    int32_t wanted; /* as the parent knows it, or 0 for any */
    size_t depth;   /* of the parent's namespace */
    pid_t found;
    size_t count;
};

static void visit_child(void *context, pid_t child)
{
    struct search *search = context;
    if (search->wanted &&
        (search->count || ids_of(child).items[search->depth] != (uint64_t)search->wanted))
        return;
    search->found = child;
    search->count++;
}

static void visit_process(void *context, pid_t parent, pid_t child)
{
    if (parent == ((const struct search *)context)->parent)
        visit_child(context, child);
}

static pid_t behind_pidfd(const struct pv_process *process, int fd)
{
    PV_AUTO(pv_open_file) file = {0};
    uint64_t pid;
    return pv_open_file_read(&file, process->pid, fd) &&
                   pv_procfs_number(pv_procfs_cursor(&file.info), "Pid:", 10, &pid)
               ? (pid_t)pid
               : 0;
}

pid_t pv_awaited_child(const struct pv_threads *threads, const struct pv_request *request)
{
    const struct pv_process *process = threads->process;
    if (request->kind == PV_REQUEST_PIDFD)
        return process->core ? 0 : behind_pidfd(process, request->id);
    if (process->core || (request->id && !process->in_other_pid_namespace))
        return request->id;
    size_t levels = ids_of(process->pid).count;
    struct search search = {process->pid, request->id, .depth = PV_MAX(levels, (size_t)1) - 1};
    /* A thread may wait for the child of any other. */
    if (pv_children_are_listed()) {
        PV_EACH (thread, &threads->list)
            pv_children_of_thread(process->task_dir, (*thread)->tid, visit_child, &search);
    } else {
        pv_children_scan(visit_process, &search);
    }
    return search.count == 1 ? search.found : 0;
}
