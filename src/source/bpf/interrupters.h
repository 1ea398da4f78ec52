/* The perf events by which each CPU interrupts itself: see self_interrupt.bpf.h. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

/* Where that interrupt is seen. */
#ifdef __x86_64__
#define PV_SELF_INTERRUPT_TRACEPOINT "irq_work_entry"
#else
#define PV_SELF_INTERRUPT_TRACEPOINT "ipi_entry"
#endif

/* All zeros is none. */
struct pv_interrupters {
    PV_ARRAY(void *) buffers;
};

/* Puts an event for each CPU into the map. False, with errno, if the kernel refuses. */
bool pv_interrupters_open(struct pv_interrupters *interrupters, int map_fd);
void pv_interrupters_release(struct pv_interrupters *interrupters);
