#include "native/dwarf/dwarf_file.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "native/dwarf/leb128.h"
#include "native/elf/elf_section.h"

/* All of the DWARF may end up in memory. A file with more is symbolized without it. */
#define DWARF_LIMIT ((uint64_t)256 << 20)

/* An entry's strings are nearly always in another section, which leaves it far smaller. */
#define ENTRY_SIZE 512

/* libdw keeps a table of abbreviations for each unit, even if all share one, and ends the program
 * if it runs out of memory. A table costs its bytes, and so much for each entry. */
#define ABBREVIATIONS_LIMIT ((uint64_t)512 << 20)
#define ABBREVIATION_COST 96

static const char *const wanted[] = {
    ".debug_info",     ".debug_abbrev", ".debug_line",   ".debug_str",      ".debug_str_offsets",
    ".debug_line_str", ".debug_addr",   ".debug_ranges", ".debug_rnglists",
};

static void need(struct pv_dwarf_section *section, uint64_t offset, size_t size)
{
    if (!section->has_page || offset >= section->size)
        return;
    uint64_t end = PV_MIN(offset + size, section->size);
    for (uint64_t at = offset & ~(PV_PAGE_SIZE - 1); at < end; at += PV_PAGE_SIZE) {
        bool *has_page = &section->has_page[at / PV_PAGE_SIZE];
        *has_page =
            *has_page || pv_elf_read(section->elf, section->offset + at, section->bytes + at,
                                     PV_MIN(PV_PAGE_SIZE, section->size - at));
    }
}

void pv_dwarf_section_need_entry(struct pv_dwarf_section *section, uint64_t offset)
{
    need(section, offset, ENTRY_SIZE);
}

/* 64-bit DWARF is for sections past the limit anyway. Its escape value fails here as too long a
 * length. */
static size_t need_unit_start(struct pv_dwarf_section *section, uint64_t offset)
{
    pv_dwarf_section_need_entry(section, offset);
    struct pv_cursor unit = pv_cursor_over(section->bytes, section->size);
    uint32_t length;
    if (!pv_cursor_skip(&unit, offset) || !PV_CURSOR_GET(&unit, &length) || length == 0 ||
        length > unit.left)
        return 0;
    return sizeof(length) + length;
}

size_t pv_dwarf_section_need_unit(struct pv_dwarf_section *section, uint64_t offset)
{
    size_t size = need_unit_start(section, offset);
    need(section, offset, size);
    return size;
}

/* Returns how many sections there are to load. */
static size_t choose(const struct pv_elf *elf, struct pv_synthetic_elf_section *sections)
{
    size_t count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < PV_COUNT(wanted); i++) {
        uint64_t size = pv_elf_section_size(elf, pv_elf_section(elf, wanted[i]));
        if (size > DWARF_LIMIT - total)
            return 0;
        total += size;
        if (size)
            sections[count++] = (struct pv_synthetic_elf_section){.name = wanted[i], .size = size};
    }
    return count;
}

static bool fill(struct pv_dwarf_file *file, const struct pv_elf *elf,
                 const struct pv_synthetic_elf_section *room)
{
    const Elf64_Shdr *header = pv_elf_section(elf, room->name);
    struct pv_dwarf_section *large = strcmp(room->name, ".debug_info") == 0   ? &file->info
                                     : strcmp(room->name, ".debug_line") == 0 ? &file->line
                                                                              : NULL;
    struct pv_cursor *small = strcmp(room->name, ".debug_abbrev") == 0     ? &file->abbreviations
                              : strcmp(room->name, ".debug_str") == 0      ? &file->strings
                              : strcmp(room->name, ".debug_line_str") == 0 ? &file->line_strings
                                                                           : NULL;
    if (small)
        *small = pv_cursor_over(room->bytes, room->size);
    if (large)
        *large = (struct pv_dwarf_section){elf, header->sh_offset, room->bytes, room->size, NULL};
    if (!large || (header->sh_flags & SHF_COMPRESSED))
        return pv_elf_section_read(elf, header, room->bytes, room->size);
    large->has_page = pv_alloc(room->size / PV_PAGE_SIZE + 1, sizeof(bool));
    return true;
}

static uint64_t cost_of_abbreviations(struct pv_cursor table)
{
    uint64_t cost = table.left;
    while (table.left && *table.next) {
        cost += ABBREVIATION_COST;
        pv_leb128_read(&table, false); /* its code */
        pv_leb128_read(&table, false); /* its tag */
        pv_cursor_skip(&table, 1);     /* whether it has children */
        for (uint32_t name = 1, form = 0; name || form;) {
            name = (uint32_t)pv_leb128_read(&table, false);
            form = (uint32_t)pv_leb128_read(&table, false);
            if (form == DW_FORM_implicit_const)
                pv_leb128_read(&table, true);
        }
    }
    return cost - table.left;
}

static struct pv_cursor abbreviations_of(const struct pv_dwarf_file *file, size_t unit)
{
    struct pv_cursor info = pv_cursor_over(file->info.bytes, file->info.size);
    struct pv_cursor table = file->abbreviations;
    uint16_t version = 0;
    uint32_t offset = 0;
    PV_CURSOR_GET_AT(info, unit + sizeof(uint32_t), &version);
    /* DWARF 5 has the unit's type and the size of an address before it. */
    PV_CURSOR_GET_AT(info, unit + sizeof(uint32_t) + sizeof(version) + (version >= 5 ? 2 : 0),
                     &offset);
    return pv_cursor_skip(&table, offset) ? table : (struct pv_cursor){0};
}

/* Loads the start of each unit. False if their abbreviation tables would take libdw too much
 * memory. */
static bool list_units(struct pv_dwarf_file *file)
{
    uint64_t cost = 0;
    size_t offset = 0;
    for (size_t size; (size = need_unit_start(&file->info, offset)); offset += size) {
        cost += cost_of_abbreviations(abbreviations_of(file, offset));
        if (cost > ABBREVIATIONS_LIMIT)
            return false;
    }
    /* libdw is to stop there too. */
    if (offset < file->info.size)
        memset(file->info.bytes + offset, 0, PV_MIN(file->info.size - offset, sizeof(uint64_t)));
    return true;
}

void pv_dwarf_file_load(struct pv_dwarf_file *file, const struct pv_elf *elf)
{
    struct pv_synthetic_elf_section sections[PV_COUNT(wanted) + 1];
    size_t count = choose(elf, sections);
    if (count == 0)
        return;
    /* libdw refuses a file of nothing but strings, which dwz can make. */
    sections[count] =
        (struct pv_synthetic_elf_section){.name = ".debug_frame", .size = sizeof(uint32_t)};
    pv_synthetic_elf_lay_out(&file->synthetic, elf->header.e_machine, sections, count + 1);
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < count; i++)
        is_whole = fill(file, elf, &sections[i]);
    Elf *handle = is_whole && list_units(file) ? pv_synthetic_elf_open(&file->synthetic) : NULL;
    file->dwarf = handle ? dwarf_begin_elf(handle, DWARF_C_READ, NULL) : NULL;
    if (!file->dwarf)
        pv_dwarf_file_release(file);
}

void pv_dwarf_file_release(struct pv_dwarf_file *file)
{
    dwarf_end(file->dwarf);
    pv_synthetic_elf_release(&file->synthetic);
    free(file->info.has_page);
    free(file->line.has_page);
    *file = (struct pv_dwarf_file){0};
}
