/* Opens files as the target process would: under its root directory, in its mount namespace, and
 * with its credentials. All of a target's files are opened through here.
 *
 * The target controls its paths and symlinks, so no lookup can leave its root, and only regular
 * files are opened: never a FIFO, a device or a file in /proc or /sys. On failure the result is a
 * pv_file that is not open. The caller releases it either way. */
#pragma once

#include "target/fs/creds.h"
#include "target/fs/file.h"
#include "target/memory/mappings.h"

/* A relative `path` starts at the process's working directory. */
struct pv_file pv_files_open(struct pv_process *process, const char *path);

/* The same, but the last component must not be a symlink. For directories such as /tmp, in which
 * others can write. */
struct pv_file pv_files_open_no_link(struct pv_process *process, const char *path);

/* How many of the paths, from the first on, lead to regular files. These need not be readable. */
size_t pv_files_count_existing(struct pv_process *process, char *const *paths, size_t count);

/* The file behind a mapping. It is found even after deletion if pitviper may use
 * /proc/PID/map_files, and is never another file that has since taken its name. */
struct pv_file pv_files_open_mapped(struct pv_process *process, const struct pv_mapping *mapping);

/* /proc shows the paths of a chrooted process as seen from outside. Returns the suffix of `path`
 * that the process itself would use. */
const char *pv_files_path_inside(struct pv_process *process, const char *path);

/* A root and credentials for a lookup without a process. If pitviper cannot switch to the
 * credentials it keeps its own, and opens only a file that their user owns or that is
 * world-readable. */
struct pv_files_context {
    int root;
    const struct pv_creds *creds; /* NULL for the calling thread's own */
    bool may_hang;                /* if so, the lookup goes through timed I/O */
};

struct pv_file pv_files_open_from(struct pv_files_context context, const char *path);

/* Opens a directory for listing, or returns -1. It ignores `may_hang`: as listing can hang too, the
 * caller must already be in timed I/O. */
int pv_files_open_directory_from(struct pv_files_context context, const char *path);

/* For a trusted path: opens it in pitviper's own mount namespace, with its own credentials. */
struct pv_file pv_files_open_on_host(const char *path);
