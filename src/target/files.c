#include "target/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "target/core.h"

/* Without openat2() (before Linux 5.6), a path is kept inside by refusing links and "..". */
static int find_without_links(int root, const char *path)
{
    PV_AUTO_FREE char *parts = pv_strdup(path);
    PV_AUTO_FD int at = dup(root);
    char *rest = NULL;
    for (char *part = strtok_r(parts, "/", &rest); part && at >= 0;
         part = strtok_r(NULL, "/", &rest)) {
        PV_AUTO_FD int parent = pv_take_fd(&at);
        if (strcmp(part, "..") != 0)
            at = openat(parent, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return pv_take_fd(&at);
}

/* Gives an O_PATH descriptor, whose opening has no effect on any kind of file. */
static int find_under(int root, const char *path)
{
    if (root < 0)
        return -1;
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = (path[0] == '/' ? RESOLVE_IN_ROOT : RESOLVE_BENEATH) | RESOLVE_NO_MAGICLINKS,
    };
    int found = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    /* Older seccomp profiles answer unknown calls with EPERM. */
    if (found < 0 && (errno == ENOSYS || errno == EPERM))
        return find_without_links(root, path);
    return found;
}

static int find(struct pv_process *process, const char *path)
{
    PV_AUTO_FD int root =
        pv_process_open_entry(process, path[0] == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY);
    return find_under(root, path);
}

static bool is_regular(int found, struct stat *facts)
{
    return found >= 0 && fstat(found, facts) == 0 && S_ISREG(facts->st_mode);
}

/* Closes `found`. An `inode` of 0 matches any file. */
static int open_found(int found, uint64_t inode)
{
    PV_AUTO_FD int handle = found;
    struct stat facts;
    if (!is_regular(handle, &facts) || (inode && facts.st_ino != inode))
        return -1;
    PV_AUTO_FREE char *path = pv_sprintf("/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int pv_files_open(struct pv_process *process, const char *path)
{
    return open_found(find(process, path), 0);
}

int pv_files_open_in_root(int root, const char *path)
{
    return open_found(find_under(root, path), 0);
}

int pv_files_open_folder_in_root(int root, const char *path)
{
    PV_AUTO_FD int found = find_under(root, path);
    return found < 0 ? -1 : openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool pv_files_exists(struct pv_process *process, const char *path)
{
    PV_AUTO_FD int found = find(process, path);
    struct stat facts;
    return is_regular(found, &facts);
}

int pv_files_open_on_host(const char *path)
{
    return open_found(open(path, O_PATH | O_CLOEXEC), 0);
}

int pv_files_open_mapped(struct pv_process *process, const struct pv_mapping *mapping)
{
    if (mapping->inode == 0)
        return -1;
    if (process->core)
        return pv_core_open_mapped(process->core, mapping);
    /* This needs CAP_CHECKPOINT_RESTORE, and is there only under a thread's top-level name. */
    PV_AUTO_FREE char *link = pv_sprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->reader,
                                         mapping->start, mapping->end);
    int fd = pv_files_open_on_host(link);
    /* Only inode numbers are compared: btrfs and overlayfs give stat() other device numbers. */
    if (fd < 0 && !mapping->deleted)
        fd = open_found(find(process, mapping->path), mapping->inode);
    /* /proc shows the paths of a process in a chroot as they look from outside. */
    if (fd < 0 && !mapping->deleted)
        fd = open_found(open(mapping->path, O_PATH | O_CLOEXEC), mapping->inode);
    if (fd < 0)
        fd = open_found(pv_process_open_entry(process, "exe", O_PATH), mapping->inode);
    return fd;
}
