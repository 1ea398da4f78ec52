/* Finds the address of a static variable without a symbol, by decoding an exported function that
 * starts by reading it. PyInterpreterState_Head() reveals `interp_head` in this way. */
#pragma once

#include "target/process.h"

/* The address that the function's first load of a global reads, or 0. It is a guess, so check what
 * is there. Each CPU has a file that implements this. */
pv_address pv_accessor_variable(struct pv_process *process, pv_address function);
