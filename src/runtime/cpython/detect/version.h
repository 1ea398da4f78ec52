/* Reads a CPython's version from what its process holds, never from a file's name. */
#pragma once

#include "base/cursor.h"
#include "runtime/cpython/detect/interpreter.h"

/* From PY_VERSION_HEX, which 3.11 and later keep in Py_Version. */
bool pv_version_from_hex(uint64_t hex, struct pv_python_version *version);

/* From a copy of the start of _PyRuntime, where 3.13 and later have _Py_DebugOffsets. */
bool pv_version_from_published(struct pv_cursor offsets, struct pv_python_version *version);

/* Searches a copy of an interpreter's data for the text of sys.version, such as
 * "3.8.18 (default, ...) \n[GCC 12.2.0]", which it keeps in a static buffer once it has started. */
bool pv_version_search(struct pv_cursor data, struct pv_python_version *version);
