/* The programs and libraries that a core's process had loaded. A core leaves out the pages that it
 * did not change, so they are read from those files, if these are still the same. */
#pragma once

#include <elf.h>

#include "target/core/core_file.h"
#include "target/fs/file.h"

enum pv_core_match {
    PV_CORE_DATA, /* no ELF file: a core names any path that it likes, so it is never read */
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

/* Whether the range holds code. gdb does not say so for ranges that it leaves out. */
bool pv_core_images_is_code(const struct pv_core_images *images, const struct pv_core_range *range);
