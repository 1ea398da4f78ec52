#include "target/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/watched/watched.h"
#include "target/core/core.h"
#include "target/hang.h"
#include "target/threads.h"

enum {
    PATH_SIZE = 48,
    KERNEL_STACK_LIMIT = 64 << 10,          /* the kernel shows 64 frames */
    SMALL_FILE_SIZE = PV_PROCFS_SCHED_SIZE, /* also more than the longest `stat` */
    /* A thread that stays on its CPU has its `stat` read only this often, for its name. */
    POLLS_PER_STAT = 32,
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
    uint64_t key = pv_hang_key_of_entry(thread->tid, name);
    PV_AUTO_FD int opened = -1;
    if (!kept_fd || *kept_fd < 0) {
        opened = pv_procfs_open(threads->process->task_dir, path_of(thread, name, path), O_RDONLY);
        if (opened < 0)
            return false;
        if (kept_fd && opened < threads->kept_fd_limit)
            *kept_fd = pv_take_fd(&opened);
    }
    ssize_t got =
        pv_watched_pread(key, opened >= 0 ? opened : *kept_fd, file->bytes, sizeof(file->bytes), 0);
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
static bool parse_schedstat(struct pv_cursor text, struct pv_run_counters *counters)
{
    uint64_t waited;
    return pv_cursor_number(&text, 10, &counters->runtime) &&
           pv_cursor_number(&text, 10, &waited) && pv_cursor_number(&text, 10, &counters->arrivals);
}

bool pv_thread_read_counters(const struct pv_threads *threads, struct pv_thread *thread,
                             struct pv_run_counters *counters)
{
    *counters = (struct pv_run_counters){0};
    if (threads->has_schedstat) {
        struct small_file file;
        return read_small(threads, thread, "schedstat", &thread->schedstat_fd, &file) &&
               parse_schedstat(file.text, counters);
    }
    PV_AUTO(pv_text) status = {0};
    if (!read_status(threads, thread, &status))
        return false;
    struct pv_cursor text = pv_procfs_cursor(&status);
    uint64_t voluntary, forced;
    if (pv_procfs_number(text, "voluntary_ctxt_switches:", 10, &voluntary) &&
        pv_procfs_number(text, "nonvoluntary_ctxt_switches:", 10, &forced))
        counters->switches = voluntary + forced;
    return true;
}

bool pv_thread_read_stat(const struct pv_threads *threads, struct pv_thread *thread,
                         struct pv_stat *stat)
{
    struct small_file file;
    return read_small(threads, thread, "stat", &thread->stat_fd, &file) &&
           pv_procfs_parse_stat(file.text, stat);
}

bool pv_thread_read_sched(const struct pv_threads *threads, struct pv_thread *thread,
                          struct pv_sched *sched)
{
    struct small_file file;
    return threads->has_sched && read_small(threads, thread, "sched", &thread->sched_fd, &file) &&
           pv_procfs_parse_sched(file.text, sched);
}

static enum pv_activity read_activity(struct pv_threads *threads, struct pv_thread *thread)
{
    int own_cpu = pv_watched_cpu();
    thread->is_displaced = false;
    errno = 0;
    if (!pv_thread_read_stat(threads, thread, &thread->stat)) {
        if (errno == ETIMEDOUT)
            return PV_ACTIVITY_ASLEEP;
        thread->is_gone = threads->must_list = true;
        return PV_ACTIVITY_ENDED;
    }
    if (thread->stat.is_exiting)
        return PV_ACTIVITY_ENDED;
    if (thread->stat.state != 'R')
        return PV_ACTIVITY_ASLEEP;
    /* It cannot be on the CPU that runs this code. Switch counts do not show that it came back. */
    thread->is_displaced =
        threads->has_schedstat && thread->stat.cpu == own_cpu && own_cpu == pv_watched_cpu();
    return thread->is_displaced ? PV_ACTIVITY_READY : PV_ACTIVITY_RUNNING;
}

static bool is_off_cpu(enum pv_activity activity)
{
    return activity == PV_ACTIVITY_READY || activity == PV_ACTIVITY_ASLEEP;
}

static bool same_counters(const struct pv_run_counters *a, const struct pv_run_counters *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

static bool has_counters(const struct pv_thread *thread)
{
    return thread->counters.arrivals || thread->counters.switches;
}

bool pv_thread_stayed_preempted(const struct pv_threads *threads, struct pv_thread *thread)
{
    struct pv_run_counters counters;
    return threads->has_schedstat && pv_thread_read_counters(threads, thread, &counters) &&
           counters.arrivals == thread->counters.arrivals;
}

/* A thread is on a CPU if its count of arrivals leads its count of switches by one more than when
 * it is off. That baseline is learned rather than taken as 0, because the kernel does not count the
 * arrival of a thread that it preempted on its way to sleep. */
static bool is_on_cpu(const struct pv_threads *threads, struct pv_thread *thread,
                      const struct pv_sched *sched)
{
    int64_t lead = (int64_t)(thread->counters.arrivals - sched->switches);
    bool ran_throughout = thread->sched.runtime && sched->switches == thread->sched.switches &&
                          sched->runtime != thread->sched.runtime;
    thread->wakeful_polls = sched->sleeps == thread->sched.sleeps ? thread->wakeful_polls + 1 : 0;
    thread->sched = *sched;
    if ((ran_throughout && lead <= thread->off_cpu_lead) || lead < thread->off_cpu_lead) {
        /* The two counts must be of one moment. */
        if (pv_thread_stayed_preempted(threads, thread))
            thread->off_cpu_lead = lead - ran_throughout;
    } else if (lead > thread->off_cpu_lead) {
        thread->off_cpu_lead = lead - 1;
    }
    return lead > thread->off_cpu_lead;
}

/* Whether it is still running on the same CPU, which saves reading `stat`. */
static bool is_on_same_cpu(const struct pv_threads *threads, struct pv_thread *thread)
{
    uint64_t migrations = thread->sched.migrations;
    struct pv_sched sched;
    return thread->running_polls % POLLS_PER_STAT != 0 &&
           pv_thread_read_sched(threads, thread, &sched) && is_on_cpu(threads, thread, &sched) &&
           sched.migrations == migrations;
}

static enum pv_activity find_activity(struct pv_threads *threads, struct pv_thread *thread)
{
    if (is_on_same_cpu(threads, thread))
        return PV_ACTIVITY_RUNNING;
    bool seemed_to_wait = thread->activity == PV_ACTIVITY_READY && !thread->is_displaced;
    enum pv_activity activity = read_activity(threads, thread);
    /* A thread may have been taken for waiting because its baseline is wrong. Reading `sched` once
     * it sleeps corrects that. */
    bool needs_balance =
        activity == PV_ACTIVITY_RUNNING || (activity == PV_ACTIVITY_ASLEEP && seemed_to_wait);
    struct pv_sched sched;
    if (needs_balance && pv_thread_read_sched(threads, thread, &sched) &&
        !is_on_cpu(threads, thread, &sched) && activity == PV_ACTIVITY_RUNNING)
        return PV_ACTIVITY_READY;
    return activity;
}

enum pv_activity pv_thread_poll(struct pv_threads *threads, struct pv_thread *thread)
{
    thread->has_run = true;
    if (thread->saved)
        return thread->activity;
    /* The counters are read before the state, so that a later run always changes them. A sleeper
     * that was woken but has yet to run still counts as asleep. */
    struct pv_run_counters before = thread->counters;
    bool was_still = pv_thread_read_counters(threads, thread, &thread->counters) &&
                     has_counters(thread) && is_off_cpu(thread->activity) &&
                     same_counters(&before, &thread->counters);
    /* Switch counts change only as a thread leaves its CPU, so they need the state beside them. */
    if (!was_still || !threads->has_schedstat)
        thread->activity = find_activity(threads, thread);
    thread->has_run = !was_still || !is_off_cpu(thread->activity);
    thread->running_polls = thread->activity == PV_ACTIVITY_RUNNING ? thread->running_polls + 1 : 0;
    return thread->activity;
}

bool pv_thread_exists(const struct pv_threads *threads, struct pv_thread *thread)
{
    struct pv_run_counters counters;
    return thread->saved || pv_thread_read_counters(threads, thread, &counters);
}

bool pv_thread_stayed_off_cpu(struct pv_threads *threads, struct pv_thread *thread)
{
    if (thread->saved)
        return true;
    /* A thread shows as asleep just before it leaves its CPU, and may be woken before it does. */
    if (thread->activity == PV_ACTIVITY_ASLEEP)
        thread->activity = read_activity(threads, thread);
    struct pv_run_counters counters;
    return is_off_cpu(thread->activity) && pv_thread_read_counters(threads, thread, &counters) &&
           same_counters(&counters, &thread->counters);
}

bool pv_thread_is_surely_off_cpu(const struct pv_thread *thread)
{
    return thread->saved || (has_counters(thread) &&
                             (thread->activity == PV_ACTIVITY_ASLEEP || thread->is_displaced));
}

bool pv_thread_saved_registers(const struct pv_thread *thread, struct pv_registers *registers)
{
    if (thread->saved)
        *registers = thread->saved->registers;
    return thread->saved != NULL;
}

bool pv_thread_read_syscall(const struct pv_threads *threads, const struct pv_thread *thread,
                            struct pv_syscall_state *call)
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
    *call = (struct pv_syscall_state){.number = is_outside ? -1 : (int64_t)number};
    for (size_t i = 0; !is_outside && i < PV_COUNT(call->arguments); i++)
        if (!pv_cursor_literal(&file.text, " 0x") ||
            !pv_cursor_number(&file.text, 16, &call->arguments[i]))
            return false;
    return pv_cursor_literal(&file.text, " 0x") && pv_cursor_number(&file.text, 16, &call->sp) &&
           pv_cursor_literal(&file.text, " 0x") && pv_cursor_number(&file.text, 16, &call->pc);
}

bool pv_thread_read_kernel_stack(const struct pv_threads *threads, const struct pv_thread *thread,
                                 struct pv_text *text)
{
    char path[PATH_SIZE];
    return pv_procfs_read(threads->process->task_dir, path_of(thread, "stack", path),
                          KERNEL_STACK_LIMIT, text);
}

void pv_thread_check_woken(struct pv_threads *threads, struct pv_thread *thread)
{
    struct pv_stat stat;
    struct pv_run_counters counters;
    if (pv_thread_read_stat(threads, thread, &stat) && stat.state == 'R' &&
        pv_thread_read_counters(threads, thread, &counters) &&
        same_counters(&counters, &thread->counters))
        thread->activity = PV_ACTIVITY_READY;
}

bool pv_thread_read_inner_tid(const struct pv_threads *threads, struct pv_thread *thread)
{
    PV_AUTO(pv_text) status = {0};
    uint64_t id;
    if (!read_status(threads, thread, &status) ||
        !pv_procfs_last_number(pv_procfs_cursor(&status), "NSpid:", &id))
        return false;
    thread->inner_tid.value = (int32_t)id;
    return true;
}

bool pv_thread_schedstat_works(void)
{
    PV_AUTO(pv_text) text = {0};
    struct pv_run_counters counters;
    return pv_procfs_read(AT_FDCWD, "/proc/self/schedstat", SMALL_FILE_SIZE, &text) &&
           parse_schedstat(pv_procfs_cursor(&text), &counters) && counters.arrivals != 0;
}

bool pv_thread_sched_works(void)
{
    PV_AUTO(pv_text) text = {0};
    struct pv_sched sched;
    return pv_procfs_read(AT_FDCWD, "/proc/self/sched", SMALL_FILE_SIZE, &text) &&
           pv_procfs_parse_sched(pv_procfs_cursor(&text), &sched);
}
