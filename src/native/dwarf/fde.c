#include "native/dwarf/fde.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "native/dwarf/cfi_program.h"
#include "native/elf/debug_file.h"
#include "native/elf/elf_section.h"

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

/* The offset of the entry after the one at `offset`, or 0 at the end. */
static uint64_t next_entry(const struct pv_fde_table *table, uint64_t offset)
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

/* Finds the CIE's pointer encoding. It refuses anything that libdw might parse differently, so both
 * agree on where the instructions start. */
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
static bool are_programs_bounded(const Dwarf_CIE *cie, struct pv_cursor rest)
{
    uint64_t extra;
    if (cie->augmentation[0] == 'z' &&
        !(pv_cursor_varint(&rest, &extra) && pv_cursor_skip(&rest, extra)))
        return false;
    const uint8_t *initial = cie->initial_instructions, *end = cie->initial_instructions_end;
    return initial <= end &&
           pv_cfi_program_is_bounded(pv_cursor_over(initial, (size_t)(end - initial))) &&
           pv_cfi_program_is_bounded(rest);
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
        !are_programs_bounded(&entry.cie, body))
        return false;
    if ((encoding & RELATIVE_MASK) == DW_EH_PE_pcrel)
        fde->start += body_address;
    fde->end = fde->start + length;
    fde->has_instructions = false;
    for (uint8_t byte; !fde->has_instructions && PV_CURSOR_GET(&body, &byte);)
        fde->has_instructions = byte != DW_CFA_nop;
    return fde->start < fde->end;
}

/* Copies an FDE and its CIE out of the table. False for a CIE, and for an entry that is corrupt or
 * of a kind that no linker makes. */
static bool read_fde(const struct pv_fde_table *table, uint64_t offset, struct pv_fde *fde)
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

/* A table without an index is loaded on the sampling thread, where this much takes some 20 ms.
 * Code past the limit is unwound by reading it. */
#define UNINDEXED_LIMIT ((size_t)4 << 20)

/* Entries may share one large CIE, which is then copied for each. */
#define INDEXING_LIMIT (8 * UNINDEXED_LIMIT)

/* The only form of .eh_frame_hdr that linkers make. */
struct search_header {
    uint8_t version, table_encoding, count_encoding, entry_encoding;
    int32_t table;
    uint32_t count;
};

struct search_entry {
    int32_t start, fde; /* from the start of the header */
};

enum {
    ENTRIES_PER_READ = 512
};

static int compare_ranges(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_fde_range *)a)->start,
                      ((const struct pv_fde_range *)b)->start);
}

static void load_table(struct pv_fde_table *table, const struct pv_elf *elf, const char *name)
{
    table->bytes = pv_elf_section_load(elf, name, UNINDEXED_LIMIT, &table->size);
    if (!table->bytes)
        return;
    table->address = pv_elf_section(elf, name)->sh_addr;
    PV_AUTO(pv_fde) fde = {0};
    uint64_t offset = 0;
    size_t work = 0;
    do {
        /* Linkers leave the entries of discarded functions in .debug_frame, at address 0. */
        if (read_fde(table, offset, &fde) && fde.start)
            PV_PUSH(&table->index, (struct pv_fde_range){fde.start, offset});
        work += fde.section.count;
        offset = next_entry(table, offset);
    } while (offset && work < INDEXING_LIMIT);
    PV_SORT(&table->index, compare_ranges);
}

static void open_eh_frame(struct pv_fde_finder *finder, const struct pv_elf *elf)
{
    finder->tried_eh_frame = true;
    const Elf64_Phdr *segment = pv_elf_segment(elf, PT_GNU_EH_FRAME);
    struct search_header header;
    if (segment && PV_ELF_GET_AT(elf, segment->p_vaddr, &header) && header.version == 1 &&
        header.table_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
        header.count_encoding == DW_EH_PE_udata4 &&
        header.entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        finder->header_address = segment->p_vaddr;
        finder->header_count = header.count;
        finder->eh_frame.elf = elf;
    } else {
        load_table(&finder->eh_frame, elf, ".eh_frame");
    }
}

static void open_debug_frame(struct pv_fde_finder *finder, const struct pv_module *module)
{
    finder->tried_debug_frame = true;
    finder->debug_frame.is_debug_frame = true;
    load_table(&finder->debug_frame, module->elf, ".debug_frame");
    if (finder->debug_frame.bytes)
        return;
    PV_AUTO_PTR(pv_elf) debug_file = pv_debug_file_open(module, UNINDEXED_LIMIT);
    if (debug_file)
        load_table(&finder->debug_frame, debug_file, ".debug_frame");
}

static bool search_on_disk(const struct pv_fde_finder *finder, uint64_t address, uint64_t *offset)
{
    const struct pv_elf *elf = finder->eh_frame.elf;
    uint64_t first = finder->header_address + sizeof(struct search_header);
    int64_t wanted = (int64_t)(address - finder->header_address);
    struct search_entry entries[ENTRIES_PER_READ];
    uint64_t low = 0, high = finder->header_count;
    while (high - low > ENTRIES_PER_READ) {
        uint64_t middle = (low + high) / 2;
        if (!PV_ELF_GET_AT(elf, first + middle * sizeof(*entries), &entries[0]))
            return false;
        *(entries[0].start <= wanted ? &low : &high) = middle;
    }
    size_t count = pv_elf_read_at(elf, first + low * sizeof(*entries), entries,
                                  (high - low) * sizeof(*entries)) /
                   sizeof(*entries);
    while (count > 0 && entries[count - 1].start > wanted)
        count--;
    if (count > 0)
        *offset = finder->header_address + (uint64_t)(int64_t)entries[count - 1].fde;
    return count > 0;
}

static bool search_index(const struct pv_fde_table *table, uint64_t address, uint64_t *offset)
{
    size_t low = PV_COUNT_UP_TO(&table->index, start, address);
    if (low > 0)
        *offset = table->index.items[low - 1].offset;
    return low > 0;
}

static bool find_in(const struct pv_fde_finder *finder, const struct pv_fde_table *table,
                    uint64_t address, struct pv_fde *fde)
{
    uint64_t offset;
    bool found = table->elf ? search_on_disk(finder, address, &offset)
                            : search_index(table, address, &offset);
    return found && read_fde(table, offset, fde) && fde->start <= address && address < fde->end;
}

bool pv_fde_find(struct pv_fde_finder *finder, const struct pv_module *module, uint64_t address,
                 struct pv_fde *fde)
{
    if (!finder->tried_eh_frame)
        open_eh_frame(finder, module->elf);
    if (find_in(finder, &finder->eh_frame, address, fde))
        return true;
    if (!finder->tried_debug_frame)
        open_debug_frame(finder, module);
    return find_in(finder, &finder->debug_frame, address, fde);
}

void pv_fde_release(struct pv_fde *fde)
{
    PV_ARRAY_RELEASE(&fde->section);
}

void pv_fde_finder_release(struct pv_fde_finder *finder)
{
    free(finder->eh_frame.bytes);
    free(finder->debug_frame.bytes);
    PV_ARRAY_RELEASE(&finder->eh_frame.index);
    PV_ARRAY_RELEASE(&finder->debug_frame.index);
}
