/* Finds the PyThreadStates that an OS thread runs on: one for each interpreter that it is in.
 *
 * The binding is kept for as long as its state lasts, so a long-lived thread does not depend on
 * CPython's lists of states, however fast other threads change those. */
#pragma once

#include "runtime/cpython/threads/states.h"
#include "runtime/frames.h"

#define PV_BINDING_STATES 8

struct pv_binding {
    const struct pv_thread *thread;
    struct pv_python_state states[PV_BINDING_STATES]; /* the innermost first */
    size_t count;
    struct pv_prefetch_set prefetch;
};

/* Brings the binding up to date. `snapshot` is scratch space. */
enum pv_attach_state pv_binding_locate(struct pv_binding *binding, struct pv_states *states,
                                       struct pv_snapshot *snapshot);

bool pv_binding_has_frames(const struct pv_binding *binding);

/* Reads a bound state afresh, with `is_attached` set on every version. False if it is gone. */
bool pv_binding_read(const struct pv_python *python, struct pv_snapshot *snapshot,
                     const struct pv_python_state *bound, struct pv_python_state *now);

void pv_binding_release(struct pv_binding *binding);
