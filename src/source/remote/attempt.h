/* One attempt to read one thread, and the steps that the ways of doing so share. */
#pragma once

#include "source/remote/reader.h"

struct pv_attempt {
    struct pv_thread_reader *reader;
    struct pv_capture *capture;

    enum pv_attach_state attach_state;
    bool wants_native, wants_kernel; /* frames */
    bool may_defer;
    bool is_last; /* but for a few, so it should take what it can get */
    struct pv_preemption preemption;

    bool was_ready; /* before it was let run for a sample */
    bool is_deferred;
    bool is_resting;  /* it was read as such, which remains to be checked */
    bool is_held;     /* by preemption or a pause */
    bool may_improve; /* the result is good, but another attempt may give a better one */
};

/* Sets `attach_state`, and empties the reader's stack. */
void pv_attempt_locate(struct pv_attempt *attempt);

/* These fill the reader's stack, or say why not. The first is for a thread that is kept still, or
 * will be checked to have been. */
enum pv_loss pv_attempt_walk(const struct pv_attempt *attempt);

/* For a thread whose frames should not be changing, though nothing holds it. */
enum pv_loss pv_attempt_walk_twice(const struct pv_attempt *attempt);

/* For a thread that runs on. Marks the capture as approximate if it is running Python. */
enum pv_loss pv_attempt_walk_running(const struct pv_attempt *attempt);

bool pv_attempt_same_stack(const struct pv_runtime_stack *a, const struct pv_runtime_stack *b);

/* Whether the kernel keeps the thread's registers as it leaves a CPU, which this asks it to. */
bool pv_attempt_follows_switches(const struct pv_attempt *attempt);

/* For a runnable thread that is off its CPU: notes where it is, and copies its native stack if that
 * is wanted. Returns whether there is a copy to unwind. */
bool pv_attempt_copy_switched(const struct pv_attempt *attempt);

/* For a thread whose CPU has been taken: gives that back. False if the thread has run meanwhile. */
bool pv_attempt_end_preemption(struct pv_attempt *attempt);

/* Gives the capture its native frames from the copy, and returns `loss` or a worse one. */
enum pv_loss pv_attempt_unwind(const struct pv_attempt *attempt, enum pv_loss loss);

/* Starts to take the thread's CPU, unless that was done. False if it cannot be taken. */
bool pv_attempt_preempt(struct pv_attempt *attempt);

/* Whether it was then taken on time. */
bool pv_attempt_await_preemption(struct pv_attempt *attempt);

void pv_attempt_release(struct pv_attempt *attempt);
