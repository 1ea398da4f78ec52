/* Samples every CPU with plain perf events: registers, the top of the stack, and kernel frames. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "source/capture.h"
#include "source/perf/buffer.h"
#include "source/perf/sample.h"

/* `take` and `context` are the caller's to set. */
struct pv_cpu_events {
    void (*take)(void *context, const struct pv_perf_sample *sample);
    void *context;
    PV_ARRAY(int) fds;
    PV_ARRAY(struct pv_perf_buffer) buffers; /* one for each CPU */
    uint64_t lost;
};

/* They are stopped at first. Each sample makes `epoll` readable. Fails as pv_bpf_explain() says. */
PV_MUST_CHECK struct pv_error *pv_cpu_events_open(struct pv_cpu_events *samples, uint32_t rate,
                                                  int epoll);

void pv_cpu_events_start(const struct pv_cpu_events *samples);

/* Passes on the samples of processes that have a pid here. Returns how many found no room. */
uint64_t pv_cpu_events_read(struct pv_cpu_events *samples);

/* What has been sampled can still be read. */
void pv_cpu_events_stop(const struct pv_cpu_events *samples);

void pv_cpu_events_release(struct pv_cpu_events *samples);
