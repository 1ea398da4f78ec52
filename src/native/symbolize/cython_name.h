/* Recovers the .pyx names from those of the C functions that Cython generates. */
#pragma once

#include "base/text.h"
#include "native/symbolize/symbolized.h"

/* Makes `name` into `function` or `Class.method` if it is of a .pyx function or its wrapper. */
enum pv_function_role pv_cython_rename(struct pv_text *name);
