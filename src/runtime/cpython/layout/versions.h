/* Chooses the layout for a CPython version from the generated tables in versions/, and overlays the
 * offsets that 3.13 and later publish in _Py_DebugOffsets. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "runtime/cpython/detect/interpreter.h"
#include "runtime/cpython/layout/object_layout.h"

/* Fails with PV_UNSUPPORTED, naming the version, if there is no layout for it. */
PV_MUST_CHECK struct pv_error *pv_layouts_choose(const struct pv_python_version *version,
                                                 struct pv_layout *layout);

/* Each is NULL if there is none. */
const struct pv_heap_layout *pv_layouts_of_heap(const struct pv_python_version *version);
const struct pv_object_layout *pv_layouts_of_objects(const struct pv_python_version *version);

/* Overrides the fields that the process publishes in `offsets`, a copy of its _Py_DebugOffsets.
 * Returns false, and changes nothing, if any of them is implausible. */
bool pv_layouts_apply_published(const struct pv_python_version *version, struct pv_cursor offsets,
                                struct pv_layout *layout);
