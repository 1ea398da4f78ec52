/* What HotSpot does differently on each CPU, and does not publish. Each CPU has a file for it. */
#pragma once

#include "target/address.h"

struct pv_java_cpu {
    /* In an interpreter's frame, in words below the frame pointer. */
    unsigned cache_slot, bcp_slot;
    unsigned bcp_register;       /* the interpreter's pointer to its bytecode */
    unsigned sender_sp_register; /* the caller's sp, as an interpreted method is entered */
};

struct pv_java_cpu pv_java_cpu_of(int release);

/* The address in a coloured pointer of the generational ZGC. */
pv_address pv_java_z_address(uint64_t pointer);
