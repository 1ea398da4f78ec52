#include "native/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "native/dwarf/line_files.h"
#include "native/elf/debug_file.h"

/* From an inlined copy to its function, and on to that one's declaration, takes two or three. */
#define REFERENCE_LIMIT 8

struct pv_debug_info {
    struct pv_dwarf_file own, shared;
    struct pv_elf *shared_file;
    struct pv_scopes scopes;
    struct pv_map line_programs; /* by offset in .debug_line */
    struct pv_intern paths;
};

struct pv_debug_info *pv_debug_info_open(const struct pv_module *module, const struct pv_elf *elf)
{
    struct pv_dwarf_file own = {0};
    pv_dwarf_file_load(&own, elf);
    if (!own.dwarf)
        return NULL;
    struct pv_debug_info *source = PV_NEW(struct pv_debug_info);
    source->own = own;
    source->shared_file = pv_debug_file_open_shared(module, elf);
    if (source->shared_file)
        pv_dwarf_file_load(&source->shared, source->shared_file);
    if (source->shared.dwarf)
        dwarf_setalt(own.dwarf, source->shared.dwarf);
    return source;
}

void pv_debug_info_free(struct pv_debug_info *source)
{
    if (!source)
        return;
    size_t position = 0;
    for (const struct pv_map_entry *entry;
         (entry = pv_map_next(&source->line_programs, &position));) {
        struct pv_line_program *program = (struct pv_line_program *)(uintptr_t)entry->value;
        pv_line_program_release(program);
        free(program);
    }
    pv_map_release(&source->line_programs);
    pv_intern_release(&source->paths);
    pv_scopes_release(&source->scopes);
    pv_dwarf_file_release(&source->own);
    pv_dwarf_file_release(&source->shared);
    pv_elf_free(source->shared_file);
    free(source);
}

size_t pv_debug_info_size(const struct pv_debug_info *source)
{
    return source ? source->own.excerpt.size + source->shared.excerpt.size + source->paths.size : 0;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

/* Moves to the entry that this one is a copy or the definition of, which may not be loaded yet. */
static bool follow_reference(struct pv_debug_info *source, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    if ((!dwarf_attr(entry, DW_AT_abstract_origin, &attribute) &&
         !dwarf_attr(entry, DW_AT_specification, &attribute)) ||
        !dwarf_formref_die(&attribute, entry))
        return false;
    bool is_own = dwarf_cu_getdwarf(entry->cu) == source->own.dwarf;
    pv_dwarf_section_need_entry(is_own ? &source->own.info : &source->shared.info,
                                dwarf_dieoffset(entry));
    return true;
}

/* A mangled name has the scopes that the plain name lacks. Any other is an assembler's alias. */
static const char *name_of(struct pv_debug_info *source, Dwarf_Die entry)
{
    const char *plain = NULL;
    int references = 0;
    do {
        const char *linked = text_of(&entry, DW_AT_linkage_name);
        if (!linked)
            linked = text_of(&entry, DW_AT_MIPS_linkage_name);
        if (linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R'))
            return linked;
        if (!plain)
            plain = text_of(&entry, DW_AT_name);
    } while (++references < REFERENCE_LIMIT && follow_reference(source, &entry));
    return plain;
}

static const struct pv_line_program *lines_of(struct pv_debug_info *source, Dwarf_Die *unit)
{
    Dwarf_Word offset;
    if (!number_of(unit, DW_AT_stmt_list, &offset))
        return NULL;
    struct pv_line_program *program = pv_map_pointer(&source->line_programs, offset);
    if (!program) {
        program = PV_NEW(struct pv_line_program);
        pv_map_set_pointer(&source->line_programs, offset, program);
        struct pv_dwarf_section *section = &source->own.line;
        size_t size = pv_dwarf_section_need_unit(section, offset);
        if (size)
            pv_line_program_read(program, pv_cursor_over(section->bytes + offset, size));
    }
    return program->bookmarks.count ? program : NULL;
}

/* Of one unit. */
struct files {
    const struct pv_line_program *lines; /* may be NULL */
    struct pv_line_strings strings;
    struct pv_intern *paths;
};

static struct pv_native_place place_at(const struct files *files, Dwarf_Word number,
                                       Dwarf_Word line)
{
    struct pv_line_file file;
    if (!files->lines || !pv_line_file_find(files->lines, &files->strings, number, &file))
        return (struct pv_native_place){0};
    PV_AUTO(pv_text) path = {0};
    if (file.folder.left) {
        pv_text_add_bytes(&path, file.folder.next, file.folder.left);
        pv_text_add(&path, "/");
    }
    pv_text_add_bytes(&path, file.name.next, file.name.left);
    uint32_t id = pv_intern_add(files->paths, pv_text_string(&path), pv_text_length(&path));
    return (struct pv_native_place){.file = pv_intern_bytes(files->paths, id),
                                    .line = (uint32_t)line};
}

static struct pv_native_place place_of_call(const struct files *files, Dwarf_Die *inlined)
{
    Dwarf_Word file, line;
    if (!number_of(inlined, DW_AT_call_file, &file) || !number_of(inlined, DW_AT_call_line, &line))
        return (struct pv_native_place){0};
    return place_at(files, file, line);
}

void pv_debug_info_find(struct pv_debug_info *source, uint64_t address,
                        struct pv_source_chain *chain)
{
    struct pv_scope_chain scopes;
    chain->count = 0;
    if (!pv_scopes_find(&source->scopes, &source->own, address, &scopes))
        return;
    chain->folder = text_of(&scopes.unit, DW_AT_comp_dir);
    chain->count = PV_MAX(scopes.count, 1U);
    chain->places[0] = (struct pv_native_place){0};
    struct files files = {
        .lines = lines_of(source, &scopes.unit),
        .strings = {source->own.strings, source->own.line_strings, chain->folder},
        .paths = &source->paths,
    };
    struct pv_line_row row;
    if (files.lines && pv_line_program_find(files.lines, address, &row))
        chain->places[0] = place_at(&files, row.file, row.line);
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *function = &scopes.functions[scopes.count - 1 - i];
        chain->places[i].function = name_of(source, *function);
        if (i + 1 < scopes.count)
            chain->places[i + 1] = place_of_call(&files, function);
    }
}
