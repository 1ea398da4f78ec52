/* Demangles Cython's C function names: __pyx_pw_3pkg_3mod_3Box_1spin becomes Box.spin. */
#pragma once

#include "base/text.h"
#include "native/symbolize/symbolized.h"

/* Rewrites `name` as `function` or `Class.method` if it is a .pyx function or its wrapper, and
 * returns which. */
enum pv_function_role pv_cython_rename(struct pv_text *name);
