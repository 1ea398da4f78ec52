/* Finds a thread's native frames in a copy of its stack, without any of its registers.
 *
 * It goes from the root inward. A word is taken for a return address if it follows a call, if
 * unwinding its frame leads to one that was taken before, and if that one's call can have entered
 * its function. Nothing marks where the stack ends, so the result is the thread's frames and then
 * those of the last call that its innermost function made, which may have returned. Below a call
 * through a pointer it can also mistake what is left of an earlier call for the present one. So
 * it serves for telling which libraries a thread is in, and not for showing.
 *
 * It needs every call to leave its return address on the stack, which on aarch64 one to a leaf
 * function does not. */
#pragma once

#include "native/code/callee.h"
#include "native/code/code.h"
#include "native/unwind/unwind.h"

#define PV_STACK_SCAN_IS_POSSIBLE (PV_CALL_PUSHES > 0)

/* A larger frame ends the scan. NumPy 2 has one of over 16 KB on its way to BLAS. */
#define PV_STACK_SCAN_FRAME_SIZE (64 << 10)

struct pv_scanned_frame;

/* All zeros is ready for use. */
struct pv_stack_scan {
    PV_ARRAY(struct pv_scanned_frame) tree;
    struct pv_callees callees;

    /* The result. Its first frame is at the start of the function that was called last, and has no
     * module or address if the call does not show which that is. */
    struct pv_unwound unwound;
    pv_address start, end; /* the part of the stack that it rests on, which may exceed the copy */
};

/* The copy must take in the thread's first frame, and may go on above it. False if it has none.
 * The modules are valid as those of pv_unwind() are. */
bool pv_stack_scan(struct pv_stack_scan *scan, struct pv_address_space *space,
                   const struct pv_stack_copy *stack);

void pv_stack_scan_release(struct pv_stack_scan *scan);
