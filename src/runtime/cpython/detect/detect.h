/* Finds a running CPython in one loaded file, and confirms its layout on the live process. */
#pragma once

#include "native/elf/image.h"
#include "runtime/cpython/detect/interpreter.h"

#define PV_PYTHON_MARKER "Py_GetVersion"

/* Fails as pv_runtime_kind.detect does. If `image` holds no CPython, `main_interpreter` is 0.
 * Leaves `tid_offset` 0. */
PV_MUST_CHECK struct pv_error *pv_python_detect(const struct pv_image *executable,
                                                const struct pv_image *image,
                                                struct pv_python *python);
