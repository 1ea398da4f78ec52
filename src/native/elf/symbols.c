#include "native/elf/symbols.h"

#include <string.h>

#include "base/alloc.h"

enum {
    NAME_LIMIT = 4096,       /* deep templates reach this, and are past demangling anyway */
    DYNAMIC_LIMIT = 256,     /* entries; a file has about thirty */
    BUCKET_LIMIT = 1 << 20,  /* one for every few symbols */
    HASH_CHAIN_LIMIT = 4096, /* a chain has a few entries */
};

static struct pv_symbol_table from_sections(const struct pv_elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        const Elf64_Shdr *section = &elf->sections.items[i];
        if (section->sh_type != type || section->sh_link >= elf->sections.count)
            continue;
        const Elf64_Shdr *strings = &elf->sections.items[section->sh_link];
        return (struct pv_symbol_table){elf, section->sh_offset,
                                        section->sh_size / sizeof(Elf64_Sym), strings->sh_offset,
                                        strings->sh_size};
    }
    return (struct pv_symbol_table){0};
}

struct pv_symbol_table pv_symbol_table_full(const struct pv_elf *elf)
{
    return elf ? from_sections(elf, SHT_SYMTAB) : (struct pv_symbol_table){0};
}

static uint64_t nth_dynamic_value(const struct pv_elf *elf, int64_t tag, size_t index)
{
    const Elf64_Phdr *segment = pv_elf_segment(elf, PT_DYNAMIC);
    Elf64_Dyn entries[DYNAMIC_LIMIT];
    size_t size = segment ? pv_elf_read_at(elf, segment->p_vaddr, entries, sizeof(entries)) : 0;
    for (size_t i = 0; i < size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag && index-- == 0)
            return entries[i].d_un.d_val;
    return 0;
}

static uint64_t dynamic_value(const struct pv_elf *elf, int64_t tag)
{
    return nth_dynamic_value(elf, tag, 0);
}

/* In memory, glibc has relocated these addresses; musl and the vDSO have not. */
static uint64_t dynamic_address(const struct pv_elf *elf, int64_t tag)
{
    uint64_t address = dynamic_value(elf, tag);
    return !address || pv_elf_segment_at(elf, address) ? address : address - elf->copied_bias;
}

/* The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(const struct pv_elf *elf, uint64_t address)
{
    struct pv_gnu_hash_header header;
    if (!PV_ELF_GET_AT(elf, address, &header) || header.bucket_count > BUCKET_LIMIT)
        return 0;
    uint64_t buckets_address = address + sizeof(header) + header.filter_words * sizeof(uint64_t);
    PV_AUTO_FREE uint32_t *buckets = pv_alloc(header.bucket_count + 1, sizeof(*buckets));
    size_t size = header.bucket_count * sizeof(*buckets);
    if (pv_elf_read_at(elf, buckets_address, buckets, size) != size)
        return 0;
    uint64_t last = 0;
    for (size_t i = 0; i < header.bucket_count; i++)
        last = PV_MAX(last, buckets[i]);
    uint64_t chain = buckets_address + size + (last - header.first_symbol) * sizeof(uint32_t);
    for (size_t i = 0; i < HASH_CHAIN_LIMIT; i++) {
        uint32_t link;
        if (!PV_ELF_GET_AT(elf, chain + i * sizeof(link), &link) || (link & 1))
            return last + i + 1;
    }
    return 0;
}

static uint64_t count_dynamic(const struct pv_elf *elf)
{
    uint64_t hash = dynamic_address(elf, DT_HASH);
    uint32_t count;
    if (hash && PV_ELF_GET_AT(elf, hash + sizeof(count), &count))
        return count;
    hash = dynamic_address(elf, DT_GNU_HASH);
    return hash ? count_by_gnu_hash(elf, hash) : 0;
}

static uint64_t dynamic_offset(const struct pv_elf *elf, int64_t tag)
{
    uint64_t address = dynamic_address(elf, tag);
    const Elf64_Phdr *segment = pv_elf_segment_at(elf, address);
    return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

struct pv_symbol_table pv_symbol_table_dynamic(const struct pv_elf *elf)
{
    struct pv_symbol_table table = from_sections(elf, SHT_DYNSYM);
    if (table.count)
        return table;
    table = (struct pv_symbol_table){elf, dynamic_offset(elf, DT_SYMTAB), 0,
                                     dynamic_offset(elf, DT_STRTAB), dynamic_value(elf, DT_STRSZ)};
    if (table.offset && table.strings)
        table.count = count_dynamic(elf);
    return table;
}

char *pv_symbol_table_string(const struct pv_symbol_table *table, uint32_t offset)
{
    if (offset >= table->strings_size)
        return NULL;
    char name[NAME_LIMIT];
    size_t size = PV_MIN(sizeof(name), table->strings_size - offset);
    if (!pv_elf_read(table->elf, table->strings + offset, name, size) || name[0] == '\0')
        return NULL;
    return pv_strndup(name, strnlen(name, size));
}

char *pv_symbol_table_dynamic_string(const struct pv_elf *elf, int64_t tag, size_t index)
{
    uint32_t offset = (uint32_t)nth_dynamic_value(elf, tag, index);
    if (offset == 0)
        return NULL;
    struct pv_symbol_table table = pv_symbol_table_dynamic(elf);
    return pv_symbol_table_string(&table, offset);
}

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

/* The name that a programmer wrote is exported, has the fewest underscores in front, and is the
 * shortest: `read` rather than `__read` or `__GI___libc_read`. Lower is better. */
static uint64_t obscurity(const struct pv_symbol *symbol, const char *name)
{
    return (uint64_t)symbol->is_local << 32 | strspn(name, "_") << 16 | strcspn(name, "@");
}

char *pv_symbols_find(const struct pv_symbols *symbols, uint64_t address)
{
    size_t end = PV_COUNT_UP_TO(&symbols->list, address, address);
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
