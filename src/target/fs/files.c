#include "target/fs/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/timed_io.h"
#include "target/core/core.h"
#include "target/fs/lookup.h"
#include "target/fs/network_mounts.h"

static bool is_regular(int found)
{
    struct stat info;
    return found >= 0 && fstat(found, &info) == 0 && S_ISREG(info.st_mode);
}

enum action {
    OPEN, /* one path */
    OPEN_NO_LINK,
    COUNT,
};

/* The job for timed I/O, so it owns everything that it points to. */
struct search {
    int root;
    PV_ARRAY(char *) paths;
    bool has_creds;
    struct pv_creds creds;
    enum action action;
    size_t count;
    struct pv_file file;
};

static void discard_search(void *job)
{
    struct search *search = job;
    pv_close_at(&search->root);
    PV_EACH (path, &search->paths)
        free(*path);
    PV_ARRAY_RELEASE(&search->paths);
    pv_creds_release(&search->creds);
    pv_file_release(&search->file);
}

static void do_search(void *job)
{
    struct search *search = job;
    PV_AUTO(pv_creds_saved) saved = {0};
    bool lacks_creds = search->has_creds && !pv_creds_override(&saved, &search->creds);
    for (; search->count < search->paths.count; search->count++) {
        PV_AUTO_FD int found = pv_lookup(search->root, search->paths.items[search->count],
                                         search->action != OPEN_NO_LINK);
        if (!is_regular(found) || (lacks_creds && !pv_creds_mode_allows(&search->creds, found)))
            return;
        if (search->action != COUNT)
            search->file = pv_file_open_found(found);
    }
}

static size_t search_from(struct pv_files_context context, const char *const *paths, size_t count,
                          enum action action, struct pv_file *file)
{
    struct search search = {.root = fcntl(context.root, F_DUPFD_CLOEXEC, 0),
                            .has_creds = context.creds,
                            .action = action};
    if (context.creds)
        search.creds = pv_creds_copy(context.creds);
    for (size_t i = 0; i < count; i++)
        PV_PUSH(&search.paths, pv_strdup(paths[i]));
    struct pv_timed_io io = {pv_timed_io_key_of_user(search.creds.uid), do_search, discard_search,
                             sizeof(search)};
    if (!context.may_hang)
        do_search(&search);
    else if (!pv_timed_io_run(io, &search))
        return 0;
    if (action != COUNT)
        *file = pv_file_take(&search.file);
    discard_search(&search);
    return search.count;
}

static size_t search_as(struct pv_process *process, const char *const *paths, size_t count,
                        enum action action, struct pv_file *file)
{
    PV_AUTO_FD int root =
        pv_process_open_entry(process, paths[0][0] == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (process->core)
        return search_from((struct pv_files_context){.root = root}, paths, count, action, file);
    PV_AUTO(pv_creds) creds = {0};
    if (root < 0 || !pv_creds_read_unless_execed(process, &creds))
        return 0;
    return search_from((struct pv_files_context){root, &creds, pv_network_mounts_any(process)},
                       paths, count, action, file);
}

struct pv_file pv_files_open(struct pv_process *process, const char *path)
{
    struct pv_file file = {0};
    search_as(process, &path, 1, OPEN, &file);
    return file;
}

struct pv_file pv_files_open_no_link(struct pv_process *process, const char *path)
{
    struct pv_file file = {0};
    search_as(process, &path, 1, OPEN_NO_LINK, &file);
    return file;
}

size_t pv_files_count_existing(struct pv_process *process, char *const *paths, size_t count)
{
    return count ? search_as(process, (const char *const *)paths, count, COUNT, NULL) : 0;
}

struct pv_file pv_files_open_from(struct pv_files_context context, const char *path)
{
    struct pv_file file = {0};
    search_from(context, &path, 1, OPEN, &file);
    return file;
}

int pv_files_open_directory_from(struct pv_files_context context, const char *path)
{
    PV_AUTO(pv_creds_saved) saved = {0};
    bool lacks_creds = context.creds && !pv_creds_override(&saved, context.creds);
    PV_AUTO_FD int found = pv_lookup(context.root, path, true);
    if (found < 0 || (lacks_creds && !pv_creds_mode_allows(context.creds, found)))
        return -1;
    return openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct pv_file pv_files_open_on_host(const char *path)
{
    PV_AUTO_FD int found = pv_procfs_open(AT_FDCWD, path, O_PATH);
    return pv_file_open_found(found);
}

const char *pv_files_path_inside(struct pv_process *process, const char *path)
{
    PV_AUTO(pv_text) root = {0};
    pv_process_read_link(process, "root", &root);
    size_t length = pv_text_length(&root);
    bool is_below = strncmp(path, pv_text_string(&root), length) == 0 && strchr("/", path[length]);
    return is_below ? path + length : path;
}

/* A magic link in /proc, which leads straight to a file that the process has mapped. */
struct magic_link {
    char link[64];
    struct pv_file file;
};

static void follow_magic_link(void *job)
{
    struct magic_link *magic_link = job;
    magic_link->file = pv_files_open_on_host(magic_link->link);
}

static void discard_magic_link(void *job)
{
    pv_file_release(&((struct magic_link *)job)->file);
}

static struct pv_file open_magic_link(struct pv_process *process, const struct pv_mapping *mapping,
                                      const char *entry, bool may_hang)
{
    struct magic_link magic_link = {0};
    /* map_files is there only under a thread's top-level name. */
    snprintf(magic_link.link, sizeof(magic_link.link), "/proc/%d/%s", process->reader, entry);
    struct pv_timed_io io = {mapping->device, follow_magic_link, discard_magic_link,
                             sizeof(magic_link)};
    if (!may_hang)
        follow_magic_link(&magic_link);
    else if (!pv_memory_access_answers(&process->memory, process->task_dir, process->reader) ||
             !pv_timed_io_run(io, &magic_link))
        return (struct pv_file){0};
    return magic_link.file;
}

/* Only inode numbers are compared: btrfs and overlayfs give stat() other device numbers. */
static struct pv_file keep_if_mapped(struct pv_file file, const struct pv_mapping *mapping)
{
    if (file.stat.st_ino != mapping->inode)
        pv_file_release(&file);
    return file;
}

struct pv_file pv_files_open_mapped(struct pv_process *process, const struct pv_mapping *mapping)
{
    if (mapping->inode == 0)
        return (struct pv_file){0};
    if (process->core)
        return pv_core_open_mapped(process->core, mapping);
    /* This needs CAP_CHECKPOINT_RESTORE. */
    PV_AUTO_FREE char *entry =
        pv_sprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    struct pv_file file = open_magic_link(process, mapping, entry,
                                          pv_network_mounts_has_device(process, mapping->device));
    if (!file.is_open && !mapping->deleted)
        file = keep_if_mapped(pv_files_open(process, pv_files_path_inside(process, mapping->path)),
                              mapping);
    if (!file.is_open)
        file = keep_if_mapped(
            open_magic_link(process, mapping, "exe", pv_network_mounts_any(process)), mapping);
    return file;
}
