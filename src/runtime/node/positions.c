#include "runtime/node/positions.h"

#include "runtime/node/cpu.h"

enum {
    INLINING_LIMIT = 1024,
    EXIT_LIMIT = 4096,
    LAST_PREFIX = 1, /* the bytecodes Wide and ExtraWide, which scale the next one's operands */
};

/* The function itself, and then one for each inlining so far. */
struct sources {
    struct pv_node_reader *reader;
    PV_ARRAY(struct pv_node_source) list;
};

static int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

/* A SourcePosition has a bit for code that is in no script, 30 for the offset in the script, and 16
 * for the inlining. Both numbers are one too high, so that 0 is none. */
static struct pv_node_position locate(const struct sources *sources, uint64_t raw)
{
    int32_t offset = raw & 1 ? -1 : (int32_t)(raw >> 1 & 0x3fffffff) - 1;
    size_t index = raw >> 31 & 0xffff;
    if (index >= sources->list.count)
        return (struct pv_node_position){0, PV_NODE_INLINING_UNKNOWN};
    struct pv_node_reader *reader = sources->reader;
    return (struct pv_node_position){
        pv_node_lines_find(&reader->lines, &reader->heap, &sources->list.items[index], offset),
        (int32_t)index - 1,
    };
}

static void add_span(struct pv_node_code *code, uint64_t offset, struct pv_node_position position)
{
    const struct pv_node_span *last =
        code->spans.count ? &code->spans.items[code->spans.count - 1] : NULL;
    if (offset > code->size || (last && offset < last->offset))
        return;
    if (!last || last->position.line != position.line ||
        last->position.inlining != position.inlining)
        PV_PUSH(&code->spans, (struct pv_node_span){(uint32_t)offset, position});
}

/* Each entry is two differences from the one before. The offset starts at -1, a function's entry.
 */
static void decode(const struct sources *sources, struct pv_node_code *code, pv_node_value table,
                   uint64_t end)
{
    struct pv_node_heap *heap = &sources->reader->heap;
    int32_t flag_bits = heap->layout.position_flag_bits;
    PV_AUTO(pv_text) bytes = {0};
    pv_node_read_bytes(heap, table, PV_NODE_ARRAY_DATA, &bytes);
    struct pv_cursor entries = pv_node_cursor(&bytes);
    uint64_t after = 0, raw = 0, step, change;
    while (heap->budget && pv_cursor_varint(&entries, &step) &&
           pv_cursor_varint(&entries, &change)) {
        after += step >> (flag_bits ?: 1);
        raw += (uint64_t)unzigzag(change);
        if (after > end)
            return;
        add_span(code, after ? after - 1 : 0, locate(sources, raw));
    }
}

void pv_node_positions_of_bytecode(struct pv_node_reader *reader, struct pv_node_code *code,
                                   const struct pv_node_function *function, pv_node_value table)
{
    struct pv_node_source source = function->source;
    decode(&(struct sources){reader, {&source, 1, 1}}, code, table, code->size);
}

static bool skip_bytecode(const struct pv_node_layout *layout, struct pv_cursor *bytecode)
{
    uint8_t first, scale = 0;
    if (!PV_CURSOR_GET_AT(*bytecode, 0, &first))
        return false;
    if (first <= LAST_PREFIX) {
        scale = first + 1;
        if (!pv_cursor_skip(bytecode, 1) || !PV_CURSOR_GET_AT(*bytecode, 0, &first))
            return false;
    }
    size_t size = layout->bytecode_sizes.by_scale[scale][first];
    return size && pv_cursor_skip(bytecode, size);
}

/* The table has the size of the prologue, and then that of the machine code for each bytecode. */
void pv_node_positions_to_baseline(struct pv_node_heap *heap, struct pv_node_code *code,
                                   pv_node_value offset_table)
{
    if (!code->spans.count)
        return;
    PV_AUTO(pv_text) table = {0}, bytes = {0};
    pv_node_read_bytes(heap, offset_table, PV_NODE_ARRAY_DATA, &table);
    pv_node_read_bytes(heap, code->bytecode, heap->layout.bytecode.data, &bytes);
    struct pv_cursor sizes = pv_node_cursor(&table), bytecode = pv_node_cursor(&bytes);
    struct pv_node_code baseline = {.size = code->size};
    for (uint64_t offset = 0, size; bytecode.left && pv_cursor_varint(&sizes, &size);) {
        offset += size;
        add_span(&baseline, offset,
                 pv_node_code_position(code, pv_text_length(&bytes) - bytecode.left));
        if (!skip_bytecode(&heap->layout, &bytecode))
            break;
    }
    if (bytecode.left)
        PV_ARRAY_RELEASE(&baseline.spans);
    PV_ARRAY_RELEASE(&code->spans);
    code->spans = baseline.spans;
}

static bool read_inlinings(struct sources *sources, struct pv_node_code *code, pv_node_value data)
{
    struct pv_node_heap *heap = &sources->reader->heap;
    pv_node_value literals = pv_node_element(heap, data, heap->layout.deoptimisation.literals);
    PV_AUTO(pv_text) bytes = {0};
    pv_node_read_bytes(heap, pv_node_element(heap, data, heap->layout.deoptimisation.inlinings),
                       PV_NODE_ARRAY_DATA, &bytes);
    struct pv_cursor entries = pv_node_cursor(&bytes);
    struct {
        uint64_t call;
        int32_t literal, padding; /* -1 if the function is inlined in itself */
    } entry;
    while (code->inlinings.count < INLINING_LIMIT && PV_CURSOR_GET(&entries, &entry)) {
        struct pv_node_function function;
        pv_node_value info =
            entry.literal < 0 ? code->function : pv_node_element(heap, literals, entry.literal);
        if (!pv_node_function_read(sources->reader, info, &function))
            return false;
        struct pv_node_inlining inlining = {function.name, locate(sources, entry.call)};
        PV_PUSH(&code->inlinings, inlining);
        PV_PUSH(&sources->list, function.source);
    }
    return true;
}

uint32_t pv_node_exit_field(struct pv_node_heap *heap, pv_node_value data, int64_t index)
{
    return (uint32_t)pv_node_smi(
        pv_node_element(heap, data, heap->layout.deoptimisation.inlinings + index));
}

/* The code ends in its deoptimisation exits, which have no positions. When it is discarded, each of
 * its frames is made to return to a lazy exit, for which TurboFan has noted the true address. */
static void add_exits(struct pv_node_heap *heap, struct pv_node_code *code, pv_node_value data,
                      uint32_t start)
{
    const struct pv_node_position unknown = {0, code->inlinings.count ? PV_NODE_INLINING_UNKNOWN
                                                                      : PV_NODE_NOT_INLINED};
    uint32_t eager = pv_node_exit_field(heap, data, PV_NODE_EAGER_COUNT),
             lazy = pv_node_exit_field(heap, data, PV_NODE_LAZY_COUNT);
    uint64_t first = start + (uint64_t)eager * pv_node_cpu.exit_size;
    add_span(code, start, unknown);
    if (!lazy || lazy > EXIT_LIMIT || first + (uint64_t)lazy * pv_node_cpu.exit_size > code->size)
        return;
    PV_AUTO_ARRAY PV_ARRAY(pv_node_value) exits = {0};
    size_t words = (size_t)lazy * PV_NODE_EXIT_WORDS;
    int64_t index = heap->layout.deoptimisation.inlinings + PV_NODE_FIRST_EXIT +
                    (int64_t)eager * PV_NODE_EXIT_WORDS;
    if (!pv_node_heap_read(heap, pv_node_address(data, PV_NODE_ARRAY_DATA + index * PV_NODE_WORD),
                           PV_RESERVE(&exits, words), words * PV_NODE_WORD))
        return;
    for (size_t i = 0; i < lazy; i++) {
        uint32_t call =
            (uint32_t)pv_node_smi(exits.items[i * PV_NODE_EXIT_WORDS + PV_NODE_EXIT_PC]) - 1;
        uint64_t exit = first + i * pv_node_cpu.exit_size;
        /* A return address is looked up less one. */
        add_span(code, exit - 1, call + 1 < start ? pv_node_code_position(code, call) : unknown);
        add_span(code, exit, unknown);
    }
}

bool pv_node_positions_of_optimised(struct pv_node_reader *reader, struct pv_node_code *code,
                                    const struct pv_node_function *function, pv_node_value table,
                                    pv_node_value deoptimisation_data)
{
    struct sources sources = {.reader = reader};
    PV_PUSH(&sources.list, function->source);
    bool is_named = read_inlinings(&sources, code, deoptimisation_data);
    if (is_named) {
        uint32_t exits = pv_node_exit_field(&reader->heap, deoptimisation_data, PV_NODE_EXIT_START);
        exits = exits && exits < code->size ? exits : code->size;
        decode(&sources, code, table, exits);
        if (!code->spans.count && code->inlinings.count)
            add_span(code, 0, (struct pv_node_position){0, PV_NODE_INLINING_UNKNOWN});
        add_exits(&reader->heap, code, deoptimisation_data, exits);
    }
    PV_ARRAY_RELEASE(&sources.list);
    return is_named;
}
