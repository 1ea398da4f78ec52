/* One process's code: which module is mapped where, kept true as libraries come and go.
 *
 * A file is opened when an address first falls in it. The vDSO, and files that cannot be opened,
 * are copied from the process's memory. After an exec, make a new space. */
#pragma once

#include "native/module.h"
#include "target/process.h"

struct pv_address_space;

/* Reads nothing yet. Both arguments must outlive the space. */
struct pv_address_space *pv_address_space_new(struct pv_modules *modules,
                                              struct pv_process *process);
void pv_address_space_free(struct pv_address_space *space);
PV_DEFINE_AUTO_PTR(pv_address_space)

struct pv_process *pv_address_space_process(const struct pv_address_space *space);

/* How the frames of generated code are laid out. */
enum pv_framing {
    PV_FRAMING_UNKNOWN,
    PV_FRAMING_LINKED,   /* by frame pointers; a return address need not follow a call */
    PV_FRAMING_UNLINKED, /* the frame pointer may be any frame's, so unwinding has to end there */
};

/* What a runtime tells the unwinder of its own code. */
struct pv_unwind_hints {
    enum pv_framing framing;
    uint64_t device, inode; /* of a file in which all that lacks CFI is such code too; or 0 */
};

void pv_address_space_set_hints(struct pv_address_space *space, struct pv_unwind_hints hints);

/* Says that the process has run. Call it once a tick, before the tick's first unwind: each library
 * that is then used is checked once against the process's memory. */
void pv_address_space_expire(struct pv_address_space *space);

/* Counts the times that code was found to have come or gone. A stack that was copied before the
 * last of those may have been of other code. */
uint64_t pv_address_space_changes(const struct pv_address_space *space);

/* Whether a library that was in use has been unloaded in the last few seconds. */
bool pv_address_space_unloaded_recently(const struct pv_address_space *space);

/* The module whose code is at `address`, or NULL, and the address within it. The module is valid
 * until the next lookup or unwind in any space, unless it is held. */
struct pv_module *pv_address_space_locate(struct pv_address_space *space, pv_address address,
                                          uint64_t *within);

/* An executable mapping of a file with this base name, as last seen, or NULL. It is valid until the
 * next lookup or unwind. */
const struct pv_mapping *pv_address_space_mapping_of(struct pv_address_space *space,
                                                     const char *name);
