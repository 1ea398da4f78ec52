#include "native/dwarf/scopes.h"

#include <dwarf.h>

#include "base/alloc.h"

enum {
    NESTING_LIMIT = 32,    /* of namespaces, classes and functions */
    ENTRY_LIMIT = 4 << 20, /* entries visited in one search */
    RANGE_LIMIT = 4 << 20, /* in one file: 96 MB */
    UNIT_LIMIT = 256 << 10,
};

static int compare_ranges(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_scope_range *)a)->start,
                      ((const struct pv_scope_range *)b)->start);
}

static void add_ranges(struct pv_scopes *scopes, struct pv_scope_ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while (scopes->range_count < RANGE_LIMIT &&
           (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0) {
        scopes->range_count++;
        /* Linkers move discarded functions to address 0 or 1. */
        if (start > 1 && start < end)
            PV_PUSH(&ranges->list, (struct pv_scope_range){start, end, dwarf_dieoffset(entry)});
    }
}

static bool find_entry(const struct pv_scope_ranges *ranges, Dwarf *dwarf, uint64_t address,
                       Dwarf_Die *entry)
{
    size_t low = PV_COUNT_UP_TO(&ranges->list, start, address);
    return low > 0 && address < ranges->list.items[low - 1].end &&
           dwarf_offdie(dwarf, ranges->list.items[low - 1].entry, entry);
}

static void index_units(struct pv_scopes *scopes, Dwarf *dwarf)
{
    scopes->has_units = true;
    Dwarf_CU *unit = NULL;
    Dwarf_Die entry;
    uint8_t type;
    /* Asking for a unit's sub-entry would make libdw open its .dwo file. */
    for (int count = 0;
         count < UNIT_LIMIT && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL) == 0;
         count++)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(scopes, &scopes->units, &entry);
    PV_SORT(&scopes->units.list, compare_ranges);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

static void index_functions(struct pv_scopes *scopes, struct pv_scope_ranges *ranges,
                            Dwarf_Die *unit)
{
    Dwarf_Die path[NESTING_LIMIT];
    int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;
    for (int count = 0; depth >= 0 && count < ENTRY_LIMIT; count++) {
        int tag = dwarf_tag(&path[depth]);
        if (tag == DW_TAG_subprogram)
            add_ranges(scopes, ranges, &path[depth]);
        if (may_hold_functions(tag) && depth + 1 < NESTING_LIMIT &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    PV_SORT(&ranges->list, compare_ranges);
}

static const struct pv_scope_ranges *functions_of(struct pv_scopes *scopes, Dwarf_Die *unit)
{
    struct pv_scope_ranges *ranges = pv_map_pointer(&scopes->functions, dwarf_dieoffset(unit));
    if (!ranges) {
        ranges = PV_NEW(struct pv_scope_ranges);
        pv_map_set_pointer(&scopes->functions, dwarf_dieoffset(unit), ranges);
        index_functions(scopes, ranges, unit);
    }
    return ranges;
}

static void add_inlined(struct pv_scope_chain *chain, uint64_t address)
{
    Dwarf_Die entry;
    int status = dwarf_child(&chain->functions[0], &entry);
    for (int count = 0; status == 0 && count < ENTRY_LIMIT && chain->count < PV_INLINE_LIMIT;
         count++) {
        Dwarf_Die current = entry;
        int tag = dwarf_tag(&current);
        bool is_inlined = tag == DW_TAG_inlined_subroutine;
        bool holds =
            (is_inlined || tag == DW_TAG_lexical_block) && dwarf_haspc(&current, address) > 0;
        if (holds && is_inlined)
            chain->functions[chain->count++] = current;
        status = holds ? dwarf_child(&current, &entry) : dwarf_siblingof(&current, &entry);
    }
}

bool pv_scopes_find(struct pv_scopes *scopes, struct pv_dwarf_file *file, uint64_t address,
                    struct pv_scope_chain *chain)
{
    Dwarf *dwarf = file->dwarf;
    if (!scopes->has_units)
        index_units(scopes, dwarf);
    if (!find_entry(&scopes->units, dwarf, address, &chain->unit))
        return false;
    pv_dwarf_section_need_unit(&file->info,
                               dwarf_dieoffset(&chain->unit) - dwarf_cuoffset(&chain->unit));
    chain->count =
        find_entry(functions_of(scopes, &chain->unit), dwarf, address, &chain->functions[0]);
    if (chain->count)
        add_inlined(chain, address);
    return true;
}

void pv_scopes_release(struct pv_scopes *scopes)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&scopes->functions, &position));) {
        struct pv_scope_ranges *ranges = (struct pv_scope_ranges *)(uintptr_t)entry->value;
        PV_ARRAY_RELEASE(&ranges->list);
        free(ranges);
    }
    pv_map_release(&scopes->functions);
    PV_ARRAY_RELEASE(&scopes->units.list);
}
