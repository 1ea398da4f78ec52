/* The names of the methods and stubs that samples have met, each under a small id. */
#pragma once

#include "base/intern.h"
#include "runtime/jit.h"

/* All zeros is empty. */
struct pv_java_names {
    struct pv_intern entries;
    PV_ARRAY(uint64_t) identities;
    struct pv_text scratch;
};

struct pv_java_place {
    uint32_t name;
    int32_t line;
};

/* Takes symbols as the VM has them. `source` may be empty. */
uint32_t pv_java_names_add_method(struct pv_java_names *names, struct pv_cursor class,
                                  struct pv_cursor method, struct pv_cursor source,
                                  int32_t first_line);
uint32_t pv_java_names_add_stub(struct pv_java_names *names, const char *name);

struct pv_code_place pv_java_names_place(const struct pv_java_names *names,
                                         struct pv_java_place place);

/* As pv_runtime_compiler.describe. */
bool pv_java_names_describe(const struct pv_java_names *names, const struct pv_code_place *place,
                            struct pv_jit_name *name);

void pv_java_names_release(struct pv_java_names *names);
