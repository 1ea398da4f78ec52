#include "sampler/source_code/zipped.h"

#include <string.h>

#include "base/alloc.h"

enum {
    DEPTH_LIMIT = 32 /* of a member within its archive */
};

static bool leads_through(const char *path, const char *archive)
{
    size_t length = strlen(archive);
    return strncmp(path, archive, length) == 0 && path[length] == '/';
}

static bool open_archive(struct pv_zipped *zipped, const struct pv_fs_context *fs_context,
                         const char *path)
{
    PV_AUTO_FREE char *start = pv_strdup(path);
    char *slash;
    for (int depth = 0; depth < DEPTH_LIMIT && (slash = strrchr(start, '/')); depth++) {
        *slash = '\0';
        struct pv_file file = pv_fs_context_open(fs_context, start);
        if (file.is_open) {
            pv_zipped_release(zipped);
            *zipped = (struct pv_zipped){PV_TAKE(start), pv_zip_open(file)};
            return true;
        }
    }
    return false;
}

uint64_t pv_zipped_find(struct pv_zipped *zipped, const struct pv_fs_context *fs_context,
                        const char *path)
{
    if (!(zipped->path && leads_through(path, zipped->path)) &&
        !open_archive(zipped, fs_context, path))
        return 0;
    return zipped->zip ? pv_zip_find(zipped->zip, path + strlen(zipped->path) + 1) : 0;
}

void pv_zipped_release(struct pv_zipped *zipped)
{
    free(zipped->path);
    pv_zip_free(zipped->zip);
    *zipped = (struct pv_zipped){0};
}
