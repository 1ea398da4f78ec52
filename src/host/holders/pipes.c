/* Finds the other end of a pipe. */
#include <fcntl.h>
#include <poll.h>

#include "base/alloc.h"
#include "host/holders/holders.h"
#include "target/memory/memory.h"

enum {
    POLL_LIMIT = 4, /* a child has three streams */
    SYMBOL_LIMIT = 128,
};

struct ends {
    struct pollfd items[POLL_LIMIT];
    size_t count;
};

static struct ends ends_of(struct pv_process *process, const struct pv_request *request)
{
    struct ends ends = {{{request->id, request->kind == PV_REQUEST_READ ? POLLIN : POLLOUT, 0}}, 1};
    if (request->kind != PV_REQUEST_POLL)
        return ends;
    ends.count = (size_t)request->id;
    if (ends.count > POLL_LIMIT ||
        !pv_memory_read(process, request->address, ends.items, ends.count * sizeof(*ends.items)))
        ends.count = 0;
    return ends;
}

/* A named pipe looks like any file, but the kernel's function in which the thread sleeps tells. */
static bool sleeps_on_pipe(const struct pv_process *process, pid_t tid)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/wchan", tid);
    PV_AUTO(pv_text) symbol = {0};
    return pv_procfs_read(process->task_dir, path, SYMBOL_LIMIT, &symbol) &&
           strstr(pv_text_string(&symbol), "pipe_");
}

bool pv_request_names_pipes(struct pv_process *process, pid_t tid, const struct pv_request *request,
                            struct pv_text *names)
{
    struct ends ends = ends_of(process, request);
    PV_AUTO(pv_open_file) file = {0};
    for (size_t i = 0; i < ends.count; i++) {
        if (!pv_open_file_read_path(&file, process->pid, ends.items[i].fd))
            return false;
        const char *path = pv_text_string(&file.path);
        if (!pv_after_prefix(path, "pipe:") && !(*path == '/' && sleeps_on_pipe(process, tid)))
            return false;
        pv_text_printf(names, "%s%s", i ? ", " : "", path);
    }
    return ends.count != 0;
}

struct search {
    const struct pv_map *ignored;
    int access; /* that the other end has */
    pid_t holder;
    bool is_found, has_holders;
};

static bool visit(void *context, const struct pv_open_file *file)
{
    struct search *search = context;
    int access = pv_open_file_access(file);
    if ((access != search->access && access != O_RDWR) ||
        pv_map_find(search->ignored, (uint64_t)file->pid))
        return true;
    search->has_holders = search->holder && search->holder != file->pid;
    search->holder = file->pid;
    search->is_found = true;
    return !search->has_holders;
}

pid_t pv_holder_of_pipes(struct pv_open_files *files, struct pv_process *process,
                         const struct pv_request *request, const struct pv_map *ignored)
{
    struct ends ends = ends_of(process, request);
    struct search search = {.ignored = ignored};
    PV_AUTO(pv_open_file) own = {0};
    for (size_t i = 0; i < ends.count; i++) {
        search.access = ends.items[i].events & POLLOUT ? O_RDONLY : O_WRONLY;
        search.is_found = false;
        if (pv_open_file_read(&own, process->pid, ends.items[i].fd))
            pv_open_files_search(files, &own, visit, &search);
        if (!search.is_found || search.has_holders)
            return 0;
    }
    /* A child that runs as another user may have inherited that end too. */
    bool may_have_more = pv_map_find(&files->hiding, (uint64_t)process->pid) ||
                         pv_map_find(&files->hiding, (uint64_t)search.holder);
    return may_have_more ? 0 : search.holder;
}
