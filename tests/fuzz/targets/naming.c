/* Names addresses of an ELF file, by its symbols, DWARF, Go table and Cython source. */
#include "library_file.h"
#include "mutation.h"
#include "native/library.h"
#include "native/symbolize/module_symbolizer.h"

static bool has_name(struct pv_module_symbolizer *namer, uint64_t address)
{
    PV_AUTO_FREE struct pv_symbolized *name =
        pv_module_symbolizer_lookup(namer, address, PV_SYMBOLIZE_SOURCE);
    size_t length = 0;
    for (size_t i = 0; i < name->count; i++)
        length += strlen(name->functions[i].name) + strlen(name->functions[i].file ?: "");
    return length > 0;
}

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_library) library;
    fuzz_library_load(&library, input);
    uint64_t first;
    struct pv_module *module =
        pv_address_space_locate(library.space, fuzz_library_address(&library, 0), &first);
    if (!module)
        return false;
    PV_AUTO_FREE char *link_name = pv_library_link_name(module);
    pv_library_needs(module, link_name);
    struct pv_module_symbolizer *namer = pv_module_symbolizer_new(module);
    bool is_named = false;
    for (unsigned i = 0; i < FUZZ_LIBRARY_ADDRESSES; i++)
        is_named |= has_name(namer, first + i * library.head.stride);
    pv_module_symbolizer_free(namer);
    return is_named;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    (void)room;
    return fuzz_mutate_in_place(bytes, size, seed);
}
