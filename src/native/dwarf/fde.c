#include "native/dwarf/fde.h"

#include <dwarf.h>

#include "native/dwarf/fde_entry.h"
#include "native/elf/debug_file.h"
#include "native/elf/elf_section.h"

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
        if (pv_fde_entry_read(table, offset, &fde) && fde.start)
            PV_PUSH(&table->index, (struct pv_fde_range){fde.start, offset});
        work += fde.section.count;
        offset = pv_fde_entry_next(table, offset);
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
    return found && pv_fde_entry_read(table, offset, fde) && fde->start <= address &&
           address < fde->end;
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
