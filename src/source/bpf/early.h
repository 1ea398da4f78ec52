/* A program's first milliseconds: looks for its runtime soon and often, and accounts for the
 * samples that come before that is found.
 *
 * The receiver holds those until it is known whether the program is to be profiled at all. Each is
 * then delivered without frames, counted as lost, or dropped as one of a program that is not
 * Python. */
#pragma once

#include "source/bpf/receiver.h"

/* Before a target is prepared: has it searched at once, if that is due. */
void pv_early_hasten_search(const struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                            int64_t now);

/* After that, and before its entry is renewed. Returns how soon it is to be looked at again, or
 * INT64_MAX. */
int64_t pv_early_settle(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry, int64_t now);

/* Counts the samples from before `time` that no target has taken. */
void pv_early_expire(struct pv_bpf_receiver *receiver, int64_t time);
