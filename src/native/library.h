/* Classifies shared libraries by name, and reads their DT_SONAME and DT_NEEDED entries. Attribution
 * uses this to match a native worker thread to the thread that gave it work. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

enum pv_library_role {
    PV_LIBRARY_ORDINARY,
    PV_LIBRARY_SYSTEM,  /* the C library, the loader and the vDSO */
    PV_LIBRARY_SUPPORT, /* libm, libstdc++, an allocator: any code may call it */
    PV_LIBRARY_OPENMP,  /* it only runs other libraries' work, and waits */
};

/* By the file's name. */
enum pv_library_role pv_library_role_of(const char *path);

enum pv_library_role pv_library_role(const struct pv_module *module);

/* Whether finding this library on two threads' stacks suggests that one works for the other. */
static inline bool pv_library_can_have_workers(const struct pv_module *module)
{
    enum pv_library_role role = pv_library_role(module);
    return role == PV_LIBRARY_ORDINARY || role == PV_LIBRARY_OPENMP;
}

/* Its DT_SONAME or else its base name, which the caller frees. It reads the file. */
char *pv_library_link_name(const struct pv_module *module);

/* Whether that is among the DT_NEEDED entries of `user`. It reads the file. */
bool pv_library_needs(const struct pv_module *user, const char *link_name);
