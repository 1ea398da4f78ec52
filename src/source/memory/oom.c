#include "source/memory/oom.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/cgroups.h"

enum {
    FILE_LIMIT = 64 << 10
};

#define POLL_GAP (250 * PV_MILLISECOND)
/* From the kill until the last thread has let go of the memory. */
#define LONGEST_DYING PV_SECOND
/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT (UINT64_C(1) << 60)

static bool read_number(const char *path, const char *after, uint64_t *number)
{
    PV_AUTO(pv_text) text = {0};
    if (!path || !pv_procfs_read(AT_FDCWD, path, FILE_LIMIT, &text))
        return false;
    struct pv_cursor file = pv_procfs_cursor(&text);
    return (!after || pv_cursor_past(&file, after)) && pv_cursor_number(&file, 10, number);
}

static bool read_kills(const char *path, uint64_t *kills)
{
    return read_number(path, "\noom_kill ", kills);
}

static void visit_cgroup(void *context, const char *directory)
{
    static const struct {
        const char *kills, *limit;
    } versions[] = {{"memory.events", "memory.max"},
                    {"memory.oom_control", "memory.limit_in_bytes"}};
    struct pv_oom *oom = context;
    for (size_t i = 0; i < PV_COUNT(versions); i++) {
        PV_AUTO_FREE char *kills = pv_sprintf("%s/%s", directory, versions[i].kills);
        PV_AUTO_FREE char *limit = pv_sprintf("%s/%s", directory, versions[i].limit);
        if (!oom->cgroup.path && read_kills(kills, &oom->cgroup.kills))
            oom->cgroup.path = PV_TAKE(kills);
        uint64_t bytes;
        if (read_number(limit, NULL, &bytes) && bytes < (oom->limit ?: NO_LIMIT))
            oom->limit = bytes;
    }
}

void pv_oom_open(struct pv_oom *oom, struct pv_process *process)
{
    PV_AUTO(pv_text) membership = {0};
    if (pv_process_read_entry(process, "cgroup", PV_CGROUPS_LIMIT, &membership))
        pv_cgroups_visit(pv_procfs_cursor(&membership), "memory", visit_cgroup, oom);
    if (read_kills("/proc/vmstat", &oom->host.kills))
        oom->host.path = pv_strdup("/proc/vmstat");
}

/* False if it cannot be read, as a container's cgroup is removed when it ends. */
static bool poll_counter(struct pv_oom_counter *counter, int64_t now)
{
    uint64_t kills;
    if (!read_kills(counter->path, &kills))
        return false;
    if (kills != counter->kills)
        counter->rose_at = now;
    counter->kills = kills;
    return true;
}

void pv_oom_poll(struct pv_oom *oom, int64_t now)
{
    if (now < oom->next_poll)
        return;
    oom->next_poll = now + POLL_GAP;
    poll_counter(&oom->cgroup, now);
    poll_counter(&oom->host, now);
}

/* As wait() gives it. It is the last field of the process's `stat`, until the parent has collected
 * it. A thread's own has it only a moment after it has begun to exit. */
static bool read_status(const struct pv_process *process, uint64_t *status)
{
    PV_AUTO(pv_text) text = {0};
    if (!pv_procfs_read(process->task_dir, "../stat", FILE_LIMIT, &text))
        return false;
    struct pv_cursor file = pv_procfs_cursor(&text), last;
    return pv_cursor_after_last(&file, ' ', &last) && pv_cursor_number(&last, 10, status);
}

enum pv_oom_verdict pv_oom_judge(struct pv_oom *oom, const struct pv_process *process)
{
    uint64_t status = 0;
    /* The kernel gives 0 to a user who may no longer trace it. */
    bool has_status = read_status(process, &status) && (status || geteuid() == 0);
    int64_t now = pv_clock_now();
    bool has_cgroup = poll_counter(&oom->cgroup, now);
    poll_counter(&oom->host, now);
    int64_t rose_at = has_cgroup ? oom->cgroup.rose_at : oom->host.rose_at;
    if (!rose_at || now - rose_at > LONGEST_DYING ||
        (has_status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)))
        return PV_OOM_NOT_KILLED;
    return has_cgroup && has_status ? PV_OOM_KILLED : PV_OOM_LIKELY_KILLED;
}

void pv_oom_release(struct pv_oom *oom)
{
    free(PV_TAKE(oom->cgroup.path));
    free(PV_TAKE(oom->host.path));
}
