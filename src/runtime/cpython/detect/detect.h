/* Finds the running CPython of a process, and confirms its layout on the live process. */
#pragma once

#include "native/elf/image.h"
#include "runtime/cpython/detect/interpreter.h"

/* Fails with PV_ABSENT if none is loaded or none has started, and with PV_UNSUPPORTED if one has
 * no layout, or does not match its layout. Leaves `tid_offset` alone. */
PV_MUST_CHECK struct pv_error *pv_python_detect(struct pv_process *process,
                                                const struct pv_images *images,
                                                struct pv_python *python);
