/* The file system in which a module was found, for the files that go with it. */
#pragma once

#include "target/fs/files.h"

struct pv_origin {
    struct pv_process process; /* a copy with a handle of its own */
    uint64_t place;            /* equal for processes with the same root and mounts */
    bool is_our_root;
    size_t holders;
};

/* These belong to the sampling thread. A new origin has one holder. */
struct pv_origin *pv_origin_new(struct pv_process *process);
void pv_origin_drop(struct pv_origin *origin);

/* As pv_files_open(), from any thread. Once the process has ended, it works only if the process
 * had pitviper's own root. */
struct pv_file pv_origin_open(const struct pv_origin *origin, const struct pv_creds *rights,
                              const char *path);
