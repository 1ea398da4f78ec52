/* What part a library plays in a process, and which others it is linked to. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

enum pv_library_role {
    PV_LIBRARY_ORDINARY,
    PV_LIBRARY_SYSTEM,  /* the C library, the loader and the vDSO */
    PV_LIBRARY_SUPPORT, /* any code may call it: libm, a language's library, an allocator */
    PV_LIBRARY_OPENMP,  /* it only hands out other libraries' work, and waits */
};

/* By the file's name. */
enum pv_library_role pv_library_role_of(const char *path);

enum pv_library_role pv_library_role(const struct pv_module *module);

/* Whether its being on two threads' stacks says anything about them. */
static inline bool pv_library_can_have_workers(const struct pv_module *module)
{
    enum pv_library_role role = pv_library_role(module);
    return role == PV_LIBRARY_ORDINARY || role == PV_LIBRARY_OPENMP;
}

/* The name by which others are linked to it, which the caller frees. It reads the file. */
char *pv_library_link_name(const struct pv_module *module);

/* Whether that is among the DT_NEEDED entries of `user`. It reads the file. */
bool pv_library_needs(const struct pv_module *user, const char *link_name);
