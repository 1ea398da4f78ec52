#include "native/dwarf_file.h"

#include "native/elf_section.h"

/* The sections are held in memory. A file with more is named by its symbols. */
#define DWARF_LIMIT ((uint64_t)256 << 20)

static const char *const wanted[] = {
    ".debug_info",     ".debug_abbrev", ".debug_line",   ".debug_str",      ".debug_str_offsets",
    ".debug_line_str", ".debug_addr",   ".debug_ranges", ".debug_rnglists",
};

/* Returns how many sections there are to load. */
static size_t choose(const struct pv_elf *elf, struct pv_excerpt_section *sections)
{
    size_t count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < PV_COUNT(wanted); i++) {
        uint64_t size = pv_elf_section_size(elf, pv_elf_section(elf, wanted[i]));
        if (size > DWARF_LIMIT - total)
            return 0;
        total += size;
        if (size)
            sections[count++] = (struct pv_excerpt_section){.name = wanted[i], .size = size};
    }
    return count;
}

void pv_dwarf_file_load(struct pv_dwarf_file *file, const struct pv_elf *elf)
{
    struct pv_excerpt_section sections[PV_COUNT(wanted) + 1];
    size_t count = choose(elf, sections);
    if (count == 0)
        return;
    /* libdw refuses a file of nothing but strings, which dwz can make. */
    sections[count] = (struct pv_excerpt_section){.name = ".debug_frame", .size = sizeof(uint32_t)};
    pv_excerpt_lay_out(&file->excerpt, elf->header.e_machine, sections, count + 1);
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < count; i++)
        is_whole = pv_elf_section_read(elf, pv_elf_section(elf, sections[i].name),
                                       sections[i].bytes, sections[i].size);
    Elf *handle = is_whole ? pv_excerpt_open(&file->excerpt) : NULL;
    file->dwarf = handle ? dwarf_begin_elf(handle, DWARF_C_READ, NULL) : NULL;
    if (!file->dwarf)
        pv_excerpt_release(&file->excerpt);
}

void pv_dwarf_file_release(struct pv_dwarf_file *file)
{
    dwarf_end(PV_TAKE(file->dwarf));
    pv_excerpt_release(&file->excerpt);
}
