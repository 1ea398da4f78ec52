/* The timers that run the BPF program on each CPU.
 *
 * A timer has a fixed period, so one alone would fall into step with a program that has a rhythm.
 * Each CPU has two, with the period stretched by the golden ratio and by its square. Their rates
 * add up to the one asked for, each period holds one firing (Beatty's theorem), and the firings
 * spread evenly over the phases of any rhythm that has a round number for its length. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"
#include "source/bpf/records.h"

/* All zeros is none. */
struct pv_bpf_timers {
    PV_ARRAY(int) fds;
};

void pv_bpf_timers_choose_periods(uint32_t rate, __u64 periods[PV_BPF_TIMERS_A_CPU]);

/* They are stopped at first. Fails as pv_bpf_explain() says. */
PV_MUST_CHECK struct pv_error *pv_bpf_timers_open(struct pv_bpf_timers *timers,
                                                  const __u64 periods[PV_BPF_TIMERS_A_CPU],
                                                  int program_fd);

void pv_bpf_timers_start(const struct pv_bpf_timers *timers);

/* Once this returns, the program runs no more. */
void pv_bpf_timers_release(struct pv_bpf_timers *timers);
