/* For `heap`: reads the heaps of some processes, one after another, or that of a core file. */
#pragma once

#include "heap/snapshot.h"
#include "host/container_search.h"

/* Adds a snapshot for each of `pids` and, with `subprocesses`, each descendant that runs Python.
 * Fails if there is none. Any others that cannot be read are logged, and counted in `*failures`. */
PV_MUST_CHECK struct pv_error *pv_heaps_take(const pv_pids *pids, bool subprocesses,
                                             struct pv_heap_options options,
                                             pv_heap_snapshots *snapshots, size_t *failures);

/* The same from a core file, whose process's files lie under the directory `root`. */
PV_MUST_CHECK struct pv_error *pv_heaps_take_core(const char *path, const char *root,
                                                  struct pv_heap_options options,
                                                  pv_heap_snapshots *snapshots);
