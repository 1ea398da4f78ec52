#include "native/process_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

/* AT_STATX_DONT_SYNC keeps this from waiting for a network file system. */
static bool identify(int directory, const char *path, uint64_t identity[2])
{
    struct statx found;
    if (statx(directory, path, AT_STATX_DONT_SYNC, STATX_INO, &found) != 0)
        return false;
    identity[0] = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
    identity[1] = found.stx_ino;
    return true;
}

static uint64_t id_of(int directory, const char *root, const char *mounts)
{
    uint64_t identity[2][2];
    if (!identify(directory, root, identity[0]) || !identify(directory, mounts, identity[1]))
        return pv_hash_word((uint64_t)pv_clock_now()); /* matches no other */
    return pv_hash_bytes(identity, sizeof(identity), pv_hash_secret());
}

struct pv_process_root *pv_process_root_new(struct pv_process *process)
{
    struct pv_process_root *root = PV_NEW(struct pv_process_root);
    PV_AUTO_FD int entries = pv_process_open_entry(process, ".", O_PATH);
    root->id = id_of(entries, "root", "ns/mnt");
    root->is_our_root = root->id == id_of(AT_FDCWD, "/", "/proc/self/ns/mnt");
    root->process = *process;
    root->process.network_mounts = NULL;
    /* Not dup(): listing threads moves the offset, which duplicates share. */
    root->process.task_dir = openat(process->task_dir, ".", O_DIRECTORY | O_CLOEXEC);
    root->holders = 1;
    return root;
}

void pv_process_root_drop(struct pv_process_root *root)
{
    if (!root || --root->holders > 0)
        return;
    pv_close_at(&root->process.task_dir);
    free(root);
}

struct pv_file pv_process_root_open(const struct pv_process_root *root,
                                    const struct pv_creds *creds, const char *path)
{
    /* A copy, because opening may change `reader`, and other threads share the root. */
    struct pv_process process = root->process;
    bool is_absolute = path[0] == '/';
    PV_AUTO_FD int start =
        pv_process_open_entry(&process, is_absolute ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (start < 0 && root->is_our_root && is_absolute)
        start = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return pv_files_open_from((struct pv_files_context){start, creds, .may_hang = true}, path);
}
