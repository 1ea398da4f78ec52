/* Recovers a thread's native frames from a copy of its stack alone, when no registers are
 * available.
 *
 * It works from the root towards the leaf. A word counts as a return address if it follows a call
 * instruction, if unwinding its frame leads to a frame already found, and if that frame's call can
 * have entered its function.
 *
 * Without sp, nothing marks where the live stack ends. So the result may include frames of the last
 * call that the innermost function made, which has returned. Below an indirect call, it can also
 * mistake the remains of an earlier call for the present one. Use the result to tell which
 * libraries a thread is in, and never show it.
 *
 * Every call must leave its return address on the stack, so this does not work on aarch64. */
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
    pv_address start, end; /* the range of the stack that it depends on; may exceed the copy */
};

/* The copy must include the thread's outermost frame, and may extend above it. False if that frame
 * is not found. The modules are valid for as long as those of pv_unwind(). */
bool pv_stack_scan(struct pv_stack_scan *scan, struct pv_address_space *space,
                   const struct pv_stack_copy *stack);

void pv_stack_scan_release(struct pv_stack_scan *scan);
