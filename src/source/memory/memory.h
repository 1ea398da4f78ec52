/* The source for --memory. It reads each target's resident size at each tick, and at the end
 * reports who holds the growth (account.h).
 *
 * Only with eBPF can it name lines. It then takes steps of its own, as a watchpoint has to be set
 * before the growth has passed it. */
#pragma once

#include "source/source.h"

struct pv_bpf_receiver;

/* `receiver` is that of the eBPF source, which must come before it in each step; or NULL. */
struct pv_source *pv_memory_source_new(const struct pv_source_options *options,
                                       struct pv_bpf_receiver *receiver);
