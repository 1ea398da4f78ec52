/* What is left of a process in a core file, behind the same reads as a live one.
 *
 * pv_process_open_core() gives the process. The rest of target/ turns here for it, and nothing
 * changes after opening, so any thread may read. */
#pragma once

#include "target/core/core_images.h"
#include "target/memory/mappings.h"

struct pv_core {
    struct pv_core_file file;
    struct pv_core_images images;
    int root;
};

/* The process's files are looked for under the directory `root`. */
PV_MUST_CHECK struct pv_error *pv_core_open(const char *path, const char *root,
                                            struct pv_core **core);
void pv_core_free(struct pv_core *core);
PV_DEFINE_AUTO_PTR(pv_core)

/* What is truncated, missing or mismatched, and may cost frames; NULL if all is well. */
struct pv_error *pv_core_defect(const struct pv_core *core);

/* As pv_memory_read_some(). */
size_t pv_core_read(const struct pv_core *core, pv_address address, void *out, size_t size);

/* The paths are the core's. An inode is a number of its own for the file. */
void pv_core_list_mappings(const struct pv_core *core, struct pv_mappings *mappings);

/* As pv_files_open_mapped(). */
struct pv_file pv_core_open_mapped(const struct pv_core *core, const struct pv_mapping *mapping);

/* The value of an entry such as AT_PHDR in the auxiliary vector, or 0. */
uint64_t pv_core_auxiliary(const struct pv_core *core, uint64_t type);

/* "" if it is not known. */
const char *pv_core_executable(const struct pv_core *core);

/* Replaces `text` with the arguments, each ended by a NUL. */
void pv_core_arguments(const struct pv_core *core, struct pv_text *text);
