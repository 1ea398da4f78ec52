#include "sampler/source_code/source_fetch.h"

#include <string.h>

#include "base/alloc.h"
#include "sampler/source_code/zipped.h"

/* Larger ones are generated, as Cython's C files are. */
#define LARGEST_FILE ((size_t)1 << 20)

/* From the file if it is open, or else from the zip. NULL unless all can be read, and is text. */
static char *read_text(const struct pv_file *source, struct pv_zip *zip, size_t size)
{
    PV_AUTO_FREE char *text = pv_alloc(size + 1, 1);
    bool is_read = source->is_open ? pv_file_read(source, 0, text, size) == size
                                   : pv_zip_read(zip, text, size);
    return is_read && strlen(text) == size ? PV_TAKE(text) : NULL;
}

static void read_file(struct pv_source_fetch *fetch, struct pv_zipped *zipped,
                      struct pv_source_fetch_file *file, const char *path)
{
    PV_AUTO(pv_file) source = pv_fs_context_open(fetch->fs_context, path);
    size_t size = source.is_open ? (size_t)source.stat.st_size
                                 : pv_zipped_find(zipped, fetch->fs_context, path);
    if (!size)
        return;
    file->is_too_large = size > PV_MIN(fetch->room, LARGEST_FILE);
    file->text = file->is_too_large ? NULL : read_text(&source, zipped->zip, size);
    fetch->room -= file->text ? size : 0;
}

static void read_below(struct pv_source_fetch *fetch, struct pv_zipped *zipped, const char *root)
{
    if (!pv_fs_context_has(fetch->fs_context, root))
        return;
    PV_EACH (file, &fetch->files) {
        if (file->text || file->is_too_large || *file->path == '/')
            continue;
        PV_AUTO_FREE char *path = pv_sprintf("%s/%s", root, file->path);
        read_file(fetch, zipped, file, path);
    }
}

static void *run(void *context)
{
    struct pv_source_fetch *fetch = context;
    PV_AUTO(pv_creds_saved) loan = {0};
    fetch->lacks_rights = !pv_creds_override(&loan, &fetch->fs_context->rights);
    PV_AUTO(pv_zipped) zipped = {0};
    if (fetch->lacks_rights)
        return NULL;
    PV_EACH (file, &fetch->files)
        read_file(fetch, &zipped, file, file->path);
    const char *roots = pv_text_string(&fetch->roots);
    for (size_t at = 0; at < pv_text_length(&fetch->roots); at += strlen(roots + at) + 1)
        read_below(fetch, &zipped, roots + at);
    return NULL;
}

bool pv_source_fetch_start(struct pv_source_fetch *fetch)
{
    fetch->thread = pv_timed_thread_start(run, fetch);
    return fetch->thread != NULL;
}

bool pv_source_fetch_wait(struct pv_source_fetch *fetch, int64_t patience)
{
    return pv_timed_thread_join(fetch->thread, patience);
}

void pv_source_fetch_free(struct pv_source_fetch *fetch)
{
    PV_EACH (file, &fetch->files) {
        free(file->path);
        free(file->text);
    }
    PV_ARRAY_RELEASE(&fetch->files);
    pv_text_release(&fetch->roots);
    pv_fs_context_free(fetch->fs_context);
    free(fetch);
}
