#include "native/dwarf/fde_entry.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "native/dwarf/cfi_program.h"

/* The FDE of a function of a megabyte has a few tens of kilobytes. */
#define ENTRY_LIMIT ((uint32_t)256 << 10)

#define FORMAT_MASK 0x0f
#define RELATIVE_MASK 0x70

/* The last two are aarch64's, for signing by key B and for tagged memory. */
#define AUGMENTATIONS "PLRSBG"

struct entry_header {
    uint32_t length; /* of what follows this field */
    uint32_t cie;
};

static bool read_table(const struct pv_fde_table *table, uint64_t offset, void *out, size_t size)
{
    if (table->elf)
        return pv_elf_read_at(table->elf, table->address + offset, out, size) == size;
    return pv_cursor_read_at(pv_cursor_over(table->bytes, table->size), offset, out, size);
}

static bool read_header(const struct pv_fde_table *table, uint64_t offset, struct entry_header *out)
{
    return read_table(table, offset, out, sizeof(*out)) && out->length >= sizeof(out->cie) &&
           out->length <= ENTRY_LIMIT;
}

static size_t size_of(struct entry_header header)
{
    return sizeof(header.length) + header.length;
}

uint64_t pv_fde_entry_next(const struct pv_fde_table *table, uint64_t offset)
{
    struct entry_header header;
    return read_header(table, offset, &header) ? offset + size_of(header) : 0;
}

static bool read_number(struct pv_cursor *bytes, uint8_t encoding, uint64_t *value)
{
    uint32_t half;
    if ((encoding & RELATIVE_MASK) == DW_EH_PE_aligned)
        return false;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return PV_CURSOR_GET(bytes, value);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        if (!PV_CURSOR_GET(bytes, &half))
            return false;
        *value = encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)half : half;
        return true;
    default:
        return false;
    }
}

/* It refuses all that libdw might read otherwise, so both agree on where the instructions are. */
static bool find_encoding(const Dwarf_CIE *cie, uint8_t *encoding)
{
    *encoding = DW_EH_PE_absptr;
    if (cie->augmentation[0] != 'z')
        return cie->augmentation[0] == '\0' || strcmp(cie->augmentation, "S") == 0;
    struct pv_cursor data = pv_cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        uint8_t other = 0;
        uint64_t personality;
        if (!strchr(AUGMENTATIONS, *letter) || strchr(letter + 1, *letter))
            return false;
        if (*letter == 'R' && !PV_CURSOR_GET(&data, encoding))
            return false;
        if ((*letter == 'L' || *letter == 'P') && !PV_CURSOR_GET(&data, &other))
            return false;
        if (*letter == 'P' && !read_number(&data, other, &personality))
            return false;
    }
    return true;
}

/* `rest` is what follows the FDE's range. */
static bool are_programs_modest(const Dwarf_CIE *cie, struct pv_cursor rest)
{
    uint64_t extra;
    if (cie->augmentation[0] == 'z' &&
        !(pv_cursor_varint(&rest, &extra) && pv_cursor_skip(&rest, extra)))
        return false;
    const uint8_t *initial = cie->initial_instructions, *end = cie->initial_instructions_end;
    return initial <= end &&
           pv_cfi_program_is_modest(pv_cursor_over(initial, (size_t)(end - initial))) &&
           pv_cfi_program_is_modest(rest);
}

/* libdw does not tell an FDE's range. `body` is what follows the FDE's header. */
static bool read_range(struct pv_fde *fde, struct pv_cursor body, uint64_t body_address)
{
    static const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Elf_Data data = {.d_buf = fde->section.items, .d_size = fde->section.count};
    Dwarf_Off next;
    Dwarf_CFI_Entry entry;
    uint8_t encoding;
    uint64_t length;
    if (dwarf_next_cfi(ident, &data, !fde->is_debug_frame, 0, &next, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry) || !find_encoding(&entry.cie, &encoding) ||
        !read_number(&body, encoding, &fde->start) || !read_number(&body, encoding, &length) ||
        !are_programs_modest(&entry.cie, body))
        return false;
    if ((encoding & RELATIVE_MASK) == DW_EH_PE_pcrel)
        fde->start += body_address;
    fde->end = fde->start + length;
    fde->has_instructions = false;
    for (uint8_t byte; !fde->has_instructions && PV_CURSOR_GET(&body, &byte);)
        fde->has_instructions = byte != DW_CFA_nop;
    return fde->start < fde->end;
}

bool pv_fde_entry_read(const struct pv_fde_table *table, uint64_t offset, struct pv_fde *fde)
{
    struct entry_header header, cie;
    if (!read_header(table, offset, &header) ||
        header.cie == (table->is_debug_frame ? DW_CIE_ID_32 : 0))
        return false;
    /* .debug_frame counts from its start, and .eh_frame backwards from the field. */
    uint64_t cie_offset =
        table->is_debug_frame ? header.cie : offset + sizeof(header.length) - header.cie;
    if (!read_header(table, cie_offset, &cie))
        return false;
    fde->section.count = size_of(cie) + size_of(header);
    PV_RESERVE(&fde->section, fde->section.count);
    uint8_t *entry = fde->section.items + size_of(cie);
    if (!read_table(table, cie_offset, fde->section.items, size_of(cie)) ||
        !read_table(table, offset, entry, size_of(header)))
        return false;
    header.cie = table->is_debug_frame ? 0 : (uint32_t)(size_of(cie) + sizeof(header.length));
    memcpy(fde->section.items, &cie, sizeof(cie));
    memcpy(entry, &header, sizeof(header));
    fde->is_debug_frame = table->is_debug_frame;
    fde->section_address = table->address + offset - size_of(cie);
    return read_range(fde, pv_cursor_over(entry + sizeof(header), size_of(header) - sizeof(header)),
                      table->address + offset + sizeof(header));
}
