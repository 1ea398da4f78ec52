#include "host/selection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/access.h"

enum {
    MOUNTS_LIMIT = 16 << 20,
    MOUNT_ROOT_FIELD = 3,
};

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

/* What is left of `path` below `directory`, or NULL. Neither ends with a slash. */
static const char *below(const char *directory, const char *path)
{
    const char *rest = pv_after_prefix(path, directory);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static char *copy_path(struct pv_cursor path)
{
    while (path.left && path.next[path.left - 1] == '/')
        path.left--;
    return pv_strndup((const char *)path.next, path.left);
}

/* mountinfo writes white space and backslashes, which systemd's names have, as in "\134". */
static char *copy_mount_path(struct pv_cursor field)
{
    char *path = copy_path(field), *out = path;
    for (const char *in = path; *in; out++) {
        bool is_escape = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(is_escape ? (in[1] & 3) << 6 | (in[2] & 7) << 3 | (in[3] & 7) : in[0]);
        in += is_escape ? 4 : 1;
    }
    *out = '\0';
    return path;
}

/* The cgroup that `path` names in the file system of one line of `mountinfo`, or NULL. */
static char *find_in_mount(struct pv_cursor line, const char *path)
{
    if (!memmem(line.next, line.left, " - cgroup", strlen(" - cgroup")))
        return NULL;
    struct pv_cursor field = line;
    for (int i = 0; i <= MOUNT_ROOT_FIELD; i++)
        pv_cursor_until(&line, ' ', &field);
    PV_AUTO_FREE char *root = copy_mount_path(field);
    pv_cursor_until(&line, ' ', &field);
    PV_AUTO_FREE char *mount_point = copy_mount_path(field);

    PV_AUTO_FREE char *real = realpath(path, NULL);
    const char *rest = real ? below(mount_point, real) : NULL;
    rest = rest ?: below(root, path);
    PV_AUTO_FREE char *members = pv_sprintf("%s%s/cgroup.procs", mount_point, rest ?: "");
    return rest && access(members, F_OK) == 0 ? pv_sprintf("%s%s", root, rest) : NULL;
}

struct pv_error *pv_selection_set_cgroup(struct pv_selection *selection, const char *path)
{
    PV_AUTO_FREE char *trimmed = copy_path(pv_cursor_over(path, strlen(path)));
    PV_AUTO(pv_text) mounts = {0};
    pv_procfs_read(AT_FDCWD, "/proc/self/mountinfo", MOUNTS_LIMIT, &mounts);
    struct pv_cursor lines = pv_procfs_cursor(&mounts), line;
    while (!selection->cgroup && pv_cursor_until(&lines, '\n', &line))
        selection->cgroup = find_in_mount(line, trimmed);
    if (selection->cgroup)
        return NULL;
    return pv_error_remedy(pv_error_new(PV_ABSENT, "there is no cgroup '%s'", path),
                           "give a directory below /sys/fs/cgroup, or a path that "
                           "/proc/PID/cgroup shows");
}

/* Each line is "NUMBER:CONTROLLERS:PATH". */
static bool is_in_cgroup(struct pv_process *process, const char *cgroup)
{
    PV_AUTO(pv_text) text = {0};
    if (!pv_process_read_entry(process, "cgroup", PV_CGROUPS_LIMIT, &text))
        return false;
    struct pv_cursor lines = pv_procfs_cursor(&text), line, skipped;
    while (pv_cursor_until(&lines, '\n', &line)) {
        pv_cursor_until(&line, ':', &skipped);
        pv_cursor_until(&line, ':', &skipped);
        PV_AUTO_FREE char *path = copy_path(line);
        if (below(cgroup, path))
            return true;
    }
    return false;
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
