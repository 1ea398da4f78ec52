#include "native/process_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"

/* AT_STATX_DONT_SYNC keeps this from waiting for a network file system. */
static bool identify(int file, uint64_t identity[2])
{
    struct statx found;
    if (statx(file, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &found) != 0)
        return false;
    identity[0] = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
    identity[1] = found.stx_ino;
    return true;
}

/* Closes both. */
static uint64_t id_of(int root, int mounts)
{
    uint64_t identity[2][2];
    bool is_known = identify(root, identity[0]) && identify(mounts, identity[1]);
    pv_close_at(&root);
    pv_close_at(&mounts);
    if (!is_known)
        return pv_hash_word((uint64_t)pv_clock_now()); /* matches no other */
    return pv_hash_bytes(identity, sizeof(identity), pv_hash_secret());
}

struct pv_process_root *pv_process_root_new(struct pv_process *process)
{
    struct pv_process_root *root = PV_NEW(struct pv_process_root);
    root->id = id_of(pv_process_open_entry(process, "root", O_PATH),
                     pv_process_open_entry(process, "ns/mnt", O_PATH));
    root->is_our_root = root->id == id_of(open("/", O_PATH | O_CLOEXEC),
                                          open("/proc/self/ns/mnt", O_PATH | O_CLOEXEC));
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
    if (!root)
        return (struct pv_file){0};
    /* A copy, because opening may change `reader`, and other threads share the root. */
    struct pv_process process = root->process;
    bool is_absolute = path[0] == '/';
    PV_AUTO_FD int start =
        pv_process_open_entry(&process, is_absolute ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (start < 0 && root->is_our_root && is_absolute)
        start = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return pv_files_open_from((struct pv_files_context){start, creds, .may_hang = true}, path);
}
