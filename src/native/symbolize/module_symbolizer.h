/* Symbolizes addresses in one module, from its Go table, symbol tables, debug file, PLT and DWARF.
 * Each is loaded when it is first needed.
 *
 * Calls block on file reads, so while sampling use native/symbolize/symbolizer.h, which makes them
 * on its own thread. The caller must hold the module. */
#pragma once

#include <stdbool.h>

#include "native/module.h"
#include "native/symbolize/symbolized.h"

struct pv_module_symbolizer;

/* Reads nothing yet. */
struct pv_module_symbolizer *pv_module_symbolizer_new(const struct pv_module *module);
void pv_module_symbolizer_free(struct pv_module_symbolizer *symbolizer);

/* Never NULL: an unknown address gives a result with no functions. Release it with free(). */
struct pv_symbolized *pv_module_symbolizer_lookup(struct pv_module_symbolizer *symbolizer,
                                                  uint64_t address,
                                                  enum pv_symbolize_detail detail);

/* Whether the module or a debug file has a symbol table, beyond the symbols that it exports. */
bool pv_module_symbolizer_has_all_symbols(struct pv_module_symbolizer *symbolizer);

/* The bytes of symbols and DWARF that are loaded; and a call that frees them until they are needed
 * again. */
size_t pv_module_symbolizer_size(const struct pv_module_symbolizer *symbolizer);
void pv_module_symbolizer_unload(struct pv_module_symbolizer *symbolizer);
