/* Turns a symbol into the name that its programmer wrote. */
#pragma once

#include "base/text.h"

/* Replaces `out`. Versions and the suffixes of compilers go, and C++ and Rust are demangled,
 * without parameters or hashes. What cannot be demangled is kept, and a huge result is cut. */
void pv_demangle(const char *symbol, struct pv_text *out);
