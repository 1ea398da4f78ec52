/* The file system in which a module was found, for the files that go with it. */
#pragma once

#include "target/fs/files.h"

struct pv_process_root {
    struct pv_process process; /* a copy with a handle of its own */
    uint64_t id;               /* equal for processes with the same root and mounts */
    bool is_our_root;
    size_t holders;
};

/* These belong to the sampling thread. A new origin has one holder. */
struct pv_process_root *pv_process_root_new(struct pv_process *process);
void pv_process_root_drop(struct pv_process_root *root);

/* As pv_files_open(), from any thread. Once the process has ended, it works only if the process
 * had pitviper's own root. */
struct pv_file pv_process_root_open(const struct pv_process_root *root,
                                    const struct pv_creds *creds, const char *path);
