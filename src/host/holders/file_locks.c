/* Finds the holder of a file lock. */
#include <fcntl.h>

#include "host/holders/holders.h"
#include "target/memory/memory.h"

struct search {
    const struct pv_open_file *own;
    struct pv_file_lock wanted;
    /* Of the locks in its way. After a fork, several processes have the same one. */
    pid_t holder, taker;
    bool has_holders, has_takers, is_with_taker;
};

static bool read_range(struct pv_process *process, pv_address address, struct search *search)
{
    struct flock range;
    uint64_t origin = 0;
    if (!PV_MEMORY_GET(process, address, &range) || range.l_whence == SEEK_END ||
        (range.l_whence == SEEK_CUR &&
         !pv_procfs_number(pv_procfs_cursor(&search->own->info), "pos:", 10, &origin)))
        return false;
    uint64_t start = origin + (uint64_t)range.l_start, end = start + (uint64_t)range.l_len;
    search->wanted.is_exclusive = range.l_type == F_WRLCK;
    search->wanted.first = range.l_len < 0 ? end : start;
    search->wanted.last = range.l_len ? (range.l_len < 0 ? start : end) - 1 : UINT64_MAX;
    return true;
}

/* A copy of the waiter's descriptor shows the same locks as that does. */
static bool is_waiters(const struct search *search, const struct pv_file_lock *lock, pid_t pid)
{
    if (lock->kind != search->wanted.kind)
        return false;
    if (lock->kind == PV_FILE_LOCK_POSIX)
        return pid == search->own->pid;
    struct pv_cursor info = pv_procfs_cursor(&search->own->info);
    for (struct pv_file_lock own; pv_open_file_next_lock(&info, &own);)
        if (own.kind == lock->kind && own.is_exclusive == lock->is_exclusive &&
            own.first == lock->first && own.last == lock->last)
            return true;
    return false;
}

static bool conflict(const struct pv_file_lock *a, const struct pv_file_lock *b)
{
    return (a->kind == PV_FILE_LOCK_FLOCK) == (b->kind == PV_FILE_LOCK_FLOCK) &&
           (a->is_exclusive || b->is_exclusive) && a->first <= b->last && b->first <= a->last;
}

static bool visit(void *context, const struct pv_open_file *file)
{
    struct search *search = context;
    struct pv_cursor info = pv_procfs_cursor(&file->info);
    for (struct pv_file_lock lock; pv_open_file_next_lock(&info, &lock);) {
        if (!conflict(&lock, &search->wanted) || is_waiters(search, &lock, file->pid))
            continue;
        search->has_holders |= search->holder && search->holder != file->pid;
        search->has_takers |= search->holder && search->taker != lock.taker;
        search->is_with_taker |= lock.taker == file->pid;
        search->holder = file->pid;
        search->taker = lock.taker;
    }
    return !(search->has_holders && search->has_takers);
}

pid_t pv_holder_of_lock(struct pv_open_files *files, struct pv_process *process,
                        const struct pv_request *request)
{
    PV_AUTO(pv_open_file) own = {0};
    struct search search = {
        &own, .wanted = {PV_FILE_LOCK_FLOCK, request->is_exclusive, .last = UINT64_MAX}};
    if (!pv_open_file_read(&own, process->pid, request->id))
        return 0;
    if (request->kind != PV_REQUEST_FLOCK) {
        search.wanted.kind =
            request->kind == PV_REQUEST_OFD_LOCK ? PV_FILE_LOCK_OFD : PV_FILE_LOCK_POSIX;
        if (!read_range(process, request->address, &search))
            return 0;
    }
    pv_open_files_search(files, &own, visit, &search);
    if (!search.has_holders)
        return search.holder;
    return !search.has_takers && search.is_with_taker ? search.taker : 0;
}
