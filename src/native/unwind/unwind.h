/* The native unwinder: turns a thread's registers and a copy of its stack into frames.
 *
 * Each frame is unwound by its CFI or Go's table. Where those are missing or wrong, its machine
 * code is analysed, and in anonymous memory its frame pointer is tried too. A caller is accepted
 * only if its address is in executable code and follows a call. A runtime can unwind its own
 * generated code (hook.h). Rules are cached, so once each address has been seen,
 * unwinding reads no file. */
#pragma once

#include "base/array.h"
#include "native/address_space.h"
#include "target/registers.h"

/* Start the copy this far below sp if possible: a leaf may keep saved registers there. */
#define PV_STACK_RED_ZONE 128

struct pv_stack_copy {
    pv_address start;
    const void *bytes;
    size_t size; /* may be 0 */

    /* Optional. Gives one whole page that the copy lacks: from the live memory of a sleeping
     * thread, or from a second copy where a signal handler runs on a stack of its own. */
    bool (*read_page)(void *context, pv_address page, void *out);
    void *context;

    pid_t tid; /* as the process itself knows it; 0 if that is not known */
    /* No later than the copy was made, on the monotonic clock; 0 if the thread is still there. */
    int64_t time;
};

/* A place in one of the program's functions, as a hook has found it. Only its runtime can name it.
 */
struct pv_code_place {
    pv_address code;
    /* Tells this code from any other that was, or will be, in any process. 0 if the hook could not
     * confirm which it is. */
    uint64_t identity;
    int32_t position; /* within the code */
    bool is_gap;      /* it stands for frames that the runtime keeps off the stack */
};

typedef PV_ARRAY(struct pv_code_place) pv_code_places;

struct pv_native_frame {
    /* NULL for code outside any file. Unless it is held, it is valid only until the next unwind or
     * lookup in any address space. */
    struct pv_module *module;

    /* Relative to the module (less its load bias), or absolute if there is none. For a caller it is
     * the return address less one, which lies within the call. */
    uint64_t address;
    pv_address pc;     /* the same, but always absolute */
    uint64_t function; /* where the FDE that covers `address` starts, or 0 */

    /* The frame's data lies in [sp, cfa). The last frame's `cfa` is 0, as it is not known. */
    pv_address sp, cfa;
    bool is_signal_return; /* the trampoline between a handler and the code that it interrupted */
    bool calls_pointer;    /* set only by stack scanning: its call is indirect */
    bool is_generated;     /* in no module, or generated code by the runtime's hints */

    /* Of a frame that a hook has unwound, which is listed once for each of its places. All but the
     * last of those hold no data. */
    const struct pv_unwind_hook *hook;
    struct pv_code_place place;
};

enum pv_unwind_end {
    PV_UNWIND_ROOT,           /* the last frame is the thread's first */
    PV_UNWIND_STACK_ENDED,    /* the next frame lies outside the copy, or is past the limit */
    PV_UNWIND_NEEDS_REGISTER, /* with all registers it would go further */
    PV_UNWIND_FAILED,
};

/* Four native frames for each of 16,384 Python frames. */
#define PV_UNWIND_FRAME_LIMIT 65536

/* All zeros is empty. Reuse one, for its memory. */
struct pv_unwound {
    PV_ARRAY(struct pv_native_frame) frames; /* leaf first */
    pv_code_places places;                   /* scratch space */
    enum pv_unwind_end end;
    bool has_unconfirmed; /* a hook could not tell which code a frame was in */
    bool is_scanned;  /* by native/unwind/stack_scan.h, so the innermost frames may have returned */
    bool was_written; /* a scanned stack was seen to change, so its thread was at work */
};

/* Replaces `out`. Call it soon after the capture: the libraries are those that are mapped now, or
 * were last seen if the process has ended. There are no frames if sp or pc is unknown, or if
 * libraries are replaced faster than they can be checked. */
void pv_unwind(struct pv_address_space *space, const struct pv_registers *registers,
               const struct pv_stack_copy *stack, struct pv_unwound *out);

void pv_unwound_release(struct pv_unwound *unwound);
