/* Says where a process's resident memory is, so that the parts add up to the kernel's figure. */
#pragma once

#include "heap/scan.h"

/* After the scan's last step. Fills the empty `use`. */
void pv_memory_use_find(const struct pv_heap_scan *scan, struct pv_memory_use *use);

/* Adds what the text of /proc/PID/smaps tells: the resident size, the parts for files, shared
 * memory and swap, and what is shared or copied. */
void pv_memory_use_parse(struct pv_cursor smaps, struct pv_memory_use *use);
