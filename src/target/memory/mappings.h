/* A process's memory mappings, from /proc/PID/maps or from a core. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "target/process.h"

struct pv_mapping {
    pv_address start, end;
    uint64_t offset; /* in the file */
    uint64_t device, inode;
    bool readable, writable, executable;
    bool deleted;     /* the file was removed or replaced */
    const char *path; /* as /proc shows it, less " (deleted)"; or "[stack]" and the like; or "" */
};

/* All zeros is empty. */
struct pv_mappings {
    PV_ARRAY(struct pv_mapping) list; /* in order of address */
    struct pv_text file;              /* holds the paths */
};

/* Replaces the contents. Fails if the process has ended or may not be read. */
PV_MUST_CHECK struct pv_error *pv_mappings_read(struct pv_mappings *mappings,
                                                struct pv_process *process);

/* Fills `list` from the text in `file`, which it changes. Malformed lines are left out. */
void pv_mappings_parse(struct pv_mappings *mappings);

/* The length of the path without the " (deleted)" that the kernel may have appended. */
size_t pv_mappings_path_length(struct pv_cursor path);

/* NULL if nothing is mapped there. */
const struct pv_mapping *pv_mappings_find(const struct pv_mappings *mappings, pv_address address);

void pv_mappings_release(struct pv_mappings *mappings);
