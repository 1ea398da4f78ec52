/* Finds out whether the kernel has killed a process for want of memory.
 *
 * Without privileges, the kernel only counts such kills: for each cgroup, and for the host. So it
 * is certain if the process's cgroup had one as the process died of SIGKILL, and likely if one of
 * those two facts can no longer be read. */
#pragma once

#include "source/memory/report.h"

struct pv_oom_counter {
    char *path; /* NULL if there is none */
    uint64_t kills;
    int64_t rose_at;
};

/* All zeros can be released. */
struct pv_oom {
    struct pv_oom_counter cgroup, host;
    uint64_t limit; /* the lowest on its cgroup and those above it; or 0 */
    int64_t next_poll;
};

void pv_oom_open(struct pv_oom *oom, struct pv_process *process);

/* While the process lives. It does nothing if it was called a moment ago. */
void pv_oom_poll(struct pv_oom *oom, int64_t now);

/* As soon as the process is seen to have lost its memory. */
enum pv_oom_verdict pv_oom_judge(struct pv_oom *oom, const struct pv_process *process);

void pv_oom_release(struct pv_oom *oom);
