/* Switches on the BPF programs for --memory, and passes what they send to a process's account. */
#pragma once

#include "source/bpf/memory_records.h"
#include "source/bpf/receiver.h"
#include "source/memory/account.h"

/* Only `receiver` need be set. */
struct pv_memory_events {
    struct pv_bpf_receiver *receiver;
    PV_ARRAY(int) fault_fds; /* one for each CPU */
};

PV_MUST_CHECK struct pv_error *pv_memory_events_start(struct pv_memory_events *events);

/* The program that a watchpoint is to run. */
int pv_memory_events_watch_fd(const struct pv_memory_events *events);

void pv_memory_events_take(const struct pv_memory_events *events, struct pv_account *account,
                           struct pv_bpf_target *entry, const struct pv_bpf_memory *record);

void pv_memory_events_release(struct pv_memory_events *events);
