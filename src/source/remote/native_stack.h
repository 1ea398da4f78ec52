/* Takes a thread's native frames: from a perf sample, from a copy made while it is held, or as it
 * sleeps. */
#pragma once

#include "native/unwind/unwind.h"
#include "source/target.h"

/* All zeros is ready for use. */
struct pv_native_stack {
    struct pv_unwound unwound; /* the result */
    PV_ARRAY(uint8_t) bytes;
    struct pv_stack_copy copy;
    bool is_unwound;
    struct pv_map waits; /* how often a sleeper was found at each place */
};

/* While the thread is held, with its tracked `registers` just set: takes as little as it can.
 * `descriptor` is libc's block for the thread, or 0 if that is not known. */
void pv_native_stack_copy(struct pv_native_stack *stack, struct pv_target *target,
                          const struct pv_thread *thread, pv_address descriptor);

/* After that, and best once the thread runs again. False if libraries have changed meanwhile. */
bool pv_native_stack_finish(struct pv_native_stack *stack, struct pv_target *target,
                            const struct pv_thread *thread);

/* What the sample lacks of a deep stack is read from the thread as it is now, and sets its
 * `outgrew_copy`. False if libraries have changed meanwhile. */
bool pv_native_stack_of_sample(struct pv_native_stack *stack, struct pv_target *target,
                               const struct pv_thread *thread, const struct pv_perf_sample *sample);

enum pv_sleeper_reading {
    PV_SLEEPER_UNWOUND,
    PV_SLEEPER_WORTH_A_PAUSE, /* unwound in part; a pause would give the rest, and do no harm */
    PV_SLEEPER_NOT_BLOCKED,   /* it has woken, or the kernel does not say where it is */
    PV_SLEEPER_FAMILIAR,      /* not unwound, as it has often been at this place */
};

/* For a thread that is asleep, or in a core. The caller is to check that it stayed so. One that
 * `may_be_familiar` is unwound only as source/unwind_schedule.h has it. */
enum pv_sleeper_reading pv_native_stack_of_sleeper(struct pv_native_stack *stack,
                                                   struct pv_target *target,
                                                   const struct pv_thread *thread,
                                                   bool may_be_familiar);

void pv_native_stack_release(struct pv_native_stack *stack);
