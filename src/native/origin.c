#include "native/origin.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/files.h"

static bool is_same(struct pv_process *process, const char *entry, const char *our_path)
{
    PV_AUTO_FD int fd = pv_process_open_entry(process, entry, O_PATH);
    struct stat theirs, ours;
    return fd >= 0 && fstat(fd, &theirs) == 0 && stat(our_path, &ours) == 0 &&
           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

struct pv_origin *pv_origin_new(struct pv_process *process)
{
    struct pv_origin *origin = PV_NEW(struct pv_origin);
    origin->is_our_root =
        is_same(process, "root", "/") && is_same(process, "ns/mnt", "/proc/self/ns/mnt");
    origin->process = *process;
    /* Not dup(): listing threads moves the offset, which duplicates share. */
    origin->process.task_dir = openat(process->task_dir, ".", O_DIRECTORY | O_CLOEXEC);
    origin->holders = 1;
    return origin;
}

void pv_origin_drop(struct pv_origin *origin)
{
    if (!origin || --origin->holders > 0)
        return;
    pv_close_at(&origin->process.task_dir);
    free(origin);
}

int pv_origin_open(const struct pv_origin *origin, const char *path)
{
    /* Opening may change which thread is read through, and the origin is shared. */
    struct pv_process process = origin->process;
    int fd = pv_files_open(&process, path);
    if (fd >= 0 || !origin->is_our_root || path[0] != '/')
        return fd;
    PV_AUTO_FD int root = pv_process_open_entry(&process, "root", O_PATH);
    return root < 0 ? pv_files_open_on_host(path) : -1;
}
