#include "runtime/jit/writer.h"

#include <stdio.h>

#include "base/clock.h"

enum {
    /* Seconds. File systems round their times, and the clock is adjusted. */
    CLOCK_SLACK = 3,
};

static bool read_start(const struct pv_process *process, int64_t *started)
{
    char path[32];
    snprintf(path, sizeof(path), "%d/stat", process->pid);
    struct pv_stat stat;
    if (!pv_procfs_read_stat(process->task_dir, path, &stat))
        return false;
    int64_t boot = (pv_clock_read(CLOCK_REALTIME) - pv_clock_read(CLOCK_BOOTTIME)) / PV_SECOND;
    *started = boot + (int64_t)(stat.start_time / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

bool pv_jit_writer_read(struct pv_process *process, struct pv_jit_writer *writer)
{
    PV_AUTO(pv_text) text = {0};
    if (process->core || !pv_process_read_entry(process, "status", PV_PROCFS_STATUS_LIMIT, &text))
        return false;
    struct pv_cursor status = pv_procfs_cursor(&text);
    return (pv_procfs_last_number(status, "NStgid:", &writer->pid) ||
            pv_procfs_last_number(status, "Tgid:", &writer->pid)) &&
           pv_procfs_last_number(status, "Uid:", &writer->user) &&
           read_start(process, &writer->started);
}

const char *pv_jit_writer_check_file(const struct pv_jit_writer *writer, const struct stat *file)
{
    if (file->st_uid != writer->user)
        return "belongs to another user";
    if (file->st_nlink > 1)
        return "has a second name, which another user may have made";
    /* Nobody removes these files, and pids come round again. */
    if (file->st_mtim.tv_sec < writer->started - CLOCK_SLACK)
        return "is older than the process";
    return NULL;
}
