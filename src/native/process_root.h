/* A reference-counted handle on a process's root directory and mount namespace. A module keeps one,
 * so that its debug files and sources can be opened later, from another thread. */
#pragma once

#include "target/fs/files.h"

struct pv_process_root {
    struct pv_process process; /* a copy with a handle of its own */
    uint64_t id;               /* equal for processes with the same root and mount namespace */
    bool is_our_root;
    size_t holders;
};

/* Call these from the sampling thread. A new root has one reference. */
struct pv_process_root *pv_process_root_new(struct pv_process *process);
void pv_process_root_drop(struct pv_process_root *root);

/* As pv_files_open(), from any thread. Once the process has ended, it works only if the process
 * had pitviper's own root. A NULL root has no files. */
struct pv_file pv_process_root_open(const struct pv_process_root *root,
                                    const struct pv_creds *creds, const char *path);
