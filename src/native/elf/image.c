#include "native/elf/image.h"

#include <elf.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "target/fs/files.h"
#include "target/memory/memory.h"

enum {
    DYNAMIC_ENTRIES = 256, /* a real dynamic section has far fewer */
    CHAIN_LIMIT = 256,     /* symbols with one hash */
    NAME_LIMIT = 128,
};

static bool read_bytes(const struct pv_image *image, pv_address address, void *out, size_t size)
{
    return pv_cursor_read_at(pv_cursor_over(image->head, image->head_size),
                             address - image->first->start, out, size) ||
           pv_memory_read(image->process, address, out, size);
}

static void read_dynamic_section(struct pv_image *image, const Elf64_Phdr *segment)
{
    Elf64_Dyn entries[DYNAMIC_ENTRIES];
    size_t size = pv_memory_read_some(image->process, image->bias + segment->p_vaddr, entries,
                                      PV_MIN(segment->p_memsz, sizeof(entries)));
    for (size_t i = 0; i < size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
        /* glibc adds the bias to these in place; musl does not. */
        pv_address address = entries[i].d_un.d_ptr;
        if (address < image->first->start)
            address += image->bias;
        if (entries[i].d_tag == DT_SYMTAB)
            image->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            image->strings = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            image->gnu_hash = address;
        else if (entries[i].d_tag == DT_HASH)
            image->sysv_hash = address;
    }
    if (image->gnu_hash &&
        !read_bytes(image, image->gnu_hash, &image->gnu_header, sizeof(image->gnu_header)))
        image->gnu_header.bucket_count = 0;
}

/* A file that is mapped as data has its header too, but no code where its segments say. */
static bool is_loaded_as(const struct pv_image *image, const struct pv_mappings *mappings,
                         const Elf64_Phdr *segment)
{
    const struct pv_mapping *mapping = pv_mappings_find(mappings, image->bias + segment->p_vaddr);
    return mapping && (mapping->executable || !(segment->p_flags & PF_X));
}

static bool read_image(struct pv_image *image, const struct pv_mappings *mappings)
{
    image->head_size =
        pv_memory_read_some(image->process, image->first->start, image->head, sizeof(image->head));
    struct pv_cursor file = pv_cursor_over(image->head, image->head_size);
    Elf64_Ehdr header;
    if (!PV_CURSOR_GET_AT(file, 0, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || !pv_cursor_skip(&file, header.e_phoff))
        return false;
    image->is_executable = image->first->start + header.e_phoff == image->process->program_headers;

    bool has_bias = false;
    Elf64_Phdr segment;
    for (unsigned i = 0; i < header.e_phnum && PV_CURSOR_GET(&file, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC && has_bias)
            read_dynamic_section(image, &segment);
        if (segment.p_type != PT_LOAD)
            continue;
        if (!has_bias)
            image->bias = image->first->start - (segment.p_vaddr - segment.p_offset);
        has_bias = true;
        if (!is_loaded_as(image, mappings, &segment))
            return false;
        pv_address start = image->bias + segment.p_vaddr;
        image->end = PV_MAX(image->end, start + segment.p_memsz);
        if ((segment.p_flags & PF_X) && !image->code)
            image->code = start;
        if ((segment.p_flags & PF_W) && image->data_count < PV_IMAGE_DATA_SEGMENTS)
            image->data[image->data_count++] = (struct pv_segment){start, start + segment.p_memsz};
    }
    return has_bias;
}

/* Reading a mapping of a device or of a data file can have effects, and costs the target page
 * faults. The segments of a loaded file lie side by side, and one of them is code. */
static bool leads_to_code(const struct pv_mappings *mappings, const struct pv_mapping *first)
{
    const struct pv_mapping *end = mappings->list.items + mappings->list.count;
    for (const struct pv_mapping *next = first; next < end && next - first < 8; next++)
        if (next->executable && next->inode == first->inode)
            return true;
    return false;
}

void pv_images_find(struct pv_images *images, struct pv_process *process,
                    const struct pv_mappings *mappings)
{
    images->list.count = 0;
    PV_EACH (mapping, &mappings->list) {
        if (mapping->inode == 0 || mapping->offset != 0 || !mapping->readable ||
            !leads_to_code(mappings, mapping))
            continue;
        struct pv_image image = {.process = process, .first = mapping};
        if (!read_image(&image, mappings))
            continue;
        PV_PUSH(&images->list, image);
        if (image.is_executable) {
            images->list.items[images->list.count - 1] = images->list.items[0];
            images->list.items[0] = image;
        }
    }
}

void pv_images_release(struct pv_images *images)
{
    PV_ARRAY_RELEASE(&images->list);
}

static pv_address symbol_if_named(const struct pv_image *image, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[NAME_LIMIT];
    size_t size = strlen(name) + 1;
    if (size > sizeof(found) ||
        !read_bytes(image, image->symbols + index * sizeof(symbol), &symbol, sizeof(symbol)) ||
        symbol.st_shndx == SHN_UNDEF ||
        !read_bytes(image, image->strings + symbol.st_name, found, size) ||
        memcmp(found, name, size) != 0)
        return 0;
    return image->bias + symbol.st_value;
}

static uint32_t table_word(const struct pv_image *image, pv_address table, uint64_t index)
{
    uint32_t word = 0;
    return read_bytes(image, table + index * sizeof(word), &word, sizeof(word)) ? word : 0;
}

/* By the table's Bloom filter, as the dynamic linker does it. An empty word is left to the table,
 * as a saved image of memory may have zeros for it. */
static bool is_filtered_out(const struct pv_image *image, uint32_t hash)
{
    enum {
        BITS = 64
    };
    const struct pv_gnu_hash_header *header = &image->gnu_header;
    uint64_t word, index = hash / BITS & (header->filter_words - 1);
    uint32_t second = hash >> header->filter_shift % 32;
    return read_bytes(image, image->gnu_hash + sizeof(*header) + index * sizeof(word), &word,
                      sizeof(word)) &&
           word && !(word >> hash % BITS & word >> second % BITS & 1);
}

static pv_address look_up_gnu(const struct pv_image *image, const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    struct pv_gnu_hash_header header = image->gnu_header;
    if (header.bucket_count == 0 || is_filtered_out(image, hash))
        return 0;
    pv_address buckets = image->gnu_hash + sizeof(header) + header.filter_words * sizeof(uint64_t);
    uint32_t index = table_word(image, buckets, hash % header.bucket_count);
    for (int step = 0; index && index >= header.first_symbol && step < CHAIN_LIMIT;
         step++, index++) {
        uint32_t link =
            table_word(image, buckets, (uint64_t)header.bucket_count + index - header.first_symbol);
        pv_address found = (link | 1) == (hash | 1) ? symbol_if_named(image, index, name) : 0;
        if (found || (link & 1))
            return found;
    }
    return 0;
}

static pv_address look_up_sysv(const struct pv_image *image, const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint64_t buckets = table_word(image, image->sysv_hash, 0);
    uint32_t index = buckets ? table_word(image, image->sysv_hash, 2 + hash % buckets) : 0;
    for (int step = 0; index && step < CHAIN_LIMIT; step++) {
        pv_address found = symbol_if_named(image, index, name);
        if (found)
            return found;
        index = table_word(image, image->sysv_hash, 2 + buckets + index);
    }
    return 0;
}

pv_address pv_image_dynamic_symbol(const struct pv_image *image, const char *name)
{
    if (image->gnu_hash)
        return look_up_gnu(image, name);
    return image->sysv_hash ? look_up_sysv(image, name) : 0;
}

enum {
    /* A table is read whole. An executable with a larger one falls back on the other ways. */
    TABLE_SIZE_LIMIT = 8 << 20
};

pv_address pv_image_section(const struct pv_image *image, const char *name)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_mapped(image->process, image->first));
    const Elf64_Shdr *section = elf ? pv_elf_section(elf, name) : NULL;
    return section ? image->bias + section->sh_addr : 0;
}

/* With a NUL after it. NULL if it is too large or unreadable. */
static void *load(const struct pv_elf *elf, uint64_t offset, uint64_t size)
{
    PV_AUTO_FREE void *bytes = size <= TABLE_SIZE_LIMIT ? pv_alloc(size + 1, 1) : NULL;
    return bytes && pv_elf_read(elf, offset, bytes, size) ? PV_TAKE(bytes) : NULL;
}

pv_address pv_image_static_symbol(const struct pv_image *image, const char *name)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_mapped(image->process, image->first));
    struct pv_symbol_table table = pv_symbol_table_full(elf);
    if (table.count == 0)
        return 0;
    PV_AUTO_FREE Elf64_Sym *symbols = load(elf, table.offset, table.count * sizeof(*symbols));
    PV_AUTO_FREE char *names = symbols ? load(elf, table.strings, table.strings_size) : NULL;
    for (size_t i = 0; names && i < table.count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < table.strings_size &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return image->bias + symbols[i].st_value;
    return 0;
}
