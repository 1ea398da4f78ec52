#include "runtime/pypy/output.h"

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

bool pv_pypy_output_open(struct pv_pypy_output *output, struct pv_process *process,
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
    *output = (struct pv_pypy_output){.fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC),
                                      .inode = status.st_ino};
    return output->fd >= 0;
}

struct pv_cursor pv_pypy_output_read(struct pv_pypy_output *output)
{
    for (ssize_t size = PIECE_SIZE; size == PIECE_SIZE && output->unread.count < MOST_UNREAD;) {
        PV_RESERVE(&output->unread, output->unread.count + PIECE_SIZE);
        size = pread(output->fd, output->unread.items + output->unread.count, PIECE_SIZE,
                     output->offset);
        output->unread.count += (size_t)PV_MAX(size, 0);
        output->offset += PV_MAX(size, 0);
    }
    while (output->offset - output->freed >= FREEING_STEP &&
           fallocate(output->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, output->freed,
                     FREEING_STEP) == 0)
        output->freed += FREEING_STEP;
    return pv_cursor_over(output->unread.items, output->unread.count);
}

void pv_pypy_output_consume(struct pv_pypy_output *output, size_t size)
{
    output->unread.count -= size;
    memmove(output->unread.items, output->unread.items + size, output->unread.count);
}

void pv_pypy_output_peek(struct pv_pypy_output *output, struct pv_process *process,
                         void (*visit)(void *context, struct pv_cursor records), void *context)
{
    /* The first that is free is taken, so none follows one that has never been used. */
    for (size_t i = 0; output->buffers && i < PV_PYPY_BUFFER_COUNT; i++) {
        uint8_t bytes[BUFFER_SIZE];
        struct pv_cursor buffer = pv_cursor_over(bytes, sizeof(bytes));
        if (!pv_memory_read(process, output->buffers + i * BUFFER_SIZE, bytes, sizeof(bytes)))
            return;
        struct buffer_head head = {0};
        PV_CURSOR_GET_AT(buffer, 0, &head);
        pv_cursor_skip(&buffer, offsetof(struct buffer_head, start));
        if (!head.size && !head.start)
            return;
        if (head.offset || head.size > buffer.left)
            continue;
        uint64_t hash = pv_hash_bytes(buffer.next, head.size, 0);
        if (hash != output->hashes[i])
            visit(context, pv_cursor_over(buffer.next, head.size));
        output->hashes[i] = hash;
    }
}

void pv_pypy_output_release(struct pv_pypy_output *output)
{
    pv_close_at(&output->fd);
    PV_ARRAY_RELEASE(&output->unread);
}
