/* What a process has on file systems that can hang, such as NFS and FUSE: mounts, and mappings.
 *
 * Reading a page of a mapped file waits for its file system, unless the page is in memory. So the
 * first read of each such page is timed I/O. All of this belongs to the sampling thread. */
#pragma once

#include <sys/uio.h>

#include "target/memory/mappings.h"

/* Follows the process's latest mappings. */
void pv_network_mounts_note_mappings(struct pv_process *process,
                                     const struct pv_mappings *mappings);

/* Whether a path of its could lead into such a file system. */
bool pv_network_mounts_any(struct pv_process *process);

/* For the device of one of its mappings. */
bool pv_network_mounts_has_device(const struct pv_process *process, uint64_t device);

/* As process_vm_readv(), for pairs of equal size. A piece that would hang is like a hole. */
ssize_t pv_network_mounts_read_memory(struct pv_process *process, const struct iovec *local,
                                      const struct iovec *remote, size_t count);

/* Accepts NULL. */
void pv_network_mounts_free(struct pv_network_mounts *network_mounts);
