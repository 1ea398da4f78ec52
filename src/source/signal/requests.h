/* Sends signals to the threads of one process, and matches the stacks that they report to ticks.
 *
 * An answer comes after its tick, so each thread has a queue of unanswered ticks. Signals merge
 * while one is pending, but the thread has then not moved, and one answer is true of all those
 * ticks. A tick that gets no answer is counted as lost. */
#pragma once

#include "source/capture.h"

/* Set the first three, and leave the rest zero. */
struct pv_signal_requests {
    struct pv_target *target;
    struct pv_capture_sink sink;
    int signal;
    PV_ARRAY(struct pv_signalled_thread *) signalleds;
    struct pv_map by_tid;
};

/* For a thread that has just been polled. */
void pv_signal_requests_ask(struct pv_signal_requests *requests, struct pv_thread *thread,
                            int64_t time);

/* Delivers a capture without frames at once, for a thread that cannot be asked. */
void pv_signal_requests_pass_over(struct pv_signal_requests *requests, struct pv_thread *thread,
                                  int64_t time, enum pv_loss loss);

/* Delivers the stack for the oldest signal of that thread. One that nobody asked for is dropped. */
void pv_signal_requests_answer(struct pv_signal_requests *requests, const struct pv_thread *thread,
                               const struct pv_runtime_stack *stack, enum pv_loss loss);

/* A round is the answers that tell their thread, and then these three in order. This one finds out
 * which threads have yet to take their signal. */
void pv_signal_requests_review(struct pv_signal_requests *requests);

/* Only if there are answers that do not tell: the thread that took its signal and has not been
 * work. Of several, it is the one whose last answer did not tell either. NULL if in doubt. */
const struct pv_thread *pv_signal_requests_find_unheard(struct pv_signal_requests *requests);

/* Gives up on answers that will not come. */
void pv_signal_requests_settle(struct pv_signal_requests *requests, int64_t now);

bool pv_signal_requests_is_waiting(const struct pv_signal_requests *requests);

/* Forgets the threads that have gone. It must come before they are dropped from the list. */
void pv_signal_requests_sweep(struct pv_signal_requests *requests);

/* Counts all unanswered ticks as `loss`, and frees the queues. */
void pv_signal_requests_end(struct pv_signal_requests *requests, enum pv_loss loss);
