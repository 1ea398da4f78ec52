/* Samples every CPU with plain perf events: registers, the top of the stack, and kernel frames. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "source/capture.h"
#include "source/perf/buffer.h"
#include "source/perf/sample.h"

/* It is valid only during the call that delivers it. */
struct pv_perf_sample {
    pid_t pid, tid;
    int64_t time;
    const uint64_t *kernel; /* leaf first */
    size_t kernel_depth;
    struct pv_perf_user_state user;
};

/* `take` and `context` are the caller's to set. */
struct pv_cpu_events {
    void (*take)(void *context, const struct pv_perf_sample *sample);
    void *context;
    PV_ARRAY(int) fds;
    PV_ARRAY(struct pv_perf_buffer) buffers; /* one for each CPU */
    uint64_t lost;
};

/* Starts them. Each sample makes `epoll` readable. Fails as pv_bpf_explain() says. */
PV_MUST_CHECK struct pv_error *pv_cpu_events_open(struct pv_cpu_events *samples, uint32_t rate,
                                                  int epoll);

/* Passes on the samples of processes that have a pid here. Returns how many found no room. */
uint64_t pv_cpu_events_read(struct pv_cpu_events *samples);

/* What has been sampled can still be read. */
void pv_cpu_events_stop(const struct pv_cpu_events *samples);

void pv_cpu_events_release(struct pv_cpu_events *samples);
