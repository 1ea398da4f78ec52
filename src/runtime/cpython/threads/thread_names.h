/* Reads the names that the `threading` module has for threads. */
#pragma once

#include "base/text.h"
#include "runtime/cpython/detect/interpreter.h"

/* All zeros knows nothing yet. */
struct pv_thread_names {
    pv_address interpreter;
    pv_address active; /* that interpreter's threading._active, or 0 if it was not found */
    int64_t next_search;
    bool may_search_early; /* once between two searches that were due */
};

/* Appends the name of the thread whose get_ident() is `pthread`, if it has one. `is_new` says that
 * this is the first time of asking for it. */
bool pv_thread_names_read(struct pv_thread_names *names, const struct pv_python *python,
                          pv_address interpreter, uint64_t pthread, bool is_new,
                          struct pv_text *name);
