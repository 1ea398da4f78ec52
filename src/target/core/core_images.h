/* Finds on disk the executable and libraries that a core's process had loaded.
 *
 * A core omits unmodified pages of mapped files, so those are read from the files. A file is used
 * only if its first page, which has the build id, matches the copy in the core. */
#pragma once

#include <elf.h>

#include "target/core/core_file.h"
#include "target/fs/file.h"

enum pv_core_match {
    PV_CORE_DATA, /* not ELF, and so never read, as a core can name any path */
    PV_CORE_FOUND,
    PV_CORE_MISSING,
    PV_CORE_MISMATCHED,
};

struct pv_core_image {
    char *path; /* less " (deleted)" */
    enum pv_core_match match;
    struct pv_file file; /* if it was found */
    PV_ARRAY(Elf64_Phdr) code;
};

/* All zeros is empty. */
struct pv_core_images {
    PV_ARRAY(struct pv_core_image) list; /* by the id of their path in the core */
};

/* `root` is the directory under which the paths lie. */
void pv_core_images_find(struct pv_core_images *images, const struct pv_core_file *file, int root);
void pv_core_images_release(struct pv_core_images *images);

/* Whether the range is executable, by its file's program headers. gdb writes no segment, and so no
 * flags, for a range that it omits. */
bool pv_core_images_is_code(const struct pv_core_images *images, const struct pv_core_range *range);
