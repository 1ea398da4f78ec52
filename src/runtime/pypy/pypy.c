#include "runtime/pypy/pypy.h"

static bool examine(const struct pv_image *image, struct pv_jit_host *host)
{
    (void)image;
    pv_jit_host_entitle(host, "PyPy", "");
    return true;
}

const struct pv_jit_language pv_pypy_language = {
    .marker = "pypy_main_startup",
    .examine = examine,
    .map_remedy =
        "for Python frames, start it with 'pitviper record -- pypy3 ...', with no wrapper "
        "and no --engine",
};
