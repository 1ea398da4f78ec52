#include "target/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/watched/watched.h"
#include "target/core/core.h"
#include "target/fs/network_mounts.h"
#include "target/hang.h"
#include "target/memory/memory.h"
#include "target/procfs.h"

enum {
    AUXV_LIMIT = 4096,
    COMMAND_LIMIT = 4096, /* longer ones are of no use as a label */
    ENTRY_PATH_SIZE = 64,
};

static bool is_live(const struct pv_process *process, pid_t tid)
{
    char path[ENTRY_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/stat", tid);
    struct pv_stat stat;
    errno = 0;
    return pv_procfs_read_stat(process->task_dir, path, &stat) ? !stat.is_exiting
                                                               : errno == ETIMEDOUT;
}

struct reader_search {
    struct pv_process *process;
    bool found;
};

static void consider_reader(void *context, pid_t tid)
{
    struct reader_search *search = context;
    if (!search->found && is_live(search->process, tid)) {
        search->process->reader = tid;
        search->found = true;
    }
}

bool pv_process_find_reader(struct pv_process *process)
{
    if (process->core)
        return true;
    pv_memory_access_release(&process->memory);
    if (is_live(process, process->pid)) {
        process->reader = process->pid;
        return true;
    }
    struct reader_search search = {process, false};
    pv_procfs_list(process->task_dir, consider_reader, &search);
    return search.found;
}

static const char *entry_path(const struct pv_process *process, const char *name, char *path)
{
    snprintf(path, ENTRY_PATH_SIZE, "%d/%s", process->reader, name);
    return path;
}

int pv_process_open_entry(struct pv_process *process, const char *name, int flags)
{
    if (process->core && strcmp(name, "root") == 0)
        return openat(process->core->root, ".", flags | O_CLOEXEC);
    char path[ENTRY_PATH_SIZE];
    return pv_procfs_open(process->task_dir, entry_path(process, name, path), flags);
}

bool pv_process_read_entry(struct pv_process *process, const char *name, size_t limit,
                           struct pv_text *text)
{
    if (process->core && strcmp(name, "cmdline") == 0) {
        pv_core_arguments(process->core, text);
        pv_text_cut(text, PV_MIN(pv_text_length(text), limit));
        return true;
    }
    char path[ENTRY_PATH_SIZE];
    return pv_procfs_read(process->task_dir, entry_path(process, name, path), limit, text);
}

bool pv_process_read_link(struct pv_process *process, const char *name, struct pv_text *text)
{
    if (process->core && strcmp(name, "exe") == 0) {
        pv_text_cut(text, 0);
        pv_text_add(text, pv_core_executable(process->core));
        return true;
    }
    char path[ENTRY_PATH_SIZE];
    return pv_procfs_read_link(process->task_dir, entry_path(process, name, path), text);
}

bool pv_process_read_resident(struct pv_process *process, struct pv_text *text, uint64_t *bytes,
                              uint64_t *of_files)
{
    if (!pv_process_read_entry(process, "statm", PV_PAGE_SIZE, text))
        return false;
    struct pv_cursor fields = pv_procfs_cursor(text);
    uint64_t mapped, resident, shared;
    if (!pv_cursor_number(&fields, 10, &mapped) || !pv_cursor_number(&fields, 10, &resident) ||
        !pv_cursor_number(&fields, 10, &shared))
        return false;
    *bytes = resident * pv_kernel_page_size();
    *of_files = shared * pv_kernel_page_size();
    return resident != 0;
}

void pv_process_command(struct pv_process *process, struct pv_text *text)
{
    pv_process_read_entry(process, "cmdline", COMMAND_LIMIT, text);
    size_t length = pv_text_length(text);
    while (length && text->bytes.items[length - 1] == '\0')
        length--;
    pv_text_cut(text, length);
    PV_EACH (byte, &text->bytes)
        if (*byte == '\0')
            *byte = ' ';
}

static struct pv_error *ended(const struct pv_process *process)
{
    return pv_error_new(PV_GONE, "process %d has ended", process->pid);
}

bool pv_process_is_hung(const struct pv_process *process)
{
    return pv_watched_is_hung(pv_hang_key(process->reader, PV_HANG_MEMORY)) ||
           pv_watched_is_hung(pv_hang_key(process->reader, PV_HANG_EXEC));
}

struct pv_error *pv_process_hang_error(const struct pv_process *process)
{
    struct pv_error *error =
        pv_error_new(PV_ABSENT, "the memory of process %d does not answer", process->pid);
    error->is_early = true;
    return pv_error_remedy(error,
                           "it may be waiting for a file system or a userfaultfd; root can see "
                           "where in /proc/%d/task/*/stack",
                           process->pid);
}

static struct pv_error *read_failure(struct pv_process *process, int number)
{
    if (number == ETIMEDOUT) {
        process->at_random_address = 0;
        return pv_process_hang_error(process);
    }
    /* A process in mid-exit refuses with the same codes as one that is off limits. */
    if (!pv_process_find_reader(process))
        return ended(process);
    if (number == EPERM || number == EACCES)
        return pv_error_new(PV_DENIED, "cannot read process %d", process->pid);
    return pv_error_new(PV_ABSENT, "process %d is still starting", process->pid);
}

static void parse_auxiliary_vector(struct pv_process *process, struct pv_cursor vector)
{
    process->at_random_address = pv_procfs_auxiliary(vector, AT_RANDOM);
    process->program_headers = pv_procfs_auxiliary(vector, AT_PHDR);
}

struct pv_error *pv_process_read_exec_info(struct pv_process *process)
{
    if (!pv_process_find_reader(process))
        return ended(process);
    pv_network_mounts_free(PV_TAKE(process->network_mounts));
    PV_AUTO(pv_text) text = {0};
    if (!pv_process_read_entry(process, "auxv", AUXV_LIMIT, &text))
        return read_failure(process, errno);
    parse_auxiliary_vector(process, pv_procfs_cursor(&text));
    if (!pv_memory_read(process, process->at_random_address, process->at_random, PV_AT_RANDOM_SIZE))
        return read_failure(process, errno);

    char path[ENTRY_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/stat", process->pid);
    struct pv_stat stat;
    if (!pv_procfs_read_stat(process->task_dir, path, &stat))
        return errno == ETIMEDOUT ? read_failure(process, errno) : ended(process);
    /* In mid-exec, the kernel has written the AT_RANDOM bytes but not yet moved the stack's start
     * below them. */
    if (stat.stack_start > process->at_random_address) {
        process->at_random_address = 0;
        return read_failure(process, EAGAIN);
    }
    process->stack_start = stat.stack_start;
    process->forked_without_exec = stat.forked_without_exec;
    return NULL;
}

bool pv_process_has_execed(struct pv_process *process)
{
    uint8_t mark[PV_AT_RANDOM_SIZE];
    return !process->core &&
           (!pv_memory_read(process, process->at_random_address, mark, sizeof(mark)) ||
            memcmp(mark, process->at_random, sizeof(mark)) != 0);
}

bool pv_process_has_surely_execed(struct pv_process *process)
{
    return pv_process_has_execed(process) &&
           !(process->at_random_address && pv_process_is_hung(process));
}

static struct pv_error *no_such_process(pid_t id)
{
    return pv_error_remedy(pv_error_new(PV_GONE, "there is no process %d", id),
                           "check the pid with ps; a container's processes have other pids on "
                           "the host than inside it");
}

/* With hidepid, /proc hides the process, but sched_getscheduler() still finds it. */
struct pv_error *pv_process_not_listed(pid_t id)
{
    if (id > 0 && sched_getscheduler(id) >= 0)
        return pv_error_new(PV_DENIED, "process %d is hidden", id);
    return no_such_process(id);
}

static struct pv_error *identify(struct pv_process *process, pid_t id)
{
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/status", id);
    PV_AUTO(pv_text) status = {0};
    if (!pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &status))
        return errno == ENOENT || errno == ESRCH ? pv_process_not_listed(id)
                                                 : pv_error_errno(errno, "cannot read %s", path);
    uint64_t pid;
    if (!pv_procfs_number(pv_procfs_cursor(&status), "Tgid:", 10, &pid))
        return no_such_process(id);
    process->pid = process->reader = (pid_t)pid;

    struct pv_cursor ids;
    uint64_t inner;
    process->in_other_pid_namespace = pv_procfs_field(pv_procfs_cursor(&status), "NSpid:", &ids) &&
                                      pv_cursor_number(&ids, 10, &inner) &&
                                      pv_cursor_number(&ids, 10, &inner);
    return NULL;
}

static struct pv_error *check_kind(struct pv_process *process)
{
    PV_AUTO_FREE char *path = pv_sprintf("%d/stat", process->pid);
    struct pv_stat stat;
    if (!pv_procfs_read_stat(process->task_dir, path, &stat)) {
        if (errno == ETIMEDOUT && pv_process_read_name(process))
            return NULL;
        return errno == EMFILE || errno == ENFILE
                   ? pv_error_errno(errno, "cannot read process %d", process->pid)
                   : no_such_process(process->pid);
    }
    memcpy(process->name, stat.name, sizeof(process->name));
    if (stat.is_kernel_thread)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "process %d is a kernel thread", process->pid),
            "check the pid with ps");
    if (stat.is_exiting && !pv_process_find_reader(process))
        return pv_error_remedy(
            pv_error_new(PV_GONE, "process %d is a zombie: it has exited", process->pid),
            "nothing is left to read; its parent, process %d, has yet to collect its status",
            stat.parent);
    return NULL;
}

static struct pv_error *open_process(pid_t id, bool uses_file, struct pv_process **opened)
{
    PV_AUTO_PTR(pv_process) process = PV_NEW(struct pv_process);
    process->memory.uses_file = uses_file;
    process->task_dir = -1;
    PV_TRY(identify(process, id));

    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/task", process->pid);
    process->task_dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (process->task_dir < 0)
        return errno == ENOENT ? no_such_process(id)
                               : pv_error_errno(errno, "cannot open %s", path);
    PV_TRY(check_kind(process));

    PV_AUTO_PTR(pv_error) error = pv_process_read_exec_info(process);
    if (error && error->status != PV_ABSENT)
        return PV_TAKE(error);
    *opened = PV_TAKE(process);
    return NULL;
}

struct pv_error *pv_process_open(pid_t id, struct pv_process **process)
{
    return open_process(id, false, process);
}

struct pv_error *pv_process_open_unpinned(pid_t id, struct pv_process **process)
{
    return open_process(id, true, process);
}

struct pv_process *pv_process_open_core(const struct pv_core *core)
{
    struct pv_process *process = PV_NEW(struct pv_process);
    *process = (struct pv_process){.core = core, .pid = core->file.pid, .task_dir = -1};
    parse_auxiliary_vector(process, pv_procfs_cursor(&core->file.auxiliary_vector));
    /* Only the arguments and the environment lie between the first frame and those bytes. */
    process->stack_start = process->at_random_address;
    process->forked_without_exec = true; /* a core does not say, so assume it */
    return process;
}

bool pv_process_read_name(struct pv_process *process)
{
    char path[ENTRY_PATH_SIZE];
    snprintf(path, sizeof(path), "%d/comm", process->pid);
    PV_AUTO(pv_text) line = {0};
    if (!pv_procfs_read(process->task_dir, path, ENTRY_PATH_SIZE, &line) || !pv_text_length(&line))
        return false;
    snprintf(process->name, sizeof(process->name), "%.*s", (int)pv_text_length(&line) - 1,
             pv_text_string(&line));
    return true;
}

struct pv_process *pv_process_open_opaque(pid_t pid, const char *name)
{
    struct pv_process *process = PV_NEW(struct pv_process);
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/task", pid);
    process->pid = process->reader = pid;
    process->task_dir = name ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    snprintf(process->name, sizeof(process->name), "%s", name ?: "");
    pv_process_read_name(process);
    return process;
}

void pv_process_free(struct pv_process *process)
{
    pv_network_mounts_free(process->network_mounts);
    pv_memory_access_release(&process->memory);
    pv_close_at(&process->task_dir);
    free(process);
}
