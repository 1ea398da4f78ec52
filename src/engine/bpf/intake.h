/* Turns the BPF program's records into captures. */
#pragma once

#include "engine/bpf/loads.h"
#include "engine/bpf/pieces.h"
#include "engine/bpf/slots.h"
#include "engine/bpf/watches.h"
#include "engine/engine.h"
#include "native/symbolize/kernel_symbols.h"

struct pv_held_sample {
    struct pv_bpf_early_sample sample;
    bool had_no_runtime; /* for certain, as none was found afterwards */
};

/* The members down to `watches` are the caller's to set. */
struct pv_intake {
    struct pv_capture_sink sink;
    struct pv_slots slots;
    bool marks_exits; /* no thread of the kernel's own is sampled */
    /* Samples are ignored from `gap_start` until `gap_end`. */
    int64_t gap_start, gap_end;
    struct pv_kernel_symbols kernel_symbols;
    struct pv_loads loads;
    struct pv_watches watches;

    bool has_new_child;
    PV_ARRAY(struct pv_held_sample) held; /* see engine/bpf/early.h */
    PV_ARRAY(struct pv_pieces) pieces;    /* by CPU */
    struct pv_runtime_stack stack;
    struct pv_unwound unwound;
};

/* The program's receiver. Its context is a pv_intake. */
pv_bpf_receiver pv_intake_receive;

/* For a receiver that finds the watch itself. `loss` is what a sample without the runtime's frames
 * is to be marked with. */
void pv_intake_take_sample(struct pv_intake *intake, struct pv_watch *watch,
                           struct pv_cursor record, enum pv_loss loss);

/* Delivers the samples that wait, whichever subjects they are of. */
void pv_intake_drain(struct pv_intake *intake);

/* Tells the sink of the samples that the program has dropped since the last call. */
void pv_intake_count_drops(struct pv_intake *intake);

void pv_intake_release(struct pv_intake *intake);
