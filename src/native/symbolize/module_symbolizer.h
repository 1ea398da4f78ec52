/* Names the addresses of one module, loading each of its tables when it is first needed.
 *
 * This is slow, and belongs to the naming thread. The module must be held meanwhile. */
#pragma once

#include <stdbool.h>

#include "native/module.h"
#include "native/symbolize/symbolized.h"

struct pv_module_symbolizer;

/* Reads nothing yet. */
struct pv_module_symbolizer *pv_module_symbolizer_new(const struct pv_module *module);
void pv_module_symbolizer_free(struct pv_module_symbolizer *symbolizer);

/* The result is released with free(). */
struct pv_symbolized *pv_module_symbolizer_lookup(struct pv_module_symbolizer *symbolizer,
                                                  uint64_t address,
                                                  enum pv_symbolize_detail detail);

/* Whether the module or a debug file has a symbol table, beyond the symbols that it exports. */
bool pv_module_symbolizer_has_all_symbols(struct pv_module_symbolizer *symbolizer);

/* How much it holds of symbols and DWARF; and a way to let that go, until it is needed again. */
size_t pv_module_symbolizer_size(const struct pv_module_symbolizer *symbolizer);
void pv_module_symbolizer_unload(struct pv_module_symbolizer *symbolizer);
