#include "native/symbolize/plt.h"

#include "native/code/code.h"
#include "native/elf/symbols.h"

enum {
    RELOCATION_LIMIT = 4 << 20, /* the largest libraries have about a million */
    RELOCATIONS_PER_READ = 1024,
};

static const struct {
    const char *stubs, *relocations;
} kinds[] = {
    {".plt", ".rela.plt"},
    {".plt.sec", ".rela.plt"},
    {".plt.got", ".rela.dyn"},
};

/* The number of the symbol whose address the loader puts in `slot`, or 0. */
static uint64_t symbol_for(const struct pv_elf *elf, const Elf64_Shdr *relocations, uint64_t slot)
{
    Elf64_Rela batch[RELOCATIONS_PER_READ];
    uint64_t total = PV_MIN(relocations->sh_size / sizeof(*batch), (uint64_t)RELOCATION_LIMIT);
    for (uint64_t done = 0; done < total; done += RELOCATIONS_PER_READ) {
        size_t count = PV_MIN(total - done, PV_COUNT(batch));
        if (!pv_elf_read(elf, relocations->sh_offset + done * sizeof(*batch), batch,
                         count * sizeof(*batch)))
            break;
        for (size_t i = 0; i < count; i++)
            if (batch[i].r_offset == slot)
                return ELF64_R_SYM(batch[i].r_info);
    }
    return 0;
}

static char *dynamic_name(const struct pv_elf *elf, uint64_t number)
{
    struct pv_symbol_table table = pv_symbol_table_dynamic(elf);
    Elf64_Sym symbol;
    if (number >= table.count ||
        !pv_elf_read(elf, table.offset + number * sizeof(symbol), &symbol, sizeof(symbol)))
        return NULL;
    return pv_symbol_table_string(&table, symbol.st_name);
}

char *pv_plt_target(const struct pv_elf *elf, uint64_t address)
{
    for (size_t i = 0; i < PV_COUNT(kinds); i++) {
        const Elf64_Shdr *stubs = pv_elf_section(elf, kinds[i].stubs);
        if (!stubs || address - stubs->sh_addr >= stubs->sh_size)
            continue;
        struct pv_machine_code code = {.elf = elf};
        uint64_t slot = pv_code_stub_slot(&code, stubs, address);
        const Elf64_Shdr *relocations = pv_elf_section(elf, kinds[i].relocations);
        return slot && relocations ? dynamic_name(elf, symbol_for(elf, relocations, slot)) : NULL;
    }
    return NULL;
}
