#include "native/library.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "native/elf/symbols.h"
#include "native/module_internal.h"

/* A name goes on with '.' or, where a wheel has added a hash, with '-'. */
// clang-format off
static const struct {
    const char *name;
    enum pv_library_role role;
} known[] = {
    {"libc", PV_LIBRARY_SYSTEM},         {"libpthread", PV_LIBRARY_SYSTEM},
    {"ld", PV_LIBRARY_SYSTEM},           {"[vdso]", PV_LIBRARY_SYSTEM},
    {"libm", PV_LIBRARY_SUPPORT},        {"libmvec", PV_LIBRARY_SUPPORT},
    {"libstdc++", PV_LIBRARY_SUPPORT},   {"libc++", PV_LIBRARY_SUPPORT},
    {"libgcc_s", PV_LIBRARY_SUPPORT},    {"libgfortran", PV_LIBRARY_SUPPORT},
    {"libstd", PV_LIBRARY_SUPPORT},      {"libffi", PV_LIBRARY_SUPPORT},
    {"libjemalloc", PV_LIBRARY_SUPPORT}, {"libtcmalloc", PV_LIBRARY_SUPPORT},
    {"libmimalloc", PV_LIBRARY_SUPPORT}, {"libasan", PV_LIBRARY_SUPPORT},
    {"libgomp", PV_LIBRARY_OPENMP},      {"libomp", PV_LIBRARY_OPENMP},
    {"libiomp5", PV_LIBRARY_OPENMP},
};
// clang-format on

enum pv_library_role pv_library_role_of(const char *path)
{
    const char *name = pv_base_name(path);
    size_t length = strcspn(name, ".-");
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (strlen(known[i].name) == length && memcmp(name, known[i].name, length) == 0)
            return known[i].role;
    return PV_LIBRARY_ORDINARY;
}

enum pv_library_role pv_library_role(const struct pv_module *module)
{
    return module->role;
}

char *pv_library_link_name(const struct pv_module *module)
{
    return pv_symbol_table_dynamic_string(module->elf, DT_SONAME, 0)
               ?: pv_strdup(pv_base_name(module->path));
}

bool pv_library_needs(const struct pv_module *user, const char *link_name)
{
    for (size_t i = 0;; i++) {
        PV_AUTO_FREE char *needed = pv_symbol_table_dynamic_string(user->elf, DT_NEEDED, i);
        if (!needed || strcmp(pv_base_name(needed), link_name) == 0)
            return needed != NULL;
    }
}
