#include "recorder/fs_context.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "recorder/descriptors.h"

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

struct pv_vantage *pv_vantage_take(struct pv_process *process)
{
    PV_AUTO_PTR(pv_error) shortage = pv_descriptors_check_room(PV_NEED_OPTIONAL);
    if (shortage)
        return NULL;
    PV_AUTO_PTR(pv_vantage) vantage = PV_NEW(struct pv_vantage);
    vantage->root = open_root(process);
    vantage->directory = working_directory(process);
    if (vantage->root < 0 || !pv_rights_read_of_image(process, &vantage->rights))
        return NULL;
    return PV_TAKE(vantage);
}

void pv_vantage_renew(struct pv_vantage *vantage, struct pv_process *process)
{
    int root = process ? open_root(process) : -1;
    if (root >= 0) {
        close(vantage->root);
        vantage->root = root;
    }
    if (!vantage->rights.may_change || (process && pv_rights_read(process, &vantage->rights)))
        return;
    /* It may have become anyone before it ended. */
    pv_rights_release(&vantage->rights);
    vantage->rights = pv_rights_of_nobody();
}

void pv_vantage_restart(struct pv_vantage *vantage, struct pv_process *process)
{
    free(vantage->directory);
    vantage->directory = working_directory(process);
}

struct pv_vantage *pv_vantage_copy(const struct pv_vantage *vantage)
{
    int root = fcntl(vantage->root, F_DUPFD_CLOEXEC, 0);
    if (root < 0)
        return NULL;
    struct pv_vantage *copy = PV_NEW(struct pv_vantage);
    *copy =
        (struct pv_vantage){root, pv_strdup(vantage->directory), pv_rights_copy(&vantage->rights)};
    return copy;
}

struct pv_file pv_vantage_open(const struct pv_vantage *vantage, const char *path)
{
    PV_AUTO_FREE char *whole = pv_sprintf("/%s/%s", *path == '/' ? "" : vantage->directory, path);
    return pv_files_open_from((struct pv_viewpoint){.root = vantage->root}, whole);
}

void pv_vantage_free(struct pv_vantage *vantage)
{
    if (!vantage)
        return;
    pv_close_at(&vantage->root);
    free(vantage->directory);
    pv_rights_release(&vantage->rights);
    free(vantage);
}
