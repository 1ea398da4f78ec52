/* Names PLT stubs, which have no symbols, by the relocation of the GOT slot that they jump
 * through. */
#pragma once

#include "native/elf/elf_file.h"

/* The symbol that the stub at `address` leads to, which the caller frees; or NULL. */
char *pv_plt_target(const struct pv_elf *elf, uint64_t address);
