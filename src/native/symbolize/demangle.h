/* Demangles C++ and Rust symbols with libiberty, within limits on time and output. */
#pragma once

#include "base/text.h"

/* Replaces `out`. Symbol versions, compiler suffixes such as .cold, parameter lists and Rust's
 * hashes are removed. A symbol that cannot be demangled is kept, and a huge result is cut. */
void pv_demangle(const char *symbol, struct pv_text *out);
