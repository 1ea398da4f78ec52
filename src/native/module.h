/* A module is an executable or shared library that processes have mapped. A table lets them share
 * one, with its cached unwind rules and symbols.
 *
 * Two files are the same module only if they are one inode, unchanged: a build id can be set by
 * hand, or kept by a tool that rewrites the code. Modules are reference-counted and keep their file
 * open, so samples can be symbolized after the process has ended. Call everything here from the
 * sampling thread. */
#pragma once

#include <stdint.h>

#include "base/scope.h"

struct pv_module;
struct pv_modules;

/* The table keeps a bounded number of unused modules, which later processes may map again. */
struct pv_modules *pv_modules_new(void);

/* A table for processes that do not trust each other, so none may choose another's debug file. Of
 * a root that is not pitviper's it uses only the debug file that it finds at once, and it shares a
 * module only where that and the path are the same. A module that was copied from memory needs the
 * same root and user. */
struct pv_modules *pv_modules_new_isolated(void);

/* Closes the files of unused modules, which may be keeping a container's mounts busy. */
void pv_modules_drop_idle(struct pv_modules *modules);

/* Free every address space first. A module that is still held lives until it is dropped. */
void pv_modules_free(struct pv_modules *modules);
PV_DEFINE_AUTO_PTR(pv_modules)

/* These take and drop a reference, as for a sample that waits for its symbols. Both accept NULL. */
void pv_module_hold(struct pv_module *module);
void pv_module_drop(struct pv_module *module);

/* Never 0, and never given to another module of the same table: a safe key for a cache. */
uint64_t pv_module_id(const struct pv_module *module);

/* As the first process that mapped it sees it, or "[vdso]". */
const char *pv_module_path(const struct pv_module *module);

/* In hexadecimal, or "". */
const char *pv_module_build_id(const struct pv_module *module);
