/* Maps a process's code addresses to modules, and keeps up with dlopen() and dlclose().
 *
 * A module's file is opened when an address first falls in it. The vDSO, and files that cannot be
 * opened, are copied from the process's memory. After an exec, make a new address space. Call
 * everything here from the sampling thread. */
#pragma once

#include "native/module.h"
#include "target/process.h"

struct pv_address_space;

/* Reads nothing yet. Both arguments must outlive the address space. */
struct pv_address_space *pv_address_space_new(struct pv_modules *modules,
                                              struct pv_process *process);
void pv_address_space_free(struct pv_address_space *space);
PV_DEFINE_AUTO_PTR(pv_address_space)

struct pv_process *pv_address_space_process(const struct pv_address_space *space);

/* Whether a runtime's JIT-compiled code keeps frame pointers. */
enum pv_framing {
    PV_FRAMING_UNKNOWN,
    PV_FRAMING_LINKED, /* it does; a return address need not follow a call */
};

/* What a runtime tells the unwinder about its generated code. */
struct pv_unwind_hints {
    enum pv_framing framing;
    uint64_t device, inode; /* a file whose code without CFI also counts as generated; or 0 */
};

void pv_address_space_set_hints(struct pv_address_space *space, struct pv_unwind_hints hints);

struct pv_unwind_hook;

/* A hook (native/unwind/hook.h) must last until it is removed, or the address space is freed. */
void pv_address_space_add_hook(struct pv_address_space *space, const struct pv_unwind_hook *hook);
void pv_address_space_remove_hook(struct pv_address_space *space,
                                  const struct pv_unwind_hook *hook);

/* Marks what is cached as possibly stale, since the process has run. Call it once a tick, before
 * the first unwind. Each library that is then used is checked once against the process's memory. */
void pv_address_space_expire(struct pv_address_space *space);

/* A counter that rises whenever code is found to have been mapped or unmapped. A stack that was
 * copied before the last change may refer to other code. */
uint64_t pv_address_space_changes(const struct pv_address_space *space);

/* Whether a library that was in use has been unloaded in the last few seconds. */
bool pv_address_space_unloaded_recently(const struct pv_address_space *space);

/* The module whose code is at `address`, or NULL. `*within` is the address less the load bias.
 * Unless it is held, the module is valid only until the next lookup or unwind in any address
 * space. */
struct pv_module *pv_address_space_locate(struct pv_address_space *space, pv_address address,
                                          uint64_t *within);

/* An executable mapping of a file with this base name, as last seen, or NULL. It is valid until the
 * next lookup or unwind. */
const struct pv_mapping *pv_address_space_mapping_of(struct pv_address_space *space,
                                                     const char *name);
