/* How a runtime unwinds the frames of the code that it generates, and tells what they are in.
 *
 * The unwinder gives it each frame whose pc it owns, and goes on by itself from any other. Code
 * that keeps frame pointers needs no help to be unwound, so its hook only finds places. */
#pragma once

#include "native/unwind/rule.h"

struct pv_hook_step {
    const struct pv_registers *registers; /* the frame's; sp and pc are known */
    bool is_caller;                       /* its pc is a return address */
    struct pv_stack_reader *stack;

    /* The results, which start out empty. */
    struct pv_registers caller;
    /* The functions that the frame is in, innermost first, as several may be inlined. A frame that
     * is only the runtime's plumbing has none. They count even if the step fails. */
    pv_code_places *places;
    bool is_guess; /* the caller, and all beyond it, is then kept only if the root is reached */
};

/* A frame of generated code that the unwinder has stepped out of by itself. */
struct pv_hook_frame {
    const struct pv_registers *registers;
    bool is_caller;
    bool is_in_file; /* it was generated when the runtime was built */
    pv_address cfa;  /* 0 if the step failed */
    struct pv_stack_reader *stack;

    /* The results, which start out empty. */
    pv_code_places *places; /* as above; with none, it stays a native frame */
    bool may_be_frameless;  /* its return address may be all that it has on the stack */
};

/* It has `begin`, and either `owns` and `step`, or `find_places`. */
struct pv_unwind_hook {
    /* Comes before each walk of a stack, and so before the others. */
    void (*begin)(void *context, const struct pv_stack_copy *stack);

    /* For a caller, `pc` is the return address less one. */
    bool (*owns)(void *context, pv_address pc);

    /* The unwinder checks that the caller lies further up the stack, and is at a plausible pc. */
    enum pv_step_result (*step)(void *context, struct pv_hook_step *step);

    void (*find_places)(void *context, struct pv_hook_frame *frame);

    /* Comes after each walk, and may be NULL. It lets a hook check all that it has relied on with
     * one read. If it returns false, the stack is walked again. */
    bool (*confirm)(void *context);

    void *context;
};
