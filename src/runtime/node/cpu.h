/* What V8 keeps in which register. Each CPU has a file that defines this. */
#pragma once

#include <stdbool.h>

struct pv_node_cpu {
    bool is_known;            /* if not, its frames are left unnamed */
    unsigned function;        /* the closure that is being called, until its frame is set up */
    unsigned bytecode;        /* in a bytecode handler */
    unsigned bytecode_offset; /* the same; the frame has it only during a call */
    unsigned exit_size;       /* of the code for each deoptimisation exit */
};

extern const struct pv_node_cpu pv_node_cpu;
