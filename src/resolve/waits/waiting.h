/* The resolver's part in waits: what a sample needs on its way through queue.h, and the captures
 * that tell of a wait without making a sample. */
#pragma once

#include "resolve/resolver.h"

/* Gives a sample its category and the bits of its state that follow from that. */
void pv_waiting_classify(const struct pv_capture *capture,
                         const struct pv_classification *classification, struct pv_sample *sample);

/* For each capture of a thread, whether or not it makes a sample. */
void pv_waiting_note(struct pv_resolver *resolver, const struct pv_capture *capture,
                     const struct pv_classification *classification);

/* The capture's sample, ready for the queue. It opens or closes the thread's ongoing wait. */
struct pv_queued_sample pv_waiting_prepare(struct pv_resolver *resolver,
                                           const struct pv_capture *capture,
                                           struct pv_thread_state *thread,
                                           const struct pv_resolved *resolved,
                                           struct pv_sample sample);

/* Closes the thread's ongoing wait, if it has one that no sample has closed. */
void pv_waiting_close(struct pv_resolver *resolver, struct pv_thread_state *thread);

/* Takes a PV_CAPTURE_WAKER. */
void pv_waiting_take_waker(struct pv_resolver *resolver, const struct pv_capture *capture);
