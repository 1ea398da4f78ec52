/* The doctor's checks. Each tries the thing itself, and adds what it found. */
#pragma once

#include <sys/types.h>

#include "doctor/findings.h"

/* The release, the eBPF engine, the names of kernel functions, and /proc/PID/map_files. */
void pv_check_kernel(struct pv_findings *findings);

/* Reading, pausing and attaching, on children that are started and ended here. */
void pv_check_tracing(struct pv_findings *findings);

/* The interpreter, container and libraries of a process, which is read but never paused. */
void pv_check_process(struct pv_findings *findings, pid_t pid);
