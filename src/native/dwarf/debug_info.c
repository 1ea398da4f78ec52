#include "native/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "native/dwarf/debug_line.h"
#include "native/elf/debug_file.h"

/* From an inlined copy to its function, and on to that one's declaration, takes two or three. */
#define REFERENCE_LIMIT 8

struct pv_debug_info {
    struct pv_dwarf_file own, shared;
    struct pv_elf *shared_file;
    struct pv_scopes scopes;
    struct pv_map line_tables; /* by offset in .debug_line */
    struct pv_intern paths;
};

struct pv_debug_info *pv_debug_info_open(const struct pv_module *module, const struct pv_elf *elf)
{
    struct pv_dwarf_file own = {0};
    pv_dwarf_file_load(&own, elf);
    if (!own.dwarf)
        return NULL;
    struct pv_debug_info *info = PV_NEW(struct pv_debug_info);
    info->own = own;
    info->shared_file = pv_debug_file_open_shared(module, elf);
    if (info->shared_file)
        pv_dwarf_file_load(&info->shared, info->shared_file);
    if (info->shared.dwarf)
        dwarf_setalt(own.dwarf, info->shared.dwarf);
    return info;
}

void pv_debug_info_free(struct pv_debug_info *info)
{
    if (!info)
        return;
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&info->line_tables, &position));) {
        struct pv_debug_line *program = (struct pv_debug_line *)(uintptr_t)entry->value;
        pv_debug_line_release(program);
        free(program);
    }
    pv_map_release(&info->line_tables);
    pv_intern_release(&info->paths);
    pv_scopes_release(&info->scopes);
    pv_dwarf_file_release(&info->own);
    pv_dwarf_file_release(&info->shared);
    pv_elf_free(info->shared_file);
    free(info);
}

size_t pv_debug_info_size(const struct pv_debug_info *info)
{
    return info ? info->own.synthetic.size + info->shared.synthetic.size + info->paths.size : 0;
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
static bool follow_reference(struct pv_debug_info *info, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    if ((!dwarf_attr(entry, DW_AT_abstract_origin, &attribute) &&
         !dwarf_attr(entry, DW_AT_specification, &attribute)) ||
        !dwarf_formref_die(&attribute, entry))
        return false;
    bool is_own = dwarf_cu_getdwarf(entry->cu) == info->own.dwarf;
    pv_dwarf_section_need_entry(is_own ? &info->own.info : &info->shared.info,
                                dwarf_dieoffset(entry));
    return true;
}

/* A mangled name has the scopes that the plain name lacks. Any other is an assembler's alias. */
static const char *name_of(struct pv_debug_info *info, Dwarf_Die entry)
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
    } while (++references < REFERENCE_LIMIT && follow_reference(info, &entry));
    return plain;
}

static const struct pv_debug_line *lines_of(struct pv_debug_info *info, Dwarf_Die *unit)
{
    Dwarf_Word offset;
    if (!number_of(unit, DW_AT_stmt_list, &offset))
        return NULL;
    struct pv_debug_line *program = pv_map_pointer(&info->line_tables, offset);
    if (!program) {
        program = PV_NEW(struct pv_debug_line);
        pv_map_set_pointer(&info->line_tables, offset, program);
        struct pv_dwarf_section *section = &info->own.line;
        size_t size = pv_dwarf_section_need_unit(section, offset);
        if (size)
            pv_debug_line_read(program, pv_cursor_over(section->bytes + offset, size));
    }
    return program->checkpoints.count ? program : NULL;
}

/* Of one unit. */
struct files {
    const struct pv_debug_line *lines; /* may be NULL */
    struct pv_line_strings strings;
    struct pv_intern *paths;
};

static struct pv_inline_frame frame_at(const struct files *files, Dwarf_Word number,
                                       Dwarf_Word line)
{
    struct pv_line_file file;
    if (!files->lines || !pv_debug_line_find_file(files->lines, &files->strings, number, &file))
        return (struct pv_inline_frame){0};
    PV_AUTO(pv_text) path = {0};
    if (file.directory.left) {
        pv_text_add_bytes(&path, file.directory.next, file.directory.left);
        pv_text_add(&path, "/");
    }
    pv_text_add_bytes(&path, file.name.next, file.name.left);
    uint32_t id = pv_intern_add(files->paths, pv_text_string(&path), pv_text_length(&path));
    return (struct pv_inline_frame){.file = pv_intern_bytes(files->paths, id),
                                    .line = (uint32_t)line};
}

static struct pv_inline_frame call_site_of(const struct files *files, Dwarf_Die *inlined)
{
    Dwarf_Word file, line;
    if (!number_of(inlined, DW_AT_call_file, &file) || !number_of(inlined, DW_AT_call_line, &line))
        return (struct pv_inline_frame){0};
    return frame_at(files, file, line);
}

void pv_debug_info_find(struct pv_debug_info *info, uint64_t address, struct pv_inline_stack *stack)
{
    struct pv_scope_chain scopes;
    stack->count = 0;
    if (!pv_scopes_find(&info->scopes, &info->own, address, &scopes))
        return;
    stack->directory = text_of(&scopes.unit, DW_AT_comp_dir);
    stack->count = PV_MAX(scopes.count, 1U);
    stack->frames[0] = (struct pv_inline_frame){0};
    struct files files = {
        .lines = lines_of(info, &scopes.unit),
        .strings = {info->own.strings, info->own.line_strings, stack->directory},
        .paths = &info->paths,
    };
    struct pv_line_row row;
    if (files.lines && pv_debug_line_find(files.lines, address, &row))
        stack->frames[0] = frame_at(&files, row.file, row.line);
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *function = &scopes.functions[scopes.count - 1 - i];
        stack->frames[i].function = name_of(info, *function);
        if (i + 1 < scopes.count)
            stack->frames[i + 1] = call_site_of(&files, function);
    }
}
