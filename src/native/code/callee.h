/* Tells from machine code which function a call instruction enters. Stack scanning
 * (native/unwind/stack_scan.h) uses that to tell live return addresses from stale ones. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "native/address_space.h"

/* A cache of results, which any number of address spaces can share. All zeros is empty. */
struct pv_callees {
    struct pv_map answers, visited;
    PV_ARRAY(pv_address) pending;
};

/* The function that the call before `return_address` enters, past any PLT stub. 0 for an indirect
 * call. Both functions look up regions, so follow them with pv_address_space_revalidate(). */
pv_address pv_callee_of(struct pv_callees *callees, struct pv_address_space *space,
                        pv_address return_address);

/* Whether `address` is in `function`, or in a function that it tail-calls. Also true if that cannot
 * be ruled out. */
bool pv_callee_may_reach(struct pv_callees *callees, struct pv_address_space *space,
                         pv_address function, pv_address address);

void pv_callees_release(struct pv_callees *callees);
