#include "source/memory/watchpoints.h"

/* A watchpoint traps before the write, and the kernel then has to step over it. Older kernels do
 * not for an event with a BPF program, and an exclusive store fails when it is stepped. Either way
 * the thread would never get past it. */
struct pv_error *pv_watchpoints_check_cpu(void)
{
    return pv_error_new(PV_UNSUPPORTED, "watchpoints are not used on aarch64");
}
