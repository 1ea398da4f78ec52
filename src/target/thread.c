#include "target/thread.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "target/core.h"
#include "target/threads.h"

enum {
    PATH_SIZE = 48,
    SMALL_FILE_SIZE = 1536, /* more than the longest `stat` */
    /* A thread that keeps running has its `stat` read only this often, for its name and CPU. */
    POLLS_PER_STAT = 32,
    STEADY_POLLS = 4,
};

struct small_file {
    char bytes[SMALL_FILE_SIZE];
    struct pv_cursor text;
};

static const char *path_of(const struct pv_thread *thread, const char *name, char *path)
{
    snprintf(path, PATH_SIZE, "%d/%s", thread->tid, name);
    return path;
}

/* The kernel hands out the lowest free descriptor, so its number tells how many are in use. */
static bool read_small(const struct pv_threads *threads, const struct pv_thread *thread,
                       const char *name, int *kept_fd, struct small_file *file)
{
    char path[PATH_SIZE];
    PV_AUTO_FD int opened = -1;
    if (!kept_fd || *kept_fd < 0) {
        opened =
            openat(threads->process->task_dir, path_of(thread, name, path), O_RDONLY | O_CLOEXEC);
        if (opened < 0)
            return false;
        if (kept_fd && opened < threads->kept_fd_limit)
            *kept_fd = pv_take_fd(&opened);
    }
    ssize_t got = pread(opened >= 0 ? opened : *kept_fd, file->bytes, sizeof(file->bytes), 0);
    file->text = pv_cursor_over(file->bytes, got < 0 ? 0 : (size_t)got);
    return got > 0;
}

static bool read_status(const struct pv_threads *threads, const struct pv_thread *thread,
                        struct pv_text *status)
{
    char path[PATH_SIZE];
    return pv_procfs_read(threads->process->task_dir, path_of(thread, "status", path),
                          PV_PROCFS_STATUS_LIMIT, status);
}

/* `schedstat` holds the time on a CPU, the time waiting for one, and how often it got one. */
static bool parse_schedstat(struct pv_cursor text, struct pv_run_marks *marks)
{
    uint64_t waited;
    return pv_cursor_number(&text, 10, &marks->values[0]) && pv_cursor_number(&text, 10, &waited) &&
           pv_cursor_number(&text, 10, &marks->values[1]);
}

static bool read_marks(const struct pv_threads *threads, struct pv_thread *thread,
                       struct pv_run_marks *marks)
{
    if (threads->has_schedstat) {
        struct small_file file;
        return read_small(threads, thread, "schedstat", &thread->marks_fd, &file) &&
               parse_schedstat(file.text, marks);
    }
    PV_AUTO(pv_text) status = {0};
    if (!read_status(threads, thread, &status))
        return false;
    struct pv_cursor text = pv_procfs_cursor(&status);
    return pv_procfs_number(text, "voluntary_ctxt_switches:", 10, &marks->values[0]) &&
           pv_procfs_number(text, "nonvoluntary_ctxt_switches:", 10, &marks->values[1]);
}

static enum pv_activity read_activity(struct pv_threads *threads, struct pv_thread *thread)
{
    struct small_file file;
    int own_cpu = sched_getcpu();
    if (!read_small(threads, thread, "stat", &thread->stat_fd, &file) ||
        !pv_procfs_parse_stat(file.text, &thread->stat)) {
        thread->is_gone = threads->must_list = true;
        return PV_ACTIVITY_ENDED;
    }
    if (thread->stat.is_exiting)
        return PV_ACTIVITY_ENDED;
    if (thread->stat.state != 'R')
        return PV_ACTIVITY_ASLEEP;
    /* It cannot be on the CPU that runs this code. Switch counts do not show that it came back. */
    bool is_displaced = thread->stat.cpu == own_cpu && own_cpu == sched_getcpu();
    return is_displaced && threads->has_schedstat ? PV_ACTIVITY_READY : PV_ACTIVITY_RUNNING;
}

static bool is_resting(enum pv_activity activity)
{
    return activity == PV_ACTIVITY_READY || activity == PV_ACTIVITY_ASLEEP;
}

static bool same_marks(const struct pv_run_marks *a, const struct pv_run_marks *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

/* With cold caches, `stat` costs three times as much as `syscall`, which says only this. */
static bool is_still_running(const struct pv_threads *threads, struct pv_thread *thread)
{
    struct small_file file;
    return thread->running_polls >= STEADY_POLLS && thread->running_polls % POLLS_PER_STAT != 0 &&
           read_small(threads, thread, "syscall", &thread->call_fd, &file) &&
           pv_cursor_literal(&file.text, "running");
}

enum pv_activity pv_thread_poll(struct pv_threads *threads, struct pv_thread *thread)
{
    thread->has_run = true;
    if (thread->saved)
        return thread->activity;
    if (!is_resting(thread->activity)) {
        if (!is_still_running(threads, thread))
            thread->activity = read_activity(threads, thread);
        thread->running_polls =
            thread->activity == PV_ACTIVITY_RUNNING ? thread->running_polls + 1 : 0;
        if (!is_resting(thread->activity))
            return thread->activity;
        thread->marks.values[0] = UINT64_MAX;
    }
    /* The marks are read before the state, so that a later run always changes them. A sleeper
     * that was woken but has yet to run still counts as asleep. */
    struct pv_run_marks marks = {0};
    if (read_marks(threads, thread, &marks) && same_marks(&marks, &thread->marks) &&
        threads->has_schedstat) {
        thread->has_run = false;
        return thread->activity;
    }
    /* Switch counts change only as a thread leaves its CPU, so they need the state beside them. */
    thread->activity = read_activity(threads, thread);
    thread->has_run = !same_marks(&marks, &thread->marks) || !is_resting(thread->activity);
    thread->marks = marks;
    return thread->activity;
}

bool pv_thread_exists(const struct pv_threads *threads, struct pv_thread *thread)
{
    struct pv_run_marks marks;
    return thread->saved || read_marks(threads, thread, &marks);
}

void pv_thread_doubt_running(struct pv_thread *thread)
{
    thread->running_polls = 0;
}

bool pv_thread_stayed_still(struct pv_threads *threads, struct pv_thread *thread)
{
    if (thread->saved)
        return true;
    /* A thread shows as asleep just before it leaves its CPU, and may yet change its mind. */
    if (thread->activity == PV_ACTIVITY_ASLEEP)
        thread->activity = read_activity(threads, thread);
    struct pv_run_marks marks;
    return is_resting(thread->activity) && read_marks(threads, thread, &marks) &&
           same_marks(&marks, &thread->marks);
}

bool pv_thread_saved_registers(const struct pv_thread *thread, struct pv_registers *registers)
{
    if (thread->saved)
        *registers = thread->saved->registers;
    return thread->saved != NULL;
}

bool pv_thread_read_faults(const struct pv_threads *threads, struct pv_thread *thread,
                           uint64_t *faults)
{
    struct small_file file;
    struct pv_stat stat;
    if (!read_small(threads, thread, "stat", &thread->stat_fd, &file) ||
        !pv_procfs_parse_stat(file.text, &stat))
        return false;
    *faults = stat.faults;
    return true;
}

bool pv_thread_blocked_call(const struct pv_threads *threads, const struct pv_thread *thread,
                            struct pv_blocked_call *call)
{
    if (thread->saved) {
        *call = thread->saved->call;
        return true;
    }
    struct small_file file;
    if (!read_small(threads, thread, "syscall", NULL, &file))
        return false;
    bool is_outside = pv_cursor_literal(&file.text, "-");
    uint64_t number;
    if (!pv_cursor_number(&file.text, 10, &number))
        return false;
    *call = (struct pv_blocked_call){.number = is_outside ? -1 : (int64_t)number};
    for (size_t i = 0; !is_outside && i < PV_COUNT(call->arguments); i++)
        if (!pv_cursor_literal(&file.text, " 0x") ||
            !pv_cursor_number(&file.text, 16, &call->arguments[i]))
            return false;
    return pv_cursor_literal(&file.text, " 0x") && pv_cursor_number(&file.text, 16, &call->sp) &&
           pv_cursor_literal(&file.text, " 0x") && pv_cursor_number(&file.text, 16, &call->pc);
}

/* `NSpid` lists a thread's id in each namespace, the innermost last. */
bool pv_thread_read_inner_tid(const struct pv_threads *threads, struct pv_thread *thread)
{
    PV_AUTO(pv_text) status = {0};
    struct pv_cursor ids;
    if (!read_status(threads, thread, &status) ||
        !pv_procfs_field(pv_procfs_cursor(&status), "NSpid:", &ids))
        return false;
    for (uint64_t id; pv_cursor_number(&ids, 10, &id);)
        thread->inner_tid.value = (int32_t)id;
    return true;
}

bool pv_thread_schedstat_works(void)
{
    PV_AUTO(pv_text) text = {0};
    struct pv_run_marks marks;
    return pv_procfs_read(AT_FDCWD, "/proc/self/schedstat", SMALL_FILE_SIZE, &text) &&
           parse_schedstat(pv_procfs_cursor(&text), &marks) && marks.values[1] != 0;
}
