#include "runtime/node/lines.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "runtime/node/strings.h"

enum {
    BLOCK = PV_NODE_LINE_BLOCK,
    BLOCKS_AT_ONCE = 16,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
    OVERHEAD = 96, /* of a script's entry */
};

struct counts {
    PV_ARRAY(uint32_t) before;
};

struct pv_node_source pv_node_source_of(struct pv_node_heap *heap, pv_node_value script)
{
    pv_node_value text = pv_node_field(heap, script, PV_NODE_SCRIPT_SOURCE);
    int32_t length = pv_node_string_length(heap, text);
    /* Each worker numbers its scripts anew, so the id is not enough. */
    uint64_t id = pv_node_field(heap, script, PV_NODE_SCRIPT_ID) | (uint32_t)length;
    return (struct pv_node_source){
        .key = pv_hash_pair(script, id),
        .text = text,
        .length = length,
        .line_offset = pv_node_smi(pv_node_field(heap, script, PV_NODE_SCRIPT_LINE_OFFSET)),
    };
}

static bool ends_line(const uint16_t *unit)
{
    return *unit == '\n' || (*unit == '\r' && unit[1] != '\n') || *unit == LINE_SEPARATOR ||
           *unit == PARAGRAPH_SEPARATOR;
}

/* Reads one unit more, for the sake of "\r\n". What lies past the end is 0. */
static bool read_blocks(struct pv_node_heap *heap, const struct pv_node_source *source,
                        size_t first, size_t count, uint16_t *units)
{
    size_t room = count * BLOCK + 1, size = PV_MIN(room, (size_t)source->length - first * BLOCK);
    memset(units + size, 0, (room - size) * sizeof(*units));
    return pv_node_string_read(heap, source->text, (uint32_t)(first * BLOCK), (uint32_t)size,
                               units);
}

static struct counts *counts_of(struct pv_node_lines *lines, const struct pv_node_source *source)
{
    struct counts *counts = pv_map_pointer(&lines->counts, source->key);
    if (!counts) {
        counts = PV_NEW(struct counts);
        PV_PUSH(&counts->before, 0);
        pv_map_set_pointer(&lines->counts, source->key, counts);
        lines->size += OVERHEAD;
    }
    return counts;
}

static bool count_up_to(struct pv_node_lines *lines, struct pv_node_heap *heap,
                        const struct pv_node_source *source, size_t block, uint32_t *before)
{
    struct counts *counts = counts_of(lines, source);
    while (counts->before.count <= block) {
        uint16_t units[BLOCKS_AT_ONCE * BLOCK + 1];
        size_t first = counts->before.count - 1;
        size_t count = PV_MIN(block - first, (size_t)BLOCKS_AT_ONCE);
        if (!read_blocks(heap, source, first, count, units))
            return false;
        uint32_t ends = counts->before.items[first];
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < BLOCK; j++)
                ends += ends_line(&units[i * BLOCK + j]);
            PV_PUSH(&counts->before, ends);
        }
        lines->size += count * sizeof(ends);
    }
    *before = counts->before.items[block];
    return true;
}

static bool load_block(struct pv_node_lines *lines, struct pv_node_heap *heap,
                       const struct pv_node_source *source, size_t block)
{
    uint64_t key = pv_hash_pair(source->key, block);
    if (lines->block_key == key)
        return true;
    uint16_t units[BLOCK + 1];
    if (!read_blocks(heap, source, block, 1, units))
        return false;
    lines->block_key = key;
    lines->end_count = 0;
    for (size_t i = 0; i < BLOCK; i++)
        if (ends_line(&units[i]))
            lines->ends[lines->end_count++] = (uint16_t)i;
    return true;
}

int32_t pv_node_lines_find(struct pv_node_lines *lines, struct pv_node_heap *heap,
                           const struct pv_node_source *source, int32_t position)
{
    if (position < 0 || position > source->length)
        return 0;
    size_t block = (size_t)position / BLOCK;
    uint32_t ends;
    if (!count_up_to(lines, heap, source, block, &ends) || !load_block(lines, heap, source, block))
        return 0;
    for (uint32_t i = 0; i < lines->end_count && lines->ends[i] < position % BLOCK; i++)
        ends++;
    int64_t line = (int64_t)ends + source->line_offset + 1;
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

void pv_node_lines_release(struct pv_node_lines *lines)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&lines->counts, &position));) {
        struct counts *counts = (struct counts *)(uintptr_t)entry->value;
        PV_ARRAY_RELEASE(&counts->before);
        free(counts);
    }
    pv_map_release(&lines->counts);
    *lines = (struct pv_node_lines){0};
}
