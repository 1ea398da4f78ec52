#include "host/selection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/access.h"
#include "host/cgroups.h"

struct pv_error *pv_selection_add_process(struct pv_selection *selection, pid_t id)
{
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/status", id);
    PV_AUTO(pv_text) status = {0};
    uint64_t pid;
    if (!pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &status) ||
        !pv_procfs_number(pv_procfs_cursor(&status), "Tgid:", 10, &pid))
        return pv_access_explain(
            pv_error_remedy(pv_process_not_listed(id),
                            "check the pid with ps, in the agent's PID namespace"),
            id);
    PV_PUSH(&selection->processes, pv_process_open_opaque((pid_t)pid, NULL));
    return NULL;
}

struct pv_error *pv_selection_set_cgroup(struct pv_selection *selection, const char *path)
{
    selection->cgroup = pv_cgroups_find(path);
    if (selection->cgroup)
        return NULL;
    return pv_error_remedy(pv_error_new(PV_ABSENT, "there is no cgroup '%s'", path),
                           "give a directory below /sys/fs/cgroup, or a path that "
                           "/proc/PID/cgroup shows");
}

static bool is_in_cgroup(struct pv_process *process, const char *cgroup)
{
    PV_AUTO(pv_text) text = {0};
    return pv_process_read_entry(process, "cgroup", PV_CGROUPS_LIMIT, &text) &&
           pv_cgroups_lie_below(pv_procfs_cursor(&text), cgroup);
}

static bool is_chosen(const struct pv_selection *selection, pid_t pid)
{
    PV_EACH (chosen, &selection->processes)
        if ((*chosen)->pid == pid && pv_process_read_name(*chosen))
            return true;
    return selection->processes.count == 0;
}

bool pv_selection_has(const struct pv_selection *selection, struct pv_process *process)
{
    return is_chosen(selection, process->pid) &&
           (!selection->cgroup || is_in_cgroup(process, selection->cgroup));
}

bool pv_selection_has_ended(const struct pv_selection *selection)
{
    PV_EACH (chosen, &selection->processes)
        if (pv_process_find_reader(*chosen))
            return false;
    return selection->processes.count != 0;
}

void pv_selection_release(struct pv_selection *selection)
{
    PV_EACH (chosen, &selection->processes)
        pv_process_free(*chosen);
    PV_ARRAY_RELEASE(&selection->processes);
    free(PV_TAKE(selection->cgroup));
}
