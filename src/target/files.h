/* Opens files as a process sees them, in its own mount namespace.
 *
 * The process controls its paths and links, so a path never leaves its root, and only regular
 * files are opened: never a FIFO or a device. Each call gives a descriptor to close, or -1. */
#pragma once

#include "target/mappings.h"
#include "target/process.h"

/* A relative `path` starts at the process's working directory. */
int pv_files_open(struct pv_process *process, const char *path);

/* The same, with an open directory for a root. */
int pv_files_open_in_root(int root, const char *path);

/* The one exception: a directory, to be listed. */
int pv_files_open_folder_in_root(int root, const char *path);

/* Whether pv_files_open() would find a regular file, though perhaps one that it may not read. */
bool pv_files_exists(struct pv_process *process, const char *path);

/* The very file that is mapped, even if it was deleted (given the privilege to reach it), and
 * never another that now has its name. */
int pv_files_open_mapped(struct pv_process *process, const struct pv_mapping *mapping);

/* A regular file of pitviper's own mount namespace. */
int pv_files_open_on_host(const char *path);
