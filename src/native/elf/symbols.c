#include "native/elf/symbols.h"

#include <string.h>

enum {
    SYMBOL_LIMIT = 4 << 20, /* the largest libraries have about a million; this takes 64 MB */
    SYMBOLS_PER_READ = 1024,
    /* How many symbols before an address may be aliases, or lie inside the one that holds it. */
    NEIGHBOUR_LIMIT = 64,
};

static int compare_symbols(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_symbol *)a)->address,
                      ((const struct pv_symbol *)b)->address);
}

/* Assembly often gives its functions no type. */
static bool is_function(const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_size > 0 && symbol->st_size <= UINT32_MAX &&
           symbol->st_name <= INT32_MAX;
}

void pv_symbols_load(struct pv_symbols *symbols, struct pv_symbol_table table)
{
    symbols->table = table;
    uint64_t total = PV_MIN(table.count, (uint64_t)SYMBOL_LIMIT);
    Elf64_Sym batch[SYMBOLS_PER_READ];
    for (uint64_t done = 0; done < total; done += SYMBOLS_PER_READ) {
        size_t count = PV_MIN(total - done, PV_COUNT(batch));
        if (!pv_elf_read(table.elf, table.offset + done * sizeof(*batch), batch,
                         count * sizeof(*batch)))
            break;
        for (const Elf64_Sym *entry = batch; entry < batch + count; entry++)
            if (is_function(entry))
                PV_PUSH(&symbols->list,
                        (struct pv_symbol){entry->st_value, (uint32_t)entry->st_size,
                                           entry->st_name,
                                           ELF64_ST_BIND(entry->st_info) == STB_LOCAL});
    }
    PV_SORT(&symbols->list, compare_symbols);
}

static size_t count_up_to(const struct pv_symbols *symbols, uint64_t address)
{
    return PV_COUNT_UP_TO(&symbols->list, address, address);
}

/* The name that a programmer wrote is exported, has the fewest underscores in front, and is the
 * shortest: `read` rather than `__read` or `__GI___libc_read`. Lower is better. */
static uint64_t obscurity(const struct pv_symbol *symbol, const char *name)
{
    return (uint64_t)symbol->is_local << 32 | strspn(name, "_") << 16 | strcspn(name, "@");
}

char *pv_symbols_find(const struct pv_symbols *symbols, uint64_t address)
{
    size_t end = count_up_to(symbols, address);
    const struct pv_symbol *best = NULL;
    char *best_name = NULL;
    for (size_t back = 1; back <= end && back <= NEIGHBOUR_LIMIT; back++) {
        const struct pv_symbol *symbol = &symbols->list.items[end - back];
        if (best && symbol->address != best->address)
            break;
        if (address - symbol->address >= symbol->size)
            continue;
        PV_AUTO_FREE char *name = pv_symbol_table_string(&symbols->table, symbol->name);
        if (name && (!best || obscurity(symbol, name) < obscurity(best, best_name))) {
            best = symbol;
            free(best_name);
            best_name = PV_TAKE(name);
        }
    }
    return best_name;
}

void pv_symbols_release(struct pv_symbols *symbols)
{
    PV_ARRAY_RELEASE(&symbols->list);
}
