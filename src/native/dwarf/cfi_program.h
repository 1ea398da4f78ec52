/* Checks the instructions of a CIE or an FDE before libdw runs them. It makes room for every
 * register up to the highest that they name, and copies that for each state that they remember.
 * A few bytes could so take gigabytes. */
#pragma once

#include "base/cursor.h"

/* Also false for an instruction that is cut short, or that no assembler writes. */
bool pv_cfi_program_is_bounded(struct pv_cursor program);
