#include "native/symbolize/go_table.h"

#include "base/alloc.h"
#include "native/code/code.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    NAME_LIMIT = 1024,
    FUNCTION_LIMIT = 1 << 24,
    FRAME_SIZES_LIMIT = 8 << 10, /* a function has some four bytes for each return */
    FRAME_SIZE_LIMIT = 1 << 30,
    /* In a function's record, where 1.20 added a field. */
    FLAGS_OFFSET_1_18 = 37,
    FLAGS_OFFSET_1_20 = 41,
    IS_TOP_FRAME = 1 << 0,
    WRITES_SP = 1 << 1,
    TEXT_IN_MODULE_DATA = 176,
};

struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, frame_sizes, functions; /* from the header's start */
};

/* Sorted by `start`. One more follows the last, for its end. */
struct index_entry {
    uint32_t start, record;
};

struct record {
    uint32_t start, name, arguments, defer_return, frame_sizes;
};

/* From Go 1.26 the header no longer says where the code starts. */
static uint64_t text_of(const struct pv_elf *elf, const struct header *header)
{
    const Elf64_Shdr *module = pv_elf_section(elf, ".go.module");
    uint64_t text = header->text;
    if (!text && module && !PV_ELF_GET_AT(elf, module->sh_addr + TEXT_IN_MODULE_DATA, &text))
        return 0;
    return text;
}

static void open_table(struct pv_go_table *table, const struct pv_elf *elf)
{
    table->is_opened = true;
    const Elf64_Shdr *section =
        pv_elf_section(elf, ".gopclntab") ?: pv_elf_section(elf, ".data.rel.ro.gopclntab");
    struct header header;
    if (!section || !PV_ELF_GET_AT(elf, section->sh_addr, &header) ||
        (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
        header.instruction_size != PV_INSTRUCTION_ALIGNMENT ||
        header.pointer_size != sizeof(uint64_t) || header.function_count > FUNCTION_LIMIT)
        return;
    table->text = text_of(elf, &header);
    table->elf = table->text ? elf : NULL;
    table->names = section->sh_addr + header.names;
    table->frame_sizes = section->sh_addr + header.frame_sizes;
    table->functions = section->sh_addr + header.functions;
    table->count = header.function_count;
    table->flags_offset = header.magic == MAGIC_1_18 ? FLAGS_OFFSET_1_18 : FLAGS_OFFSET_1_20;
}

static bool search(const struct pv_go_table *table, uint64_t offset, struct index_entry *found)
{
    for (uint64_t low = 0, high = table->count; low < high;) {
        uint64_t middle = (low + high) / 2;
        struct index_entry pair[2];
        if (!PV_ELF_GET_AT(table->elf, table->functions + middle * sizeof(*pair), &pair))
            return false;
        *found = pair[0];
        if (offset < pair[0].start)
            high = middle;
        else if (offset >= pair[1].start)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

bool pv_go_table_find(struct pv_go_table *table, const struct pv_elf *elf, uint64_t address,
                      struct pv_go_function *function)
{
    if (!table->is_opened)
        open_table(table, elf);
    struct index_entry entry;
    struct record record;
    uint8_t flags;
    if (!table->elf || !search(table, address - table->text, &entry) ||
        !PV_ELF_GET_AT(elf, table->functions + entry.record, &record) ||
        !PV_ELF_GET_AT(elf, table->functions + entry.record + table->flags_offset, &flags) ||
        record.start != entry.start)
        return false;
    *function = (struct pv_go_function){
        .start = table->text + entry.start,
        .name = record.name,
        .frame_sizes = record.frame_sizes,
        .is_root = flags & IS_TOP_FRAME,
        .switches_stacks = flags & WRITES_SP,
    };
    return true;
}

char *pv_go_table_name(const struct pv_go_table *table, const struct pv_go_function *function)
{
    char name[NAME_LIMIT];
    size_t size = pv_elf_read_at(table->elf, table->names + function->name, name, sizeof(name));
    return size && *name ? pv_strndup(name, strnlen(name, size)) : NULL;
}

/* The pcsp table is pairs of varints: a change in the frame's size, with its sign in the lowest
 * bit, and the length of the code that has the new size. */
int32_t pv_go_table_frame_size(const struct pv_go_table *table,
                               const struct pv_go_function *function, uint64_t address)
{
    uint8_t bytes[FRAME_SIZES_LIMIT];
    struct pv_cursor steps =
        pv_cursor_over(bytes, pv_elf_read_at(table->elf, table->frame_sizes + function->frame_sizes,
                                             bytes, function->frame_sizes ? sizeof(bytes) : 0));
    int64_t size = -1;
    uint64_t end = function->start;
    for (uint64_t change, length; pv_cursor_varint(&steps, &change) && change &&
                                  change <= UINT32_MAX && pv_cursor_varint(&steps, &length);) {
        size += change & 1 ? -(int64_t)(change / 2) - 1 : (int64_t)(change / 2);
        end += length * PV_INSTRUCTION_ALIGNMENT;
        if (address < end)
            return size >= 0 && size < FRAME_SIZE_LIMIT ? (int32_t)size : -1;
    }
    return -1;
}
