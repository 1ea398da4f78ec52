/* Hardware watchpoints on all threads of one process, as perf events that run a BPF program at each
 * write. New threads inherit them, and new processes do not.
 *
 * They send no signal and change no code, and the kernel removes them with their descriptors,
 * however pitviper ends. */
#pragma once

#include "base/array.h"
#include "target/process.h"

enum {
    PV_WATCHPOINT_LIMIT = 3 /* of the four debug registers, one is left to a debugger */
};

/* All zeros is none. */
struct pv_watchpoints {
    size_t count;
    struct {
        PV_ARRAY(int) fds; /* one for each thread that there was at first */
    } events[PV_WATCHPOINT_LIMIT];
};

/* Opens as many as there are free registers for, all switched off. Fails if that is none. */
PV_MUST_CHECK struct pv_error *pv_watchpoints_open(struct pv_watchpoints *watchpoints,
                                                   struct pv_process *process, int program_fd);

/* Watches the 8 bytes at the address; or nothing, if that is 0. */
void pv_watchpoints_move(const struct pv_watchpoints *watchpoints, size_t index,
                         pv_address address);

void pv_watchpoints_release(struct pv_watchpoints *watchpoints);

/* Fails on a kind of CPU whose watchpoints cannot be used without harm. */
PV_MUST_CHECK struct pv_error *pv_watchpoints_check_cpu(void);
