/* The eBPF source: reads stacks in a timer interrupt, so they are exact and nothing is stopped.
 *
 * sampler.bpf.c runs in the kernel, and receiver.h turns its records into captures. Each visit
 * tells the program what it must know of a target. In the host's scope the program samples a
 * process that it was not told of too, without an interpreter's frames, and wakes pitviper. So a
 * process is looked at only once it has used a CPU. */
#pragma once

#include "source/source.h"

/* Each error has a remedy, and the two fit on one line. */
PV_MUST_CHECK struct pv_error *pv_bpf_source_open(const struct pv_source_options *options,
                                                  struct pv_source **source);

/* For another source that has BPF programs of its own among this one's. */
struct pv_bpf_receiver *pv_bpf_source_receiver(struct pv_source *source);
