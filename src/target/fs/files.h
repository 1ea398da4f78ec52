/* Finds files as a process would: in its own mount namespace, and with its own rights.
 *
 * The process controls its paths and links, so a path never leaves its root, and only regular
 * files are opened: never a FIFO, a device or a file of the kernel's. */
#pragma once

#include "target/fs/creds.h"
#include "target/fs/file.h"
#include "target/memory/mappings.h"

/* A relative `path` starts at the process's working directory. */
struct pv_file pv_files_open(struct pv_process *process, const char *path);

/* The same for a name in a directory that others can write in: it must not itself be a link. */
struct pv_file pv_files_open_no_link(struct pv_process *process, const char *path);

/* How many of the paths, from the first on, lead to regular files. These need not be readable. */
size_t pv_files_count_existing(struct pv_process *process, char *const *paths, size_t count);

/* The very file that is mapped, even if it was deleted (given the privilege to reach it), and
 * never another that now has its name. */
struct pv_file pv_files_open_mapped(struct pv_process *process, const struct pv_mapping *mapping);

/* /proc shows the paths of a process in a chroot as they look from outside. Gives the end of such
 * a path, which is the one that the process would use. */
const char *pv_files_path_inside(struct pv_process *process, const char *path);

/* In place of a process. Where pitviper cannot take the rights, it keeps its own, and opens only a
 * file that their user owns or that everyone may read. */
struct pv_files_context {
    int root;
    const struct pv_creds *creds; /* NULL for the calling thread's own */
    bool may_hang;                /* so the path is followed in a io */
};

struct pv_file pv_files_open_from(struct pv_files_context context, const char *path);

/* The one exception: a directory to be listed, or -1. It is never a io, as listing can hang too.
 */
int pv_files_open_directory_from(struct pv_files_context context, const char *path);

/* For a path that no target has chosen: in pitviper's own mount namespace, with its own rights. */
struct pv_file pv_files_open_on_host(const char *path);
