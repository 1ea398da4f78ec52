#include "native/origin.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

/* A root's server, if it has one, is not asked. */
static bool identify(int directory, const char *path, uint64_t facts[2])
{
    struct statx found;
    if (statx(directory, path, AT_STATX_DONT_SYNC, STATX_INO, &found) != 0)
        return false;
    facts[0] = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
    facts[1] = found.stx_ino;
    return true;
}

static uint64_t place_of(int directory, const char *root, const char *mounts)
{
    uint64_t facts[2][2];
    if (!identify(directory, root, facts[0]) || !identify(directory, mounts, facts[1]))
        return pv_hash_word((uint64_t)pv_clock_now()); /* like no other */
    return pv_hash_bytes(facts, sizeof(facts), pv_hash_secret());
}

struct pv_origin *pv_origin_new(struct pv_process *process)
{
    struct pv_origin *origin = PV_NEW(struct pv_origin);
    PV_AUTO_FD int entries = pv_process_open_entry(process, ".", O_PATH);
    origin->place = place_of(entries, "root", "ns/mnt");
    origin->is_our_root = origin->place == place_of(AT_FDCWD, "/", "/proc/self/ns/mnt");
    origin->process = *process;
    origin->process.slow_mounts = NULL;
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

struct pv_file pv_origin_open(const struct pv_origin *origin, const struct pv_creds *rights,
                              const char *path)
{
    /* Opening may change which thread is read through, and the origin is shared. */
    struct pv_process process = origin->process;
    bool is_absolute = path[0] == '/';
    PV_AUTO_FD int root =
        pv_process_open_entry(&process, is_absolute ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (root < 0 && origin->is_our_root && is_absolute)
        root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return pv_files_open_from((struct pv_files_context){root, rights, .may_hang = true}, path);
}
