/* Finds the separate files that hold a module's symbols and DWARF.
 *
 * They are sought in the target's root and then in the host's /usr/lib/debug, both with the
 * target's rights; then in debuginfod's cache, and never on the network. A file is used only if its
 * build id matches or, lacking one, its CRC. */
#pragma once

#include "native/module_internal.h"

/* NULL if there is none. A file past `crc_limit` is passed over if only its CRC could tell. */
struct pv_elf *pv_debug_file_open(const struct pv_module *module, uint64_t crc_limit);

/* The first candidate in the target's root, unread. A container's files are out of reach
 * once its process has ended. */
struct pv_file pv_debug_file_open_early(const struct pv_module *module, struct pv_process *process);

/* The file into which dwz moved what `dwarf_file` shares with others, or NULL. */
struct pv_elf *pv_debug_file_open_shared(const struct pv_module *module,
                                         const struct pv_elf *dwarf_file);
