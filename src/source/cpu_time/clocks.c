#include "source/cpu_time/clocks.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "target/procfs.h"

#define STAT_TIME_UNIT (10 * PV_MILLISECOND)

enum {
    PATH_SIZE = 32,
    SCHEDSTAT_LIMIT = 128,
};

struct account {
    clockid_t clock;
    uint64_t scan;         /* the last that found it */
    int64_t paid;          /* CPU time that has been handed out as periods */
    int64_t shared;        /* its clock, when that was last done */
    struct pv_map threads; /* their times that have been shared, by tid */
};

/* Hands out a process's periods to its threads, by their shares of its time since the last. */
struct sharing {
    const struct pv_clocks *clocks;
    const struct account *account;
    pid_t pid;
    int task_dir;
    struct pv_map times;
    uint64_t left, time_left; /* in periods, and in nanoseconds */
    double periods_a_nanosecond, carry;
};

/* From 0 to 1, so that what is less than a period is neither always kept nor always lost. */
static double random_fraction(void)
{
    return (double)pv_hash_word((uint64_t)pv_clock_now()) / (double)UINT64_MAX;
}

/* In nanoseconds. Without schedstat, as under gVisor, it is only as fine as `stat` has it. */
static bool read_thread_time(int task_dir, pid_t tid, uint64_t *time)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "%d/schedstat", tid);
    PV_AUTO(pv_text) text = {0};
    pv_procfs_read(task_dir, path, SCHEDSTAT_LIMIT, &text);
    struct pv_cursor numbers = pv_procfs_cursor(&text);
    if (pv_cursor_number(&numbers, 10, time))
        return true;
    snprintf(path, sizeof(path), "%d/stat", tid);
    struct pv_stat stat;
    if (!pv_procfs_read_stat(task_dir, path, &stat))
        return false;
    *time = (stat.user_time + stat.kernel_time) * STAT_TIME_UNIT;
    return true;
}

static void share_with_thread(void *context, pid_t tid)
{
    struct sharing *sharing = context;
    uint64_t time;
    if (!read_thread_time(sharing->task_dir, tid, &time))
        return;
    const uint64_t *known = pv_map_find(&sharing->account->threads, (uint64_t)tid);
    uint64_t before = known && *known <= time ? *known : 0;
    /* A thread's time is read later than its process's, or moves in larger steps. What it is ahead
     * by counts next time, which would otherwise seem to have had a thread that ended. */
    uint64_t used = PV_MIN(time - before, sharing->time_left);
    sharing->time_left -= used;
    *pv_map_slot(&sharing->times, (uint64_t)tid) = before + used;
    sharing->carry += (double)used * sharing->periods_a_nanosecond;
    uint64_t count = PV_MIN((uint64_t)sharing->carry, sharing->left);
    sharing->carry -= (double)count;
    sharing->left -= count;
    if (count)
        sharing->clocks->take(sharing->clocks->context, sharing->pid, tid, count);
}

static int open_threads(pid_t pid)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void share(const struct pv_clocks *clocks, pid_t pid, struct account *account, int64_t used)
{
    uint64_t count = (uint64_t)((used - account->paid) / clocks->period);
    uint64_t time = (uint64_t)PV_MAX(used - account->shared, 1);
    PV_AUTO_FD int task_dir = open_threads(pid);
    struct sharing sharing = {
        .clocks = clocks,
        .account = account,
        .pid = pid,
        .task_dir = task_dir,
        .left = count,
        .time_left = time,
        .periods_a_nanosecond = (double)count / (double)time,
        .carry = random_fraction(),
    };
    pv_procfs_list(task_dir, share_with_thread, &sharing);
    if (sharing.left)
        clocks->take(clocks->context, pid, 0, sharing.left);
    pv_map_release(&account->threads);
    account->threads = sharing.times;
    account->paid += (int64_t)count * clocks->period;
    account->shared = used;
}

static void note_thread(void *context, pid_t tid)
{
    struct sharing *sharing = context;
    uint64_t time;
    if (read_thread_time(sharing->task_dir, tid, &time))
        *pv_map_slot(&sharing->times, (uint64_t)tid) = time;
}

/* The time that it has `used` so far is not to be shared out. */
static void start_account(const struct pv_clocks *clocks, pid_t pid, struct account *account,
                          int64_t used)
{
    PV_AUTO_FD int task_dir = used ? open_threads(pid) : -1;
    struct sharing earlier = {.task_dir = task_dir};
    if (used)
        pv_procfs_list(task_dir, note_thread, &earlier);
    pv_map_release(&account->threads);
    account->threads = earlier.times;
    account->paid = used - (int64_t)(random_fraction() * (double)clocks->period);
    account->shared = used;
}

static void visit(void *context, pid_t pid)
{
    struct pv_clocks *clocks = context;
    struct account *account = pv_map_pointer(&clocks->accounts, (uint64_t)pid);
    if (!account) {
        account = PV_NEW(struct account);
        pv_map_set_pointer(&clocks->accounts, (uint64_t)pid, account);
        if (clock_getcpuclockid(pid, &account->clock) != 0)
            return;
        start_account(clocks, pid, account, clocks->scans == 1 ? pv_clock_read(account->clock) : 0);
    }
    int64_t used = pv_clock_read(account->clock);
    account->scan = clocks->scans;
    /* The pid is another process's. */
    if (used < account->paid)
        start_account(clocks, pid, account, 0);
    if (used - account->paid >= clocks->period)
        share(clocks, pid, account, used);
}

static void drop_accounts(struct pv_clocks *clocks, uint64_t older_than)
{
    PV_AUTO_ARRAY PV_ARRAY(uint64_t) pids = {0};
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&clocks->accounts, &position));) {
        struct account *account = (struct account *)(uintptr_t)entry->value;
        if (account->scan >= older_than)
            continue;
        PV_PUSH(&pids, entry->key);
        pv_map_release(&account->threads);
        free(account);
    }
    PV_EACH (pid, &pids)
        pv_map_remove(&clocks->accounts, *pid);
}

void pv_clocks_scan(struct pv_clocks *clocks)
{
    clocks->scans++;
    PV_AUTO_FD int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pv_procfs_list(proc, visit, clocks))
        drop_accounts(clocks, clocks->scans);
}

void pv_clocks_release(struct pv_clocks *clocks)
{
    drop_accounts(clocks, UINT64_MAX);
    pv_map_release(&clocks->accounts);
}
