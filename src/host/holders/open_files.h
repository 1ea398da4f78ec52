/* An index of the pipes and files that some processes have open, to find who else has one. */
#pragma once

#include "base/map.h"
#include "host/holders/open_file.h"

struct pv_indexed_file {
    uint64_t name; /* a hash of the last part of its path, which all its mounts agree on */
    pid_t pid;
    int fd;
};

/* All zeros is empty. */
struct pv_open_files {
    PV_ARRAY(struct pv_indexed_file) list;
    struct pv_map hiding; /* the parents of processes whose files may not be seen */
    size_t room;          /* for how many more descriptors */
    size_t reads;         /* counts those that searches have looked at */
};

/* Empties it. Then add processes, or all that there are, and end it. If they have more than `limit`
 * descriptors, it ends empty. */
void pv_open_files_begin(struct pv_open_files *files, size_t limit);
void pv_open_files_add(struct pv_open_files *files, pid_t pid);
void pv_open_files_add_all(struct pv_open_files *files);
void pv_open_files_end(struct pv_open_files *files);
void pv_open_files_release(struct pv_open_files *files);

/* Visits each descriptor in the index that is now open on the same file, while `visit` returns
 * true. */
void pv_open_files_search(struct pv_open_files *files, const struct pv_open_file *file,
                          bool (*visit)(void *context, const struct pv_open_file *other),
                          void *context);
