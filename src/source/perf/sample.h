/* What pitviper asks of a perf sample, and how it is read: a thread's user registers, the top of
 * its user stack, and its frames in the kernel. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "native/unwind/unwind.h"

/* It points into the record that it was parsed from. */
struct pv_perf_sample {
    pid_t pid, tid;
    int64_t time; /* on the monotonic clock */
    bool is_in_kernel;
    const uint64_t *kernel; /* addresses, leaf first */
    size_t kernel_depth;
    struct pv_registers registers; /* none are set for a 32-bit program */
    struct pv_stack_copy stack;    /* empty for a kernel thread, or one that is exiting */
};

void pv_perf_sample_request(struct perf_event_attr *attributes, bool with_kernel_frames);
bool pv_perf_sample_parse(struct pv_cursor body, struct pv_perf_sample *sample);

/* The same for samples that have only the registers. */
void pv_perf_registers_request(struct perf_event_attr *attributes);
bool pv_perf_registers_parse(struct pv_cursor *body, struct pv_registers *registers);
