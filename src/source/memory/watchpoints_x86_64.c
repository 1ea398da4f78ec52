#include "source/memory/watchpoints.h"

/* A watchpoint traps after the write, and the thread then simply goes on. */
struct pv_error *pv_watchpoints_check_cpu(void)
{
    return NULL;
}
