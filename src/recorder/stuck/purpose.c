#include "recorder/stuck/purpose.h"

#include <poll.h>

#include "base/alloc.h"
#include "profile/view/known_function.h"
#include "target/memory/memory.h"
#include "target/syscall/sockets.h"
#include "target/syscall/syscalls.h"

enum {
    DESCRIPTOR_LIMIT = 1024, /* of one call; select() has no more */
    WRITER_LIMIT = 256,
};

/* The first match counts. PV_PURPOSE_NONE is for those whose caller decides. */
static const struct {
    struct pv_known_function function;
    enum pv_purpose purpose;
} functions[] = {
    {{"threading.py", "join"}, PV_PURPOSE_THREADS},
    {{"threading.py", "_shutdown"}, PV_PURPOSE_THREADS},
    {{"threading.py", NULL}, PV_PURPOSE_NONE},
    {{"queue.py", "get"}, PV_PURPOSE_MESSAGE},
    {{"queue.py", "join"}, PV_PURPOSE_THREADS},
    {{"Queue.py", "get"}, PV_PURPOSE_MESSAGE},
    {{"Queue.py", "join"}, PV_PURPOSE_THREADS},
    {{"concurrent/futures/_base.py", NULL}, PV_PURPOSE_THREADS},
    {{"concurrent/futures/process.py", "_process_worker"}, PV_PURPOSE_IDLE},

    {{"subprocess.py", "communicate"}, PV_PURPOSE_IDLE},
    {{"subprocess.py", "_communicate"}, PV_PURPOSE_IDLE},
    {{"subprocess.py", "_wait"}, PV_PURPOSE_IDLE},
    {{"multiprocessing/popen_fork.py", NULL}, PV_PURPOSE_IDLE},
    {{"multiprocessing/popen_forkserver.py", "poll"}, PV_PURPOSE_IDLE},
    {{"multiprocessing/pool.py", "wait"}, PV_PURPOSE_THREADS},
    {{"multiprocessing/pool.py", "next"}, PV_PURPOSE_THREADS},
    {{"multiprocessing/pool.py", "worker"}, PV_PURPOSE_IDLE},
    {{"multiprocessing/queues.py", "get"}, PV_PURPOSE_MESSAGE},
    {{"multiprocessing/queues.py", "join"}, PV_PURPOSE_THREADS},
    {{"multiprocessing/connection.py", "recv"}, PV_PURPOSE_MESSAGE},
    {{"multiprocessing/connection.py", "recv_bytes"}, PV_PURPOSE_MESSAGE},
    {{"multiprocessing/connection.py", NULL}, PV_PURPOSE_NONE},
    {{"multiprocessing/synchronize.py", NULL}, PV_PURPOSE_NONE},
    {{"multiprocessing/forkserver.py", "main"}, PV_PURPOSE_IDLE},
    {{"multiprocessing/managers.py", "serve_forever"}, PV_PURPOSE_IDLE},
    {{"multiprocessing/semaphore_tracker.py", "main"}, PV_PURPOSE_IDLE},
    {{"resource_tracker.py", "main"}, PV_PURPOSE_IDLE},
    {{"torch/distributed/elastic/agent/server/api.py", "_invoke_run"}, PV_PURPOSE_IDLE},
    {{"torch/multiprocessing/spawn.py", "join"}, PV_PURPOSE_IDLE},
    {{"torch/utils/data/_utils/worker.py", "_worker_loop"}, PV_PURPOSE_IDLE},

    {{"<frozen importlib._bootstrap>", "_call_with_frames_removed"}, PV_PURPOSE_NONE},
    {{"<frozen importlib._bootstrap_external>", "create_module"}, PV_PURPOSE_LIBRARY},
    {{"<frozen importlib._bootstrap_external>", "exec_module"}, PV_PURPOSE_LIBRARY},
    {{"ctypes/__init__.py", "__init__"}, PV_PURPOSE_LIBRARY},
    {{"ctypes/__init__.py", "_load_library"}, PV_PURPOSE_LIBRARY},

    {{"selectors.py", "select"}, PV_PURPOSE_MESSAGE},
    {{"socket.py", "accept"}, PV_PURPOSE_IDLE},
    {{"socketserver.py", "serve_forever"}, PV_PURPOSE_IDLE},
    {{"SocketServer.py", "_eintr_retry"}, PV_PURPOSE_IDLE},
    {{"asyncio/base_events.py", "_run_once"}, PV_PURPOSE_IDLE},
    {{"asyncio/runners.py", "run"}, PV_PURPOSE_IDLE}, /* uvloop's loop has no frames */
    {{"gevent/hub.py", "run"}, PV_PURPOSE_IDLE},
    {{"gunicorn/arbiter.py", "sleep"}, PV_PURPOSE_IDLE},
    {{"gunicorn/workers/sync.py", "wait"}, PV_PURPOSE_IDLE},
};

static const struct {
    const char *name;
    enum pv_purpose purpose;
} calls[] = {
    {"wait4", PV_PURPOSE_IDLE},           {"waitid", PV_PURPOSE_IDLE},
    {"accept", PV_PURPOSE_IDLE},          {"accept4", PV_PURPOSE_IDLE},
    {"pause", PV_PURPOSE_IDLE},           {"rt_sigsuspend", PV_PURPOSE_IDLE},
    {"rt_sigtimedwait", PV_PURPOSE_IDLE}, {"epoll_wait", PV_PURPOSE_MESSAGE},
    {"epoll_pwait", PV_PURPOSE_MESSAGE},  {"epoll_pwait2", PV_PURPOSE_MESSAGE},
};

/* The outermost decides: Queue.get() also ends in Condition.wait(). */
enum pv_purpose pv_purpose_by_frames(const struct pv_runtime_stack *stack)
{
    struct pv_runtime *runtime = stack->thread->runtime;
    enum pv_purpose purpose = PV_PURPOSE_NONE;
    PV_EACH (frame, &stack->frames) {
        struct pv_source_place place;
        if (!runtime->kind->frames->describe(runtime, frame, &place))
            break;
        size_t row = 0;
        while (row < PV_COUNT(functions) &&
               !pv_known_function_matches(functions[row].function, place.file, place.function))
            row++;
        if (row == PV_COUNT(functions))
            break;
        purpose = functions[row].purpose ?: purpose;
    }
    return purpose;
}

struct descriptors {
    PV_ARRAY(int) list;
};

static void list_polled(struct pv_process *process, const struct pv_syscall_state *call,
                        struct descriptors *read)
{
    struct pollfd entries[DESCRIPTOR_LIMIT];
    size_t count = PV_MIN((uint32_t)call->arguments[1], PV_COUNT(entries));
    if (!pv_memory_read(process, call->arguments[0], entries, count * sizeof(*entries)))
        return;
    for (size_t i = 0; i < count; i++)
        if (entries[i].events & POLLIN)
            PV_PUSH(&read->list, entries[i].fd);
}

static void list_selected(struct pv_process *process, const struct pv_syscall_state *call,
                          struct descriptors *read)
{
    uint8_t bits[DESCRIPTOR_LIMIT / 8] = {0};
    uint32_t count = PV_MIN((uint32_t)call->arguments[0], (uint32_t)DESCRIPTOR_LIMIT);
    pv_memory_read_some(process, call->arguments[1], bits, (count + 7) / 8);
    for (uint32_t fd = 0; fd < count; fd++)
        if (bits[fd / 8] >> fd % 8 & 1)
            PV_PUSH(&read->list, (int)fd);
}

/* Those from which it waits to read. A poll() that was stopped goes on as restart_syscall. */
static void list_descriptors(struct pv_process *process, const struct pv_syscall *known,
                             const struct pv_syscall_state *call, struct descriptors *read)
{
    if (pv_syscall_wait(call->number, call->arguments) != PV_WAIT_OTHER)
        return;
    if (known->object == PV_SYSCALL_ON_POLL_LIST || strcmp(known->name, "restart_syscall") == 0)
        list_polled(process, call, read);
    else if (strstr(known->name, "select"))
        list_selected(process, call, read);
    else if (pv_after_prefix(known->name, "read") || pv_after_prefix(known->name, "recv"))
        PV_PUSH(&read->list, (int)call->arguments[0]);
}

/* 0 unless the link is "KIND:[INODE]". */
static uint64_t inode_of(const struct pv_text *link, const char *prefix)
{
    struct pv_cursor text = pv_procfs_cursor(link);
    uint64_t inode;
    return pv_cursor_literal(&text, prefix) && pv_cursor_number(&text, 10, &inode) ? inode : 0;
}

static bool is_output_of_any(const struct pv_map *pipes, const pid_t *pids, size_t count)
{
    PV_AUTO(pv_text) link = {0};
    for (size_t i = 0; pipes->count && i < PV_MIN(count, (size_t)WRITER_LIMIT); i++) {
        PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(pids[i], NULL);
        for (const char *const *name = (const char *[]){"fd/1", "fd/2", NULL}; *name; name++)
            if (pv_process_read_link(process, *name, &link) &&
                pv_map_find(pipes, inode_of(&link, "pipe:[")))
                return true;
    }
    return false;
}

static bool waits_idly(struct pv_process *process, const struct descriptors *read,
                       const pid_t *descendants, size_t count)
{
    PV_AUTO(pv_map) sockets = {0}, pipes = {0};
    PV_AUTO(pv_text) link = {0};
    PV_EACH (fd, &read->list) {
        PV_AUTO_FREE char *name = pv_sprintf("fd/%d", *fd);
        if (!pv_process_read_link(process, name, &link))
            continue;
        const char *path = pv_text_string(&link);
        if (pv_after_prefix(path, "/dev/pts/") || pv_after_prefix(path, "/dev/tty"))
            return true;
        uint64_t socket = inode_of(&link, "socket:["), pipe = inode_of(&link, "pipe:[");
        if (socket || pipe)
            pv_map_slot(socket ? &sockets : &pipes, socket ?: pipe);
    }
    return is_output_of_any(&pipes, descendants, count) ||
           (sockets.count && pv_sockets_any_listens(process, &sockets));
}

enum pv_purpose pv_purpose_by_call(struct pv_target *target, const struct pv_thread *thread,
                                   const pid_t *descendants, size_t count)
{
    struct pv_syscall_state call;
    const struct pv_syscall *known = pv_thread_read_syscall(&target->threads, thread, &call)
                                         ? pv_syscall_find(call.number)
                                         : NULL;
    if (!known)
        return PV_PURPOSE_NONE;
    for (size_t i = 0; i < PV_COUNT(calls); i++)
        if (strcmp(known->name, calls[i].name) == 0)
            return calls[i].purpose;
    /* That is pause() where there is no such call. */
    if (strcmp(known->name, "ppoll") == 0 && !call.arguments[1] && !call.arguments[2])
        return PV_PURPOSE_IDLE;
    PV_AUTO_ARRAY struct descriptors read = {0};
    list_descriptors(target->process, known, &call, &read);
    return waits_idly(target->process, &read, descendants, count) ? PV_PURPOSE_IDLE
                                                                  : PV_PURPOSE_NONE;
}
