/* Finds source that Python has imported from a zip archive, such as a zipapp, a pex or an egg.
 * Its path is the archive's, and then its name in the archive. */
#pragma once

#include "sampler/source_code/fs_context.h"
#include "target/fs/zip.h"

/* The archive that was last used, as listing one takes long. All zeros is none. */
struct pv_zipped {
    char *path;
    struct pv_zip *zip; /* NULL if the file at `path` is no archive */
};

/* As pv_zip_find(), in the archive that `path` leads through. That is then `zipped->zip`. */
uint64_t pv_zipped_find(struct pv_zipped *zipped, const struct pv_fs_context *fs_context,
                        const char *path);

void pv_zipped_release(struct pv_zipped *zipped);
