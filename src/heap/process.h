/* A process or a core that is open for reading its heap: its memory, and the runtime whose objects
 * are read. Of several runtimes, that is the first that can have them read. */
#pragma once

#include "runtime/heap.h"
#include "runtime/runtimes.h"

/* It must not be moved once it is open. All zeros is safe to release. */
struct pv_heap_process {
    struct pv_passive *memory;
    struct pv_threads threads;
    struct pv_images images;
    struct pv_runtimes runtimes;
    struct pv_runtime *runtime;
    const struct pv_runtime_heap *part;
    struct pv_heap_labels labels;
    struct pv_heap_reader *reader;
};

struct pv_heap_wishes {
    bool references, keys; /* as in struct pv_heap_reader */
};

/* Takes `memory`. Fails as pv_runtimes_detect() does, or with PV_UNSUPPORTED. */
PV_MUST_CHECK struct pv_error *pv_heap_process_open(struct pv_heap_process *process,
                                                    struct pv_passive *memory,
                                                    struct pv_heap_wishes wishes);

/* PV_GONE if the process has ended or called exec since, as what was read may then be nothing. */
PV_MUST_CHECK struct pv_error *pv_heap_process_check(struct pv_heap_process *process);

void pv_heap_process_release(struct pv_heap_process *process);
