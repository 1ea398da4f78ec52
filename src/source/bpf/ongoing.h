/* Finds the waits that go on, of which the kernel would tell only when they end.
 *
 * Each target has a list of the threads that are not known to be in a wait. Now and then they are
 * looked up in the kernel's map, and one that has been off its CPU for a while is read from
 * outside, once. After that it costs nothing until it wakes. */
#pragma once

#include "source/bpf/receiver.h"
#include "source/remote/reader.h"

struct pv_ongoing {
    struct pv_bpf_receiver *receiver;
    struct pv_thread_reader reader;
    bool is_live, wants_kernel, finds_owners; /* as in struct pv_source_options */
    int64_t due;                              /* the next search */
    bool is_due;                              /* in this step */
    int64_t cost;                             /* of this step's search so far */
    bool has_told_of_limit;
    struct pv_text kernel_text;
    PV_ARRAY(const char *) kernel_names;
};

void pv_ongoing_init(struct pv_ongoing *ongoing, struct pv_bpf_receiver *receiver,
                     const struct pv_source_options *options);

/* A step. A target is visited once the program has been told of it, and its records are in. */
void pv_ongoing_begin(struct pv_ongoing *ongoing, int64_t now);
void pv_ongoing_visit(struct pv_ongoing *ongoing, struct pv_bpf_target *entry, int64_t now);
void pv_ongoing_end(struct pv_ongoing *ongoing);

/* Once the receiver knows when the run has ended: delivers the waits that have outlasted it. */
void pv_ongoing_finish(struct pv_ongoing *ongoing);

void pv_ongoing_release(struct pv_ongoing *ongoing);
