/* Finds the GILs of a process, and tells a wait for one from a wait for any other lock.
 *
 * A GIL is known by the address of its structure. */
#pragma once

#include "runtime/cpython/threads/states.h"

/* Sets `python->gil` or `python->gil_pointer`, once the GIL's holder has been found. */
void pv_gil_find(struct pv_python *python, const struct pv_image *image);

/* The GIL that an interpreter's threads take; 0 if that cannot be read. */
pv_address pv_gil_of(const struct pv_python *python, pv_address interpreter);

/* The GIL that a thread wants if it waits on this futex, condition or semaphore; else 0. */
pv_address pv_gil_behind(const struct pv_states *states, pv_address awaited);
