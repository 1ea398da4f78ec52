/* Turns the BPF program's records into captures. */
#pragma once

#include "source/bpf/process_map.h"
#include "source/bpf/sample_parts.h"
#include "source/bpf/tick_grid.h"
#include "source/perf/mmap_events.h"
#include "source/source.h"

struct pv_held_sample {
    struct pv_bpf_early_sample sample;
    bool had_no_runtime; /* for certain, as none was found afterwards */
};

struct pv_bpf_listener {
    void (*take)(void *context, struct pv_bpf_target *entry, struct pv_cursor record);
    void *context;
};

/* The members down to `process_map` are the caller's to set. */
struct pv_bpf_receiver {
    struct pv_capture_sink sink;
    struct pv_tick_grid grid;
    struct pv_discovery discovery;
    struct pv_bpf_listener memory; /* for the records of --memory */
    /* Samples are ignored from `gap_start` until `gap_end`. */
    int64_t gap_start, gap_end;

    struct pv_mmap_events mmaps;
    struct pv_process_map process_map;

    bool has_new_child, has_unwatched_threads;
    PV_ARRAY(struct pv_held_sample) held;   /* see source/bpf/early.h */
    PV_ARRAY(struct pv_sample_parts) parts; /* by CPU */
    struct pv_runtime_stack stack;
    struct pv_thread_labels labels;
    struct pv_unwound unwound;
    struct pv_syscall_state syscall;
};

/* Takes each record. Its context is a pv_bpf_receiver. */
pv_bpf_callback pv_bpf_receive;

struct pv_sample_parts *pv_bpf_receiver_parts(struct pv_bpf_receiver *receiver, uint32_t cpu);

/* Gives a capture the stacks and the system call of a closing record, from the parts that came
 * before it. They last until the next call. */
void pv_bpf_receiver_add_stacks(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                                const struct pv_bpf_sample *sample, struct pv_capture *capture);

/* `loss` is what a sample without an interpreter's frames is to be marked with. */
void pv_bpf_receiver_take_sample(struct pv_bpf_receiver *receiver, struct pv_bpf_target *entry,
                                 const struct pv_bpf_sample *sample, enum pv_loss loss);

/* Delivers the samples that wait, whichever targets they are of. */
void pv_bpf_receiver_drain(struct pv_bpf_receiver *receiver);

/* Tells the sink of the samples that the program has dropped since the last call. */
void pv_bpf_receiver_count_drops(struct pv_bpf_receiver *receiver);

void pv_bpf_receiver_release(struct pv_bpf_receiver *receiver);
