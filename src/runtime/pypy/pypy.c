#include "runtime/pypy/pypy.h"

#include "base/alloc.h"

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    (void)threads, (void)images, (void)image;
    *runtime = PV_NEW(struct pv_runtime);
    (*runtime)->kind = &pv_pypy_runtime;
    pv_runtime_entitle(*runtime, "");
    return NULL;
}

static const struct pv_runtime_compiler compiler = {
    .lack = "gives only native frames when it is read from outside",
    .remedy = "for Python frames, start it with 'pitviper record -- pypy3 ...', with no wrapper "
              "and no --engine",
};

const struct pv_runtime_kind pv_pypy_runtime = {
    .name = "PyPy",
    .language = PV_LANGUAGE_PYTHON,
    .marker = "pypy_main_startup",
    .detect = detect,
    .compiler = &compiler,
};
