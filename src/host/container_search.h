/* Finds a running container's processes from the name or id that a user gives. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

typedef PV_ARRAY(pid_t) pv_pids;

/* `wanted` is a name, POD/NAME or NAMESPACE/POD/NAME, or else the start of an id. Fills `roots`
 * with the container's processes whose parent is outside it, init first. Fails unless exactly one
 * container matches, and then lists the candidates. `host_root` is as for pv_containers_open(). */
PV_MUST_CHECK struct pv_error *pv_container_search(const char *host_root, const char *wanted,
                                                   pv_pids *roots);
