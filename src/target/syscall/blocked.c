#include "target/syscall/blocked.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>

#include "base/alloc.h"
#include "target/memory/memory.h"
#include "target/syscall/sockets.h"
#include "target/syscall/syscalls.h"

enum {
    LISTED_DESCRIPTORS = 4
};

void pv_blocked_name(const struct pv_syscall_state *call, struct pv_text *text)
{
    const struct pv_syscall *known = pv_syscall_find(call->number);
    if (known)
        pv_text_add(text, known->name);
    else
        pv_text_printf(text, "system call %" PRId64, call->number);
}

/* Gives 0 unless the descriptor is a socket. */
static uint64_t read_descriptor(struct pv_process *process, int fd, struct pv_text *link)
{
    PV_AUTO_FREE char *name = pv_sprintf("fd/%d", fd);
    if (!pv_process_read_link(process, name, link))
        pv_text_printf(link, "descriptor %d", fd);
    struct pv_cursor text = pv_procfs_cursor(link);
    uint64_t inode;
    return pv_cursor_literal(&text, "socket:[") && pv_cursor_number(&text, 10, &inode) ? inode : 0;
}

static void add_descriptor(struct pv_process *process, int fd, struct pv_text *text)
{
    PV_AUTO(pv_text) link = {0};
    uint64_t socket = read_descriptor(process, fd, &link);
    if (!socket || !pv_sockets_describe(process, socket, text))
        pv_text_add(text, pv_text_string(&link));
}

static void add_poll_list(struct pv_process *process, pv_address list, uint64_t count,
                          struct pv_text *text)
{
    struct pollfd entries[LISTED_DESCRIPTORS];
    size_t listed = PV_MIN(count, PV_COUNT(entries));
    if (!pv_memory_read(process, list, entries, listed * sizeof(*entries)))
        return;
    for (size_t i = 0; i < listed; i++) {
        pv_text_add(text, i ? ", " : "");
        add_descriptor(process, entries[i].fd, text);
    }
    if (count > listed)
        pv_text_printf(text, " and %" PRIu64 " more", count - listed);
}

void pv_blocked_object(struct pv_process *process, const struct pv_syscall_state *call,
                       struct pv_text *text)
{
    const struct pv_syscall *known = pv_syscall_find(call->number);
    if (!known || call->arguments[known->argument] == PV_SYSCALL_ARGUMENT_LOST)
        return;
    uint64_t argument = call->arguments[known->argument];
    if (known->object == PV_SYSCALL_ON_DESCRIPTOR) {
        add_descriptor(process, (int)argument, text);
    } else if (known->object == PV_SYSCALL_ON_POLL_LIST) {
        add_poll_list(process, argument, (uint32_t)call->arguments[known->argument + 1], text);
    } else if (known->object == PV_SYSCALL_ON_PATH) {
        char path[PATH_MAX];
        size_t size = pv_memory_read_some(process, argument, path, sizeof(path));
        pv_text_add_bytes(text, path, strnlen(path, size));
    }
}

bool pv_blocked_is_safe_to_stop(struct pv_process *process, const struct pv_thread *thread,
                                const struct pv_syscall_state *call)
{
    if (thread->stat.state != 'S')
        return thread->stat.state == 'T';
    const struct pv_syscall *known = pv_syscall_find(call->number);
    if (!known || known->restart != PV_SYSCALL_RESUMES_ON_FILE)
        return known && known->restart == PV_SYSCALL_RESUMES;
    PV_AUTO(pv_text) link = {0};
    return !read_descriptor(process, (int)call->arguments[known->argument], &link);
}
