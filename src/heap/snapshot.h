/* Reads one process's heap, for `heap`: where its memory is, its types, and their holders. */
#pragma once

#include "heap/monitor.h"
#include "profile/model/heap.h"
#include "target/memory/passive.h"

#define PV_DEFAULT_OBJECT_LIMIT 100000000
#define PV_HIGHEST_OBJECT_LIMIT 1000000000

struct pv_heap_options {
    uint64_t object_limit; /* past it, no holders are sought; 0 for the default */
    bool types_only;
    bool shows_keys;
    struct pv_heap_listener listener;
};

struct pv_heap_process;

/* Takes `memory`, and fills the empty `snapshot`, which is to be released even after a failure.
 * Fails as pv_heap_process_open() does, or if the process ends meanwhile. */
PV_MUST_CHECK struct pv_error *pv_heap_snapshot_take(struct pv_passive *memory,
                                                     const struct pv_heap_options *options,
                                                     struct pv_heap_snapshot *snapshot);

/* The same for a process that is open. */
PV_MUST_CHECK struct pv_error *pv_heap_snapshot_read(struct pv_heap_process *process,
                                                     const struct pv_heap_options *options,
                                                     struct pv_heap_snapshot *snapshot);
