/* The result of symbolizing one address. Its strings come from the target's files, so they are
 * untrusted and may not be UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum pv_symbolize_detail {
    PV_SYMBOLIZE_FUNCTION, /* one function, from the symbol tables; no DWARF is loaded */
    PV_SYMBOLIZE_SOURCE,   /* also files, lines and inlined functions */
};

enum pv_function_role {
    PV_FUNCTION_PLAIN,
    PV_FUNCTION_CYTHON, /* written in a .pyx file */
    /* Unpacks arguments for the Cython function of the same name. Hide it only if that function is
     * its callee on the stack: otherwise the function was inlined, and this frame stands for it. */
    PV_FUNCTION_CYTHON_WRAPPER,
    PV_FUNCTION_CYTHON_HELPER, /* Cython's own support code */
};

struct pv_native_function {
    const char *name; /* demangled and tidied; never NULL */
    const char *file; /* NULL if not known */
    uint32_t line;    /* 0 if not known */
    enum pv_function_role role;
};

/* The struct and all its strings are one allocation. */
struct pv_symbolized {
    const char *symbol; /* as the file spells it, or NULL if none covers the address */
    size_t count;       /* 0 if the address has no name */
    struct pv_native_function functions[]; /* innermost first: all but the last are inlined */
};
