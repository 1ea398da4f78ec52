/* Finds a running container's processes by what a user calls it. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

typedef PV_ARRAY(pid_t) pv_pids;

/* `wanted` is a name, POD/NAME or NAMESPACE/POD/NAME, or else the start of an id. Gives the
 * processes whose parent is outside the container, with its init first. Unless exactly one
 * container fits, the error lists the candidates. `host_root` may be NULL. */
PV_MUST_CHECK struct pv_error *pv_container_search(const char *host_root, const char *wanted,
                                                   pv_pids *roots);
