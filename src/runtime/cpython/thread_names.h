/* Reads the names that the `threading` module has for threads. */
#pragma once

#include "base/text.h"
#include "runtime/cpython/interpreter.h"

/* All zeros knows nothing yet. */
struct pv_thread_names {
    pv_address interpreter;
    pv_address active; /* that interpreter's threading._active, or 0 if it was not found */
    int64_t next_search;
};

/* Appends the name of the thread whose get_ident() is `pthread`, if it has one. */
bool pv_thread_names_read(struct pv_thread_names *names, const struct pv_python *python,
                          pv_address interpreter, uint64_t pthread, struct pv_text *name);
