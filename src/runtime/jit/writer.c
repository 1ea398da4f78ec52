#include "runtime/jit/writer.h"

#include <stdio.h>

#include "base/clock.h"

enum {
    /* In a `stat` file, from the blank after the name to the start time. */
    FIELDS_BEFORE_START = 20,
    /* Seconds. File systems round their times, and the clock is adjusted. */
    CLOCK_SLACK = 3,
};

/* The last id of a line is that of the innermost namespace, or that for the file system. */
static bool last_id(const struct pv_text *status, const char *key, uint64_t *id)
{
    struct pv_cursor ids;
    bool is_found = false;
    if (pv_procfs_field(pv_procfs_cursor(status), key, &ids))
        while (pv_cursor_number(&ids, 10, id))
            is_found = true;
    return is_found;
}

static bool read_start(const struct pv_process *process, struct pv_text *text, int64_t *started)
{
    char path[32];
    snprintf(path, sizeof(path), "%d/stat", process->pid);
    if (!pv_procfs_read(process->task_dir, path, PV_PROCFS_STATUS_LIMIT, text))
        return false;
    struct pv_cursor line = pv_procfs_cursor(text), fields, field;
    if (!pv_cursor_after_last(&line, ')', &fields))
        return false;
    for (int i = 0; i < FIELDS_BEFORE_START; i++)
        pv_cursor_until(&fields, ' ', &field);
    uint64_t ticks;
    if (!pv_cursor_number(&fields, 10, &ticks))
        return false;
    int64_t boot = (pv_clock_read(CLOCK_REALTIME) - pv_clock_read(CLOCK_BOOTTIME)) / PV_SECOND;
    *started = boot + (int64_t)(ticks / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

bool pv_jit_writer_read(struct pv_process *process, struct pv_jit_writer *writer)
{
    PV_AUTO(pv_text) text = {0};
    if (process->core || !pv_process_read_entry(process, "status", PV_PROCFS_STATUS_LIMIT, &text))
        return false;
    return (last_id(&text, "NStgid:", &writer->pid) || last_id(&text, "Tgid:", &writer->pid)) &&
           last_id(&text, "Uid:", &writer->user) && read_start(process, &text, &writer->started);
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
