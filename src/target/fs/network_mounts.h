/* Keeps reads of a target's memory from hanging on NFS, FUSE and the like
 * (target/fs/file_system.h).
 *
 * Reading a page of a mapped file blocks on its file system unless the page is resident. So this
 * tracks which mappings are on such mounts, and makes the first read of each of their pages through
 * timed I/O. The process owns the state. Call it only from the sampling thread. */
#pragma once

#include <sys/uio.h>

#include "target/memory/mappings.h"

/* Call it whenever the process's mappings have been read. */
void pv_network_mounts_note_mappings(struct pv_process *process,
                                     const struct pv_mappings *mappings);

/* Whether the process's mount namespace has any such mount, so that a path lookup could hang. */
bool pv_network_mounts_any(struct pv_process *process);

/* Whether the device of one of its mappings is such a mount. */
bool pv_network_mounts_has_device(const struct pv_process *process, uint64_t device);

/* As process_vm_readv(), for pairs of equal size. A range that times out is treated as unmapped. */
ssize_t pv_network_mounts_read_memory(struct pv_process *process, const struct iovec *local,
                                      const struct iovec *remote, size_t count);

/* Accepts NULL. */
void pv_network_mounts_free(struct pv_network_mounts *network_mounts);
