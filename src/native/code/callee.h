/* Tells from a process's machine code which functions a call can have entered. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "native/address_space.h"

/* Remembers answers, for any number of spaces. All zeros is empty. */
struct pv_callees {
    struct pv_map answers, visited;
    PV_ARRAY(pv_address) pending;
};

/* The function that the call before `return_address` enters, past any PLT stub. 0 if the call goes
 * through a register or a variable. Like the next, it is part of a walk
 * (native/address_space_internal.h). */
pv_address pv_callee_of(struct pv_callees *callees, struct pv_address_space *space,
                        pv_address return_address);

/* Whether `function` can get to `address` without a call: it lies there, or in a function that it
 * jumps to. Also true if that cannot be ruled out. */
bool pv_callee_may_reach(struct pv_callees *callees, struct pv_address_space *space,
                         pv_address function, pv_address address);

void pv_callees_release(struct pv_callees *callees);
