/* An open regular file that someone else controls. No call waits long for a file system that has
 * stopped answering: it fails instead. Two threads may read one file at once. */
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

/* Opens what an O_PATH descriptor stands for, if that is a regular file and not one of the kernel's
 * own. This is the call that can hang: see target/fs/files.h for those that do not. */
struct pv_file pv_file_open_found(int found);

struct pv_file pv_file_copy(const struct pv_file *file);

/* Returns how much was read, which is 0 at the end and on failure. */
size_t pv_file_read(const struct pv_file *file, uint64_t offset, void *out, size_t size);

/* As it is now. */
PV_MUST_CHECK bool pv_file_stat(const struct pv_file *file, struct stat *info);

/* Moves a file out of a scope-bound variable. */
struct pv_file pv_file_take(struct pv_file *file);

void pv_file_release(struct pv_file *file);
