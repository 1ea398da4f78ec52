/* Names the stubs through which a module calls others, which have no symbols. */
#pragma once

#include "native/elf/elf_file.h"

/* The symbol, to free, that the stub at `address` leads to; or NULL. */
char *pv_plt_target(const struct pv_elf *elf, uint64_t address);
