#include "sampler/source_code/fs_context.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "sampler/descriptors.h"

static int open_root(struct pv_process *process)
{
    return pv_process_open_entry(process, "root", O_PATH | O_DIRECTORY);
}

static char *working_directory(struct pv_process *process)
{
    PV_AUTO(pv_text) directory = {0};
    pv_process_read_link(process, "cwd", &directory);
    return pv_strdup(pv_files_path_inside(process, pv_text_string(&directory)));
}

struct pv_fs_context *pv_fs_context_take(struct pv_process *process)
{
    PV_AUTO_PTR(pv_error) shortage = pv_descriptors_check_room(PV_NEED_OPTIONAL);
    if (shortage)
        return NULL;
    PV_AUTO_PTR(pv_fs_context) fs_context = PV_NEW(struct pv_fs_context);
    fs_context->root = open_root(process);
    fs_context->directory = working_directory(process);
    if (fs_context->root < 0 || !pv_creds_read_unless_execed(process, &fs_context->rights))
        return NULL;
    return PV_TAKE(fs_context);
}

void pv_fs_context_renew(struct pv_fs_context *fs_context, struct pv_process *process)
{
    int root = process ? open_root(process) : -1;
    if (root >= 0) {
        close(fs_context->root);
        fs_context->root = root;
    }
    if (!fs_context->rights.may_change || (process && pv_creds_read(process, &fs_context->rights)))
        return;
    /* It may have become anyone before it ended. */
    pv_creds_release(&fs_context->rights);
    fs_context->rights = pv_creds_of_nobody();
}

void pv_fs_context_restart(struct pv_fs_context *fs_context, struct pv_process *process)
{
    free(fs_context->directory);
    fs_context->directory = working_directory(process);
}

struct pv_fs_context *pv_fs_context_copy(const struct pv_fs_context *fs_context)
{
    int root = fcntl(fs_context->root, F_DUPFD_CLOEXEC, 0);
    if (root < 0)
        return NULL;
    struct pv_fs_context *copy = PV_NEW(struct pv_fs_context);
    *copy = (struct pv_fs_context){root, pv_strdup(fs_context->directory),
                                   pv_creds_copy(&fs_context->rights)};
    return copy;
}

static char *from_root(const struct pv_fs_context *fs_context, const char *path)
{
    return pv_sprintf("/%s/%s", *path == '/' ? "" : fs_context->directory, path);
}

bool pv_fs_context_has(const struct pv_fs_context *fs_context, const char *path)
{
    PV_AUTO_FREE char *whole = from_root(fs_context, path);
    PV_AUTO_FD int directory =
        pv_files_open_directory_from((struct pv_files_context){.root = fs_context->root}, whole);
    if (directory >= 0)
        return true;
    PV_AUTO(pv_file) file = pv_fs_context_open(fs_context, path);
    return file.is_open;
}

struct pv_file pv_fs_context_open(const struct pv_fs_context *fs_context, const char *path)
{
    PV_AUTO_FREE char *whole = from_root(fs_context, path);
    return pv_files_open_from((struct pv_files_context){.root = fs_context->root}, whole);
}

void pv_fs_context_free(struct pv_fs_context *fs_context)
{
    if (!fs_context)
        return;
    pv_close_at(&fs_context->root);
    free(fs_context->directory);
    pv_creds_release(&fs_context->rights);
    free(fs_context);
}
