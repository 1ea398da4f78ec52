/* Serves a dead process's memory, mappings and files from a core dump.
 *
 * pv_process_open_core() wraps a core as a process, and the rest of target/ then calls these
 * functions in place of system calls and /proc. A core does not change once it is open, so any
 * thread may read it. */
#pragma once

#include "target/core/core_images.h"
#include "target/memory/mappings.h"

struct pv_core {
    struct pv_core_file file;
    struct pv_core_images images;
    int root;
};

/* The process's executable and libraries are looked for under the directory `root`. Fails if the
 * core is unreadable, corrupt or of another CPU. Missing libraries are no failure: see
 * pv_core_defect(). */
PV_MUST_CHECK struct pv_error *pv_core_open(const char *path, const char *root,
                                            struct pv_core **core);
void pv_core_free(struct pv_core *core);
PV_DEFINE_AUTO_PTR(pv_core)

/* A warning, which the caller owns, that the core is truncated or that a library is missing or is
 * another build. NULL if nothing is wrong. */
struct pv_error *pv_core_defect(const struct pv_core *core);

/* As pv_memory_read_some(). */
size_t pv_core_read(const struct pv_core *core, pv_address address, void *out, size_t size);

/* The paths belong to the core. A core records no inodes, so each file is given a number in place
 * of one. */
void pv_core_list_mappings(const struct pv_core *core, struct pv_mappings *mappings);

/* As pv_files_open_mapped(). */
struct pv_file pv_core_open_mapped(const struct pv_core *core, const struct pv_mapping *mapping);

/* The value of an entry such as AT_PHDR in the auxiliary vector, or 0. */
uint64_t pv_core_auxiliary(const struct pv_core *core, uint64_t type);

/* "" if it is not known. */
const char *pv_core_executable(const struct pv_core *core);

/* Replaces `text` with the arguments, each ended by a NUL. */
void pv_core_arguments(const struct pv_core *core, struct pv_text *text);
