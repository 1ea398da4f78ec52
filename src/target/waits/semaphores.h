/* Tells which named semaphore lies at an address. Each process maps it at an address of its own,
 * and perhaps under another name. */
#pragma once

#include "base/map.h"
#include "target/process.h"

/* A number that is the same in every process, or 0. `known` saves reading the list of mappings
 * again, and may serve for any number of processes. */
uint64_t pv_semaphore_identity(struct pv_map *known, struct pv_process *process,
                               pv_address address);
