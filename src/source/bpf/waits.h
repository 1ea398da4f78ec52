/* Turns what the scheduler's programs report (wait_records.h) into captures.
 *
 * A wait makes two samples with one stack: its sleep, and then its time without a CPU. Each weighs
 * the ticks that fell into it. */
#pragma once

#include "source/bpf/receiver.h"

void pv_bpf_waits_receive(struct pv_bpf_receiver *receiver, const struct pv_probe_head *head,
                          struct pv_cursor record);

/* The number of the first tick from `time` on, or of the first after the run if that has ended. */
uint64_t pv_bpf_waits_tick_at(const struct pv_bpf_receiver *receiver, int64_t time);

/* Gives the capture the time of the tick `first`, and a weight of those before `end` that no
 * earlier wait has stood for. */
void pv_bpf_waits_claim(const struct pv_bpf_receiver *receiver, struct pv_capture *capture,
                        uint64_t first, uint64_t end);

/* Puts the thread into its target's list of those that are not known to be in a wait. */
void pv_bpf_waits_note_awake(struct pv_bpf_target *entry, struct pv_thread *thread);
