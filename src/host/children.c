#include "host/children.h"

#include <fcntl.h>
#include <stdio.h>

#include "target/procfs.h"

enum {
    PATH_SIZE = 32,
    LIST_LIMIT = 1 << 20,
};

bool pv_children_are_listed(void)
{
    return access("/proc/thread-self/children", F_OK) == 0;
}

bool pv_children_of_thread(int task_dir, pid_t tid, pv_child_visitor *visit, void *context)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "%d/children", tid);
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(task_dir, path, LIST_LIMIT, &text))
        return false;
    struct pv_cursor list = pv_procfs_cursor(&text);
    /* Each id ends with a space, so one that the limit cut short is left out. */
    for (uint64_t child; pv_cursor_number(&list, 10, &child) && pv_cursor_literal(&list, " ");)
        visit(context, (pid_t)child);
    return true;
}

struct scan {
    int proc;
    void (*visit)(void *context, pid_t parent, pid_t child);
    void *context;
};

static void visit_process(void *context, pid_t pid)
{
    const struct scan *scan = context;
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "%d/stat", pid);
    struct pv_stat stat;
    if (pv_procfs_read_stat(scan->proc, path, &stat))
        scan->visit(scan->context, stat.parent, pid);
}

void pv_children_scan(void (*visit)(void *context, pid_t parent, pid_t child), void *context)
{
    PV_AUTO_FD int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct scan scan = {proc, visit, context};
    pv_procfs_list(proc, visit_process, &scan);
}
