/* Finds the DIEs that cover an address: its compilation unit, its function, and the functions
 * inlined there.
 *
 * libdw's own search needs .debug_aranges, which clang does not write, and walks a whole unit for
 * each address. This indexes a unit's functions when it is first needed. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "native/dwarf/dwarf_file.h"

/* Templates and iterators reach a few dozen. Deeper functions are left out. */
#define PV_INLINE_LIMIT 64

struct pv_scope_range {
    uint64_t start, end;
    Dwarf_Off entry;
};

struct pv_scope_ranges {
    PV_ARRAY(struct pv_scope_range) list; /* in order of start */
};

/* All zeros has indexed nothing yet. */
struct pv_scopes {
    bool has_units;
    struct pv_scope_ranges units;
    struct pv_map functions; /* by a unit's offset: its `struct pv_scope_ranges`, once needed */
    size_t range_count;
};

struct pv_scope_chain {
    Dwarf_Die unit;
    size_t count;
    Dwarf_Die functions[PV_INLINE_LIMIT]; /* outermost first */
};

/* False if no unit covers the address. Assembly has a unit, but may have no function. */
bool pv_scopes_find(struct pv_scopes *scopes, struct pv_dwarf_file *file, uint64_t address,
                    struct pv_scope_chain *chain);

void pv_scopes_release(struct pv_scopes *scopes);
