#include "host/holders/open_files.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/hash.h"

/* It is odd, so that the search can ask for what lies just below. */
static uint64_t name_of(const struct pv_open_file *file)
{
    const char *name = pv_base_name(pv_text_string(&file->path));
    return pv_hash_bytes(name, strlen(name), 0) | 1;
}

void pv_open_files_begin(struct pv_open_files *files, size_t limit)
{
    files->list.count = 0;
    files->room = limit + 1;
    pv_map_clear(&files->hiding);
}

struct listing {
    struct pv_open_files *files;
    struct pv_open_file file;
    bool was_refused;
};

static void add_descriptor(void *context, int fd)
{
    struct listing *listing = context;
    struct pv_open_file *file = &listing->file;
    if (listing->was_refused || !listing->files->room || !--listing->files->room)
        return;
    if (!pv_open_file_read_path(file, file->pid, fd)) {
        listing->was_refused = errno != ENOENT;
        return;
    }
    const char *path = pv_text_string(&file->path);
    if (*path == '/' || pv_after_prefix(path, "pipe:"))
        PV_PUSH(&listing->files->list, (struct pv_indexed_file){name_of(file), file->pid, fd});
}

static void note_hidden(struct pv_open_files *files, pid_t pid)
{
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/stat", pid);
    struct pv_stat stat;
    if (pv_procfs_read_stat(AT_FDCWD, path, &stat) && stat.state != 'Z')
        pv_map_slot(&files->hiding, (uint64_t)stat.parent);
}

void pv_open_files_add(struct pv_open_files *files, pid_t pid)
{
    if (!files->room)
        return;
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/fd", pid);
    PV_AUTO_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct listing listing = {files, .file.pid = pid};
    if (folder < 0 || !pv_procfs_list(folder, add_descriptor, &listing) || listing.was_refused)
        note_hidden(files, pid);
    pv_open_file_release(&listing.file);
}

static void add_process(void *files, pid_t pid)
{
    pv_open_files_add(files, pid);
}

void pv_open_files_add_all(struct pv_open_files *files)
{
    PV_AUTO_FD int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!pv_procfs_list(proc, add_process, files))
        files->room = 0;
}

static int compare_names(const void *left, const void *right)
{
    return PV_COMPARE(((const struct pv_indexed_file *)left)->name,
                      ((const struct pv_indexed_file *)right)->name);
}

void pv_open_files_end(struct pv_open_files *files)
{
    if (!files->room)
        files->list.count = 0;
    PV_SORT(&files->list, compare_names);
}

void pv_open_files_release(struct pv_open_files *files)
{
    PV_ARRAY_RELEASE(&files->list);
    pv_map_release(&files->hiding);
}

void pv_open_files_search(struct pv_open_files *files, const struct pv_open_file *file,
                          bool (*visit)(void *context, const struct pv_open_file *other),
                          void *context)
{
    uint64_t name = name_of(file);
    PV_AUTO(pv_open_file) other = {0};
    for (size_t i = PV_COUNT_UP_TO(&files->list, name, name - 1);
         i < files->list.count && files->list.items[i].name == name; i++) {
        files->reads++;
        if (pv_open_file_read(&other, files->list.items[i].pid, files->list.items[i].fd) &&
            pv_open_file_is_same(file, &other) && !visit(context, &other))
            return;
    }
}
