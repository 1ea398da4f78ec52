#include "native/origin.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "target/files.h"

static uint64_t place_of(int directory, const char *root, const char *mounts)
{
    struct stat found[2];
    if (fstatat(directory, root, &found[0], 0) != 0 ||
        fstatat(directory, mounts, &found[1], 0) != 0)
        return pv_hash_word((uint64_t)pv_clock_now()); /* like no other */
    uint64_t facts[] = {found[0].st_dev, found[0].st_ino, found[1].st_dev, found[1].st_ino};
    return pv_hash_bytes(facts, sizeof(facts), pv_hash_secret());
}

struct pv_origin *pv_origin_new(struct pv_process *process)
{
    struct pv_origin *origin = PV_NEW(struct pv_origin);
    PV_AUTO_FD int entries = pv_process_open_entry(process, ".", O_PATH);
    origin->place = place_of(entries, "root", "ns/mnt");
    origin->is_our_root = origin->place == place_of(AT_FDCWD, "/", "/proc/self/ns/mnt");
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

uint64_t pv_origin_user(const struct pv_origin *origin)
{
    struct pv_process process = origin->process;
    PV_AUTO(pv_text) status = {0};
    uint64_t user = UINT64_MAX;
    if (pv_process_read_entry(&process, "status", PV_PROCFS_STATUS_LIMIT, &status))
        pv_procfs_number(pv_procfs_cursor(&status), "Uid:", 10, &user);
    return user;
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
