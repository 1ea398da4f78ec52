/* Locates symbol tables, by their sections or else through the dynamic segment. */
#include <string.h>

#include "base/alloc.h"
#include "native/elf/symbols.h"

enum {
    NAME_LIMIT = 4096,       /* deep templates reach this, and are past demangling anyway */
    DYNAMIC_LIMIT = 256,     /* entries; a file has about thirty */
    BUCKET_LIMIT = 1 << 20,  /* one for every few symbols */
    HASH_CHAIN_LIMIT = 4096, /* a chain has a few entries */
};

struct gnu_hash_header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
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
    struct gnu_hash_header header;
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
