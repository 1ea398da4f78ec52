#include "host/cgroups.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "target/procfs.h"

enum {
    MOUNTS_LIMIT = 16 << 20,
    MOUNT_ROOT_FIELD = 3,
};

struct mount {
    char *root; /* the cgroup that is at `point` */
    char *point;
    bool is_version_2;
    struct pv_cursor options; /* in version 1, its controllers are among them */
};

static void mount_release(struct mount *mount)
{
    free(PV_TAKE(mount->root));
    free(PV_TAKE(mount->point));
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

/* Moves on to the next cgroup file system among the lines of `mountinfo`. */
static bool next_mount(struct pv_cursor *lines, struct mount *mount)
{
    mount_release(mount);
    for (struct pv_cursor line, field = {0}; pv_cursor_until(lines, '\n', &line);) {
        struct pv_cursor rest = line;
        if (!pv_cursor_past(&rest, " - cgroup"))
            continue;
        mount->is_version_2 = pv_cursor_literal(&rest, "2");
        mount->options = rest;
        pv_cursor_after_last(&rest, ' ', &mount->options);
        for (int i = 0; i <= MOUNT_ROOT_FIELD; i++)
            pv_cursor_until(&line, ' ', &field);
        mount->root = copy_mount_path(field);
        pv_cursor_until(&line, ' ', &field);
        mount->point = copy_mount_path(field);
        return true;
    }
    return false;
}

static struct pv_cursor read_mounts(struct pv_text *text)
{
    pv_procfs_read(AT_FDCWD, "/proc/self/mountinfo", MOUNTS_LIMIT, text);
    return pv_procfs_cursor(text);
}

char *pv_cgroups_find(const char *path)
{
    PV_AUTO_FREE char *trimmed = copy_path(pv_cursor_over(path, strlen(path)));
    PV_AUTO_FREE char *real = realpath(trimmed, NULL);
    PV_AUTO(pv_text) mounts = {0};
    PV_AUTO(mount) mount = {0};
    for (struct pv_cursor lines = read_mounts(&mounts); next_mount(&lines, &mount);) {
        const char *rest = (real ? below(mount.point, real) : NULL) ?: below(mount.root, trimmed);
        PV_AUTO_FREE char *members = pv_sprintf("%s%s/cgroup.procs", mount.point, rest ?: "");
        if (rest && access(members, F_OK) == 0)
            return pv_sprintf("%s%s", mount.root, rest);
    }
    return NULL;
}

/* Each line is "NUMBER:CONTROLLERS:PATH". That of version 2 has no controllers. */
static bool next_cgroup(struct pv_cursor *lines, struct pv_cursor *controllers,
                        struct pv_cursor *path)
{
    if (!pv_cursor_until(lines, '\n', path))
        return false;
    *controllers = *path;
    pv_cursor_until(path, ':', controllers);
    pv_cursor_until(path, ':', controllers);
    return true;
}

bool pv_cgroups_lie_below(struct pv_cursor membership, const char *cgroup)
{
    for (struct pv_cursor controllers, name; next_cgroup(&membership, &controllers, &name);) {
        PV_AUTO_FREE char *path = copy_path(name);
        if (below(cgroup, path))
            return true;
    }
    return false;
}

static bool lists(struct pv_cursor words, const char *wanted)
{
    for (struct pv_cursor word; pv_cursor_until(&words, ',', &word);)
        if (pv_cursor_literal(&word, wanted) && !word.left)
            return true;
    return false;
}

/* A controller is in version 2 unless a hierarchy of version 1 has it. */
static char *cgroup_with(struct pv_cursor membership, const char *controller, bool *is_version_2)
{
    struct pv_cursor unified = {0};
    for (struct pv_cursor controllers, path; next_cgroup(&membership, &controllers, &path);) {
        if (lists(controllers, controller))
            return copy_path(path);
        unified = controllers.left ? unified : path;
    }
    *is_version_2 = true;
    return unified.left ? copy_path(unified) : NULL;
}

void pv_cgroups_visit(struct pv_cursor membership, const char *controller,
                      void (*visit)(void *context, const char *directory), void *context)
{
    bool is_version_2 = false;
    PV_AUTO_FREE char *cgroup = cgroup_with(membership, controller, &is_version_2);
    PV_AUTO(pv_text) mounts = {0};
    PV_AUTO(mount) mount = {0};
    for (struct pv_cursor lines = read_mounts(&mounts); cgroup && next_mount(&lines, &mount);) {
        const char *rest = below(mount.root, cgroup);
        /* One outside pitviper's cgroup namespace is named by way of its parent. */
        if (!rest || below("/..", rest) || mount.is_version_2 != is_version_2 ||
            !(is_version_2 || lists(mount.options, controller)))
            continue;
        PV_AUTO_FREE char *directory = pv_sprintf("%s%s", mount.point, rest);
        for (char *end = strchr(directory, 0); end;
             end = strrchr(directory + strlen(mount.point), '/')) {
            *end = '\0';
            visit(context, directory);
        }
        return;
    }
}
