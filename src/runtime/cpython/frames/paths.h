/* Shortens the path of a Python source file. */
#pragma once

#include "target/process.h"

/* The end of `file` from its topmost package on: the directories kept are those that have an
 * __init__.py, as the process sees them. */
const char *pv_python_short_path(struct pv_process *process, const char *file);
