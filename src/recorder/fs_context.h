/* How a process sees files: its root, its working directory and its rights. They are kept for
 * samples that arrive after it has ended. */
#pragma once

#include "target/fs/files.h"

struct pv_vantage {
    int root;
    char *directory; /* within the root, when its program was first seen; may be empty */
    struct pv_rights rights;
};

/* NULL if the process has ended or is no longer the program that was sampled, or if no descriptor
 * can be spared. */
struct pv_vantage *pv_vantage_take(struct pv_process *process);

/* Follows a process that has changed its root or given up rights. Rights are never gained, as by
 * exec of a setuid program. `process` is NULL once it is gone. */
void pv_vantage_renew(struct pv_vantage *vantage, struct pv_process *process);

/* After an exec, as relative names then start from where the new program does. */
void pv_vantage_restart(struct pv_vantage *vantage, struct pv_process *process);

/* NULL if no descriptor is left. */
struct pv_vantage *pv_vantage_copy(const struct pv_vantage *vantage);

/* Opens a regular file as pv_files_open() does, with the calling thread's own rights. */
struct pv_file pv_vantage_open(const struct pv_vantage *vantage, const char *path);

/* Accepts NULL. */
void pv_vantage_free(struct pv_vantage *vantage);
PV_DEFINE_AUTO_PTR(pv_vantage)
