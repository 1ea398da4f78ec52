/* Finds who uses the CPUs by reading the CPU clock of every process, which needs no privilege. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/map.h"

/* The members down to `context` are the caller's to set. */
struct pv_clocks {
    int64_t period;
    /* Is told of each period that a thread has used. `tid` is 0 for threads that have ended. */
    void (*take)(void *context, pid_t pid, pid_t tid, uint64_t count);
    void *context;

    struct pv_map accounts; /* by pid */
    uint64_t scans;
};

/* The first scan only notes where the clocks stand. */
void pv_clocks_scan(struct pv_clocks *clocks);

void pv_clocks_release(struct pv_clocks *clocks);
