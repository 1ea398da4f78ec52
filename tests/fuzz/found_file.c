#include "found_file.h"

#include "native/process_root.h"

FUZZ_STAND_IN(pv_process_root_open);
FUZZ_STAND_IN(pv_files_open_from);
FUZZ_STAND_IN(pv_files_open_on_host);

static struct pv_file current;

struct pv_file __wrap_pv_process_root_open(const struct pv_process_root *origin,
                                           const struct pv_creds *rights, const char *path)
{
    (void)origin, (void)rights, (void)path;
    return pv_file_copy(&current);
}

struct pv_file __wrap_pv_files_open_from(struct pv_files_context context, const char *path)
{
    (void)context;
    return path[0] == '/' ? pv_file_open_found(current.is_open ? current.fd : -1)
                          : (struct pv_file){0};
}

/* No file of this machine's is to decide a run. */
struct pv_file __wrap_pv_files_open_on_host(const char *path)
{
    (void)path;
    return (struct pv_file){0};
}

struct fuzz_found_file fuzz_found_file_of(struct pv_cursor content)
{
    struct fuzz_found_file found = {fuzz_file_of(content)};
    current = pv_file_open_found(found.file.fd);
    return found;
}

void fuzz_found_file_release(struct fuzz_found_file *found)
{
    pv_file_release(&current);
    fuzz_file_release(&found->file);
}
