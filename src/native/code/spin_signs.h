/* What tells a waiting loop from a working one. Each CPU has a file that implements this. */
#pragma once

#include "native/code/code.h"

/* What OpenBLAS runs in place of sched_yield() on some CPUs. */
#define PV_IDLING_NOPS 8

enum pv_spin_sign {
    PV_SPIN_NO_SIGN,
    PV_SPIN_IDLES, /* it lets the CPU rest */
    PV_SPIN_CLOCK, /* it reads the clock */
    PV_SPIN_NOP,   /* the shortest one */
    /* No waiting loop has one, and so a search ends at once in the long kernels of numerical code.
     */
    PV_SPIN_VECTOR,
};

/* Of the instruction at the cursor. */
enum pv_spin_sign pv_spin_sign_of(struct pv_cursor bytes);

bool pv_spin_is_in_sched_yield(struct pv_machine_code *code, uint64_t address);
