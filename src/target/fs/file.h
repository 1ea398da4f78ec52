/* An open regular file that a target or another user controls.
 *
 * On a network or FUSE file system every call goes through base/timed_io.h, so it fails rather than
 * hangs. The struct owns its descriptor. Two threads may read one file at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/scope.h"

/* All zeros is no file, on which every call fails. */
struct pv_file {
    bool is_open;
    bool is_network;
    int fd;
    struct stat stat; /* when it was opened */
};

/* Reopens an O_PATH descriptor for reading, if it is a regular file and not on a pseudo file system
 * such as /proc. This call alone can hang, so use target/fs/files.h instead. */
struct pv_file pv_file_open_found(int found);

/* Duplicates the descriptor. The result is no file if that fails. */
struct pv_file pv_file_copy(const struct pv_file *file);

/* Returns how much was read, which is 0 at the end and on failure. */
size_t pv_file_read(const struct pv_file *file, uint64_t offset, void *out, size_t size);

/* Calls fstat() again. */
PV_MUST_CHECK bool pv_file_stat(const struct pv_file *file, struct stat *info);

/* Moves a file out of a scope-bound variable. */
struct pv_file pv_file_take(struct pv_file *file);

void pv_file_release(struct pv_file *file);
