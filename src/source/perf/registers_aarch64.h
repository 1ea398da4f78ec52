/* The registers that a perf sample is asked for, in the order in which it gives them. */
#pragma once

#include "target/registers.h"

/* perf numbers them as DWARF does. */
#define PV_SAME(n)                                                                                 \
    {                                                                                              \
        n, n                                                                                       \
    }
#define PV_SAME_4(n) PV_SAME(n), PV_SAME((n) + 1), PV_SAME((n) + 2), PV_SAME((n) + 3)

static const struct pv_perf_register {
    unsigned bit, number;
} pv_perf_registers[PV_REGISTER_COUNT] = {
    PV_SAME_4(0),  PV_SAME_4(4),  PV_SAME_4(8),  PV_SAME_4(12),           PV_SAME_4(16),
    PV_SAME_4(20), PV_SAME_4(24), PV_SAME_4(28), PV_SAME(PV_REGISTER_PC),
};
