/* A perf event that keeps a thread's registers each time it leaves a CPU. So they are at hand for
 * as long as it stays off. It needs permission to sample the kernel: CAP_PERFMON, or a
 * kernel.perf_event_paranoid of 1 or less. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "target/registers.h"

struct pv_switch_event;

/* NULL if it is refused. It keeps no descriptor open. */
struct pv_switch_event *pv_switch_event_open(pid_t tid);

/* Accepts NULL. */
void pv_switch_event_free(struct pv_switch_event *event);

/* For a thread that is on no CPU. False if it has not left one since the event was opened. */
bool pv_switch_event_read(const struct pv_switch_event *event, struct pv_registers *registers);
