#include "runtime/pypy/outlet.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "target/memory/memory.h"

enum {
    BUFFER_SIZE = 8192,
    PIECE_SIZE = 64 << 10,
    MOST_UNREAD = 16 << 20, /* in one go; the rest waits */
    FREEING_STEP = 1 << 20,
};

/* How each of _vmprof's buffers starts. Only samples have an offset. */
struct buffer_head {
    uint32_t size, offset;
    uint64_t start; /* of the contents, which stay when it is taken anew */
};

bool pv_pypy_outlet_open(struct pv_pypy_outlet *outlet, struct pv_process *process,
                         pv_inner_tid inner_pid, int number)
{
    /* The process chooses what is there, and the file is going to be written to. */
    PV_AUTO_FREE char *entry = pv_sprintf("fd/%d", number);
    PV_AUTO_FD int handle = pv_process_open_entry(process, entry, O_PATH);
    PV_AUTO_FREE char *path = pv_sprintf("/proc/self/fd/%d", handle);
    PV_AUTO_FREE char *wanted = pv_sprintf("/memfd:pitviper-vmprof-%d (deleted)", inner_pid.value);
    PV_AUTO(pv_text) name = {0};
    struct stat status;
    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink ||
        !pv_procfs_read_link(AT_FDCWD, path, &name) || strcmp(pv_text_string(&name), wanted) != 0)
        return false;
    *outlet = (struct pv_pypy_outlet){.fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC),
                                      .inode = status.st_ino};
    return outlet->fd >= 0;
}

struct pv_cursor pv_pypy_outlet_read(struct pv_pypy_outlet *outlet)
{
    for (ssize_t size = PIECE_SIZE; size == PIECE_SIZE && outlet->unread.count < MOST_UNREAD;) {
        PV_RESERVE(&outlet->unread, outlet->unread.count + PIECE_SIZE);
        size = pread(outlet->fd, outlet->unread.items + outlet->unread.count, PIECE_SIZE,
                     outlet->offset);
        outlet->unread.count += (size_t)PV_MAX(size, 0);
        outlet->offset += PV_MAX(size, 0);
    }
    while (outlet->offset - outlet->freed >= FREEING_STEP &&
           fallocate(outlet->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, outlet->freed,
                     FREEING_STEP) == 0)
        outlet->freed += FREEING_STEP;
    return pv_cursor_over(outlet->unread.items, outlet->unread.count);
}

void pv_pypy_outlet_consume(struct pv_pypy_outlet *outlet, size_t size)
{
    outlet->unread.count -= size;
    memmove(outlet->unread.items, outlet->unread.items + size, outlet->unread.count);
}

void pv_pypy_outlet_peek(struct pv_pypy_outlet *outlet, struct pv_process *process,
                         void (*visit)(void *context, struct pv_cursor records), void *context)
{
    /* The first that is free is taken, so none follows one that has never been used. */
    for (size_t i = 0; outlet->buffers && i < PV_PYPY_BUFFER_COUNT; i++) {
        uint8_t bytes[BUFFER_SIZE];
        struct pv_cursor buffer = pv_cursor_over(bytes, sizeof(bytes));
        if (!pv_memory_read(process, outlet->buffers + i * BUFFER_SIZE, bytes, sizeof(bytes)))
            return;
        struct buffer_head head = {0};
        PV_CURSOR_GET_AT(buffer, 0, &head);
        pv_cursor_skip(&buffer, offsetof(struct buffer_head, start));
        if (!head.size && !head.start)
            return;
        if (head.offset || head.size > buffer.left)
            continue;
        uint64_t hash = pv_hash_bytes(buffer.next, head.size, 0);
        if (hash != outlet->hashes[i])
            visit(context, pv_cursor_over(buffer.next, head.size));
        outlet->hashes[i] = hash;
    }
}

void pv_pypy_outlet_release(struct pv_pypy_outlet *outlet)
{
    pv_close_at(&outlet->fd);
    PV_ARRAY_RELEASE(&outlet->unread);
}
