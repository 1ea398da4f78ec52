/* Finds the code that YJIT has compiled, and unwinds its native frames.
 *
 * Such code keeps Ruby's own frames up to date, so it needs no names. It calls other compiled code
 * by jumps, and so has one small native frame for each time that the interpreter has entered it. */
#pragma once

#include "runtime/runtime.h"

struct pv_ruby_jit {
    struct pv_runtime *runtime;
    struct pv_process *process;
    unsigned searches;
    pv_address entrance; /* where it was last seen to return to */
};

/* Sets the runtime's hook. */
void pv_ruby_jit_init(struct pv_ruby_jit *jit, struct pv_runtime *runtime,
                      struct pv_process *process);

/* Has the runtime's `generated` cover an address to which a compiled frame returns. Accepts 0. */
void pv_ruby_jit_notice(struct pv_ruby_jit *jit, pv_address address);
