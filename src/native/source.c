#include "native/source.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "native/debug_file.h"
#include "native/dwarf_file.h"

struct pv_source {
    struct pv_dwarf_file own, shared;
    struct pv_scopes scopes;
};

struct pv_source *pv_source_open(const struct pv_module *module, const struct pv_elf *elf)
{
    struct pv_dwarf_file own = {0};
    pv_dwarf_file_load(&own, elf);
    if (!own.dwarf)
        return NULL;
    struct pv_source *source = PV_NEW(struct pv_source);
    source->own = own;
    PV_AUTO_PTR(pv_elf) shared = pv_debug_file_open_shared(module, elf);
    if (shared)
        pv_dwarf_file_load(&source->shared, shared);
    if (source->shared.dwarf)
        dwarf_setalt(own.dwarf, source->shared.dwarf);
    return source;
}

void pv_source_free(struct pv_source *source)
{
    if (!source)
        return;
    pv_scopes_release(&source->scopes);
    pv_dwarf_file_release(&source->own);
    pv_dwarf_file_release(&source->shared);
    free(source);
}

size_t pv_source_size(const struct pv_source *source)
{
    return source ? source->own.excerpt.size + source->shared.excerpt.size : 0;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

/* A mangled name has the scopes that the plain name lacks. Any other is an assembler's alias. */
static const char *name_of(Dwarf_Die *function)
{
    const char *linked = text_of(function, DW_AT_linkage_name);
    if (!linked)
        linked = text_of(function, DW_AT_MIPS_linkage_name);
    if (linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R'))
        return linked;
    return text_of(function, DW_AT_name);
}

static struct pv_source_place place_of_code(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct pv_source_place){0};
    return (struct pv_source_place){.file = dwarf_linesrc(row, NULL, NULL), .line = (uint32_t)line};
}

static struct pv_source_place place_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (!number_of(inlined, DW_AT_call_file, &file) ||
        !number_of(inlined, DW_AT_call_line, &line) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct pv_source_place){0};
    return (struct pv_source_place){.file = dwarf_filesrc(files, file, NULL, NULL),
                                    .line = (uint32_t)line};
}

void pv_source_find(struct pv_source *source, uint64_t address, struct pv_source_chain *chain)
{
    struct pv_scope_chain scopes;
    chain->count = 0;
    if (!pv_scopes_find(&source->scopes, source->own.dwarf, address, &scopes))
        return;
    chain->folder = text_of(&scopes.unit, DW_AT_comp_dir);
    chain->count = PV_MAX(scopes.count, 1U);
    chain->places[0] = place_of_code(&scopes.unit, address);
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *function = &scopes.functions[scopes.count - 1 - i];
        chain->places[i].function = name_of(function);
        if (i + 1 < scopes.count)
            chain->places[i + 1] = place_of_call(&scopes.unit, function);
    }
}
