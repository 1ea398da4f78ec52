/* Captures the threads that the timers cannot see, as they are not on a CPU, by polling. That is
 * for `gil` mode, and for a kernel whose scheduler cannot be watched. None is ever paused.
 *
 * A sleeper is read at each tick. Nothing shows for certain that an active thread is waiting for a
 * CPU, but then the timers fall behind the ticks that found it active, and it is read as it lies to
 * make up the difference. So no moment counts twice. */
#pragma once

#include "source/bpf/tick_grid.h"
#include "source/remote/reader.h"
#include "source/source.h"

struct pv_off_cpu {
    struct pv_thread_reader reader;
    struct pv_capture_sink sink;
    const struct pv_tick_grid *grid;
};

void pv_off_cpu_init(struct pv_off_cpu *off_cpu, const struct pv_source_options *options,
                     const struct pv_tick_grid *grid);

/* Polls all of a prepared target's threads, and reviews it. */
void pv_off_cpu_tick(struct pv_off_cpu *off_cpu, struct pv_target *target, int64_t time);

void pv_off_cpu_release(struct pv_off_cpu *off_cpu);
