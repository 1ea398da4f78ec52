/* Names the addresses of one module, loading each of its tables when it is first needed.
 *
 * This is slow, and belongs to the naming thread. The module must be held meanwhile. */
#pragma once

#include <stdbool.h>

#include "native/module.h"
#include "native/symbolize/name.h"

struct pv_namer;

/* Reads nothing yet. */
struct pv_namer *pv_namer_new(const struct pv_module *module);
void pv_namer_free(struct pv_namer *namer);

/* The result is released with free(). */
struct pv_name *pv_namer_name(struct pv_namer *namer, uint64_t address, enum pv_name_detail detail);

/* Whether the module or a debug file has a symbol table, beyond the symbols that it exports. */
bool pv_namer_has_all_symbols(struct pv_namer *namer);

/* How much it holds of symbols and DWARF; and a way to let that go, until it is needed again. */
size_t pv_namer_size(const struct pv_namer *namer);
void pv_namer_unload(struct pv_namer *namer);
