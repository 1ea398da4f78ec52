/* Checks the instructions of a CIE or an FDE before libdw runs them.
 *
 * libdw allocates room for every register up to the highest one named, and copies it all at each
 * DW_CFA_remember_state. A few hostile bytes could make it take gigabytes. */
#pragma once

#include "base/cursor.h"

/* Whether the register numbers and the depth of remembered states are within limits. Also false for
 * an instruction that is truncated, or that no assembler writes. */
bool pv_cfi_program_is_bounded(struct pv_cursor program);
