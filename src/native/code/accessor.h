/* Finds a static variable through the exported function that starts by reading it. */
#pragma once

#include "target/process.h"

/* The address that the function's first load reads, or 0. The caller is to check what is there.
 * Each CPU has a file that implements this. */
pv_address pv_accessor_variable(struct pv_process *process, pv_address function);
