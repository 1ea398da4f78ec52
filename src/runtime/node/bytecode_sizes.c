#include "runtime/node/bytecode_sizes.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "native/elf/elf_file.h"
#include "target/fs/files.h"
#include "target/memory/memory.h"

#define SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
/* Each row starts with four prefixes and a breakpoint, none of which has an operand. In the first
 * row, the breakpoints of each other size follow. */
#define ROW_START "\1\1\1\1\1"
#define TABLE_START ROW_START "\2\3\4\5\5\6"

enum {
    TABLE_SIZE = sizeof(struct pv_node_bytecode_sizes), /* at most */
    SEARCH_STEP = 64 << 10,
    SEARCH_LIMIT = 128 << 20,
};

static bool starts_row(struct pv_cursor table, size_t offset)
{
    uint8_t next = 0;
    return pv_cursor_skip(&table, offset) && pv_cursor_literal(&table, ROW_START) &&
           PV_CURSOR_GET(&table, &next) && next > 1;
}

static bool parse(struct pv_cursor table, struct pv_node_bytecode_sizes *sizes)
{
    for (size_t count = PV_NODE_BYTECODE_LIMIT / 2; count <= PV_NODE_BYTECODE_LIMIT; count++) {
        if (starts_row(table, count) && starts_row(table, 2 * count))
            return pv_cursor_read(&table, sizes->by_scale[0], count) &&
                   pv_cursor_read(&table, sizes->by_scale[1], count) &&
                   pv_cursor_read(&table, sizes->by_scale[2], count);
    }
    return false;
}

/* In the file, as to search the process would make it load all those pages. */
static void search(const struct pv_image *image, struct pv_node_bytecode_sizes *sizes)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_mapped(image->process, image->first));
    const Elf64_Shdr *section = elf ? pv_elf_section(elf, ".rodata") : NULL;
    if (!section || section->sh_size > SEARCH_LIMIT)
        return;
    PV_AUTO_FREE uint8_t *bytes = pv_alloc(SEARCH_STEP + TABLE_SIZE, 1);
    for (uint64_t done = 0; done < section->sh_size; done += SEARCH_STEP) {
        size_t size = PV_MIN(section->sh_size - done, (uint64_t)SEARCH_STEP + TABLE_SIZE);
        if (!pv_elf_read(elf, section->sh_offset + done, bytes, size))
            return;
        const uint8_t *found = memmem(bytes, size, TABLE_START, strlen(TABLE_START));
        if (found && parse(pv_cursor_over(found, size - (size_t)(found - bytes)), sizes))
            return;
    }
}

void pv_node_bytecode_sizes_read(const struct pv_image *image, struct pv_node_bytecode_sizes *sizes)
{
    uint8_t table[TABLE_SIZE];
    pv_address address = pv_image_dynamic_symbol(image, SYMBOL);
    if (!address || !PV_MEMORY_GET(image->process, address, &table) ||
        !parse(pv_cursor_over(table, sizeof(table)), sizes))
        search(image, sizes);
}
