/* Finds a module's separate debug file, by build id or .gnu_debuglink, and the dwz file that goes
 * with it.
 *
 * It searches the target's root and then the host's /usr/lib/debug, both with the target's
 * credentials, and then debuginfod's local cache. It never uses the network. A file is accepted
 * only if its build id matches or, lacking one, its CRC. The caller owns each result. */
#pragma once

#include "native/module_internal.h"

/* NULL if there is none. A file larger than `crc_limit` is skipped if only its CRC could verify
 * it. */
struct pv_elf *pv_debug_file_open(const struct pv_module *module, uint64_t crc_limit);

/* Opens the first candidate in the target's root without verifying it. Call it while the process is
 * alive, as a container's files are out of reach afterwards. */
struct pv_file pv_debug_file_open_early(const struct pv_module *module, struct pv_process *process);

/* The dwz file that the .gnu_debugaltlink of `dwarf_file` names, or NULL. */
struct pv_elf *pv_debug_file_open_shared(const struct pv_module *module,
                                         const struct pv_elf *dwarf_file);
