/* How a process sees files: its root, its working directory and its rights. They are kept for
 * samples that arrive after it has ended. */
#pragma once

#include "target/fs/files.h"

struct pv_fs_context {
    int root;
    char *directory; /* within the root, when its program was first seen; may be empty */
    struct pv_creds rights;
};

/* NULL if the process has ended or is no longer the program that was sampled, or if no descriptor
 * can be spared. */
struct pv_fs_context *pv_fs_context_take(struct pv_process *process);

/* Follows a process that has changed its root or given up rights. Rights are never gained, as by
 * exec of a setuid program. `process` is NULL once it is gone. */
void pv_fs_context_renew(struct pv_fs_context *fs_context, struct pv_process *process);

/* After an exec, as relative names then start from where the new program does. */
void pv_fs_context_restart(struct pv_fs_context *fs_context, struct pv_process *process);

/* NULL if no descriptor is left. */
struct pv_fs_context *pv_fs_context_copy(const struct pv_fs_context *fs_context);

/* Opens a regular file as pv_files_open() does, with the calling thread's own rights. */
struct pv_file pv_fs_context_open(const struct pv_fs_context *fs_context, const char *path);

/* Whether that would succeed, or the path leads to a directory. */
bool pv_fs_context_has(const struct pv_fs_context *fs_context, const char *path);

/* Accepts NULL. */
void pv_fs_context_free(struct pv_fs_context *fs_context);
PV_DEFINE_AUTO_PTR(pv_fs_context)
