/* The part of a perf sample that has a thread's user registers and the top of its stack. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "native/unwind/unwind.h"

struct pv_perf_user_state {
    struct pv_registers registers; /* none are set for a 32-bit program */
    struct pv_stack_copy stack;    /* empty for a kernel thread, or one that is exiting */
};

/* Adds that part to an event's samples, in which it comes last. */
void pv_perf_user_state_request(struct perf_event_attr *attributes, bool with_stack);

/* `rest` is the end of a sample. The stack's bytes stay there. */
bool pv_perf_user_state_parse(struct pv_cursor rest, struct pv_perf_user_state *state);
