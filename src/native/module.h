/* An ELF file that processes have mapped, and the table through which they share it.
 *
 * Two files are one module if they have the same build id and size or, lacking a build id, the
 * same device, inode, size and modification time. A module holds its file open, so it can be
 * named after its process has ended. Everything here belongs to the sampling thread. */
#pragma once

#include <stdint.h>

#include "base/scope.h"

struct pv_module;
struct pv_modules;

/* The table keeps a bounded number of modules that nobody holds, for processes yet to come. */
struct pv_modules *pv_modules_new(void);

/* For processes that do not trust each other. A build id can be forged, and debug files are found
 * below the first process's root, so this shares only the very same file, under the same path and
 * root. What is copied from memory is shared only within one user's processes there. */
struct pv_modules *pv_modules_new_isolated(void);

/* Closes the files that nobody holds, which may be keeping a container's mounts in use. */
void pv_modules_drop_idle(struct pv_modules *modules);

/* Free every space first. A module that is still held lives until it is dropped. */
void pv_modules_free(struct pv_modules *modules);
PV_DEFINE_AUTO_PTR(pv_modules)

/* Keeps a module, as for a sample that waits for its names. Both accept NULL. */
void pv_module_hold(struct pv_module *module);
void pv_module_drop(struct pv_module *module);

/* Never 0, and never given to another module of the same table: a safe key for a cache. */
uint64_t pv_module_id(const struct pv_module *module);

/* As the first process that mapped it sees it, or "[vdso]". */
const char *pv_module_path(const struct pv_module *module);

/* In hexadecimal, or "". */
const char *pv_module_build_id(const struct pv_module *module);
