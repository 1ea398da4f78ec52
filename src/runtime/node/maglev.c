#include "runtime/node/maglev.h"

#include "runtime/node/positions.h"
#include "runtime/node/translations.h"

enum {
    SAFEPOINT_LIMIT = 4096,
    FUNCTION_LIMIT = 256,
    INLINING_LIMIT = 1024,
    TRANSLATIONS = 0, /* in deoptimisation data */
    SIZE_BITS = 3,
};

/* It follows the instructions. */
struct table_header {
    uint32_t stack_slots, count, sizes, tagged_slots;
};

/* Of a call. If the code is discarded, it returns to its exit. */
struct safepoint {
    uint32_t returns_to, exit, exit_offset;
};

struct function {
    int32_t literal;
    struct pv_node_code *bytecode;
};

struct reading {
    struct pv_node_reader *reader;
    struct pv_node_code *code;
    pv_node_value data, literals;
    struct pv_text translations;
    PV_ARRAY(struct function) functions;
    PV_ARRAY(struct safepoint) safepoints;
};

static void reading_release(struct reading *reading)
{
    PV_EACH (function, &reading->functions)
        if (function->bytecode)
            pv_node_code_free(function->bytecode);
    PV_ARRAY_RELEASE(&reading->functions);
    PV_ARRAY_RELEASE(&reading->safepoints);
    pv_text_release(&reading->translations);
}

static const struct pv_node_code *bytecode_of(struct reading *reading, int32_t literal)
{
    PV_EACH (function, &reading->functions)
        if (function->literal == literal)
            return function->bytecode;
    if (reading->functions.count == FUNCTION_LIMIT)
        return NULL;
    struct pv_node_heap *heap = &reading->reader->heap;
    pv_node_value info = pv_node_element(heap, reading->literals, literal);
    pv_node_value array =
        pv_node_bytecode_in(heap, pv_node_field(heap, info, heap->layout.function.data));
    struct function function = {literal, pv_node_code_of_bytecode(reading->reader, info, array)};
    PV_PUSH(&reading->functions, function);
    return function.bytecode;
}

static int32_t inlining_of(struct pv_node_code *code, struct pv_node_inlining wanted)
{
    PV_EACH (inlining, &code->inlinings)
        if (memcmp(inlining, &wanted, sizeof(wanted)) == 0)
            return (int32_t)(inlining - code->inlinings.items);
    if (code->inlinings.count == INLINING_LIMIT)
        return PV_NODE_INLINING_UNKNOWN;
    PV_PUSH(&code->inlinings, wanted);
    return (int32_t)code->inlinings.count - 1;
}

static struct pv_node_position position_of_exit(struct reading *reading, uint32_t exit)
{
    const struct pv_node_position unknown = {0, PV_NODE_INLINING_UNKNOWN};
    struct pv_node_heap *heap = &reading->reader->heap;
    uint32_t offset = pv_node_exit_field(heap, reading->data,
                                         PV_NODE_FIRST_EXIT + (int64_t)exit * PV_NODE_EXIT_WORDS +
                                             PV_NODE_EXIT_TRANSLATION);
    struct pv_node_translation translation;
    if (!heap->budget ||
        !pv_node_translation_decode(pv_node_cursor(&reading->translations), offset, &translation))
        return unknown;
    struct pv_node_position position = {0, PV_NODE_NOT_INLINED};
    for (size_t i = 0; i < translation.count; i++) {
        const struct pv_node_code *bytecode = bytecode_of(reading, translation.frames[i].function);
        if (!bytecode || (i == 0 && bytecode->function != reading->code->function))
            return unknown;
        if (i > 0)
            position.inlining =
                inlining_of(reading->code, (struct pv_node_inlining){bytecode->name, position});
        if (position.inlining == PV_NODE_INLINING_UNKNOWN)
            return unknown;
        int32_t within = PV_MAX(translation.frames[i].bytecode_offset, 0);
        position.line = pv_node_code_position(bytecode, (uint64_t)within).line;
    }
    return position;
}

static bool take_number(struct pv_cursor *bytes, size_t size, uint32_t *number)
{
    *number = 0;
    return size <= sizeof(*number) && pv_cursor_read(bytes, number, size);
}

/* A return address is looked up less one. */
static void add_call(struct pv_node_code *code, uint32_t returns_to,
                     struct pv_node_position position, int32_t inlining_after)
{
    PV_PUSH(&code->spans, (struct pv_node_span){returns_to - 1, position});
    PV_PUSH(&code->spans, (struct pv_node_span){returns_to, {0, inlining_after}});
}

static int by_offset(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_node_span *)a)->offset,
                      ((const struct pv_node_span *)b)->offset);
}

/* An entry has its pc; if any has an exit, that exit's index and pc, each one too high; a byte; and
 * a set of registers. */
static bool read_safepoints(struct reading *reading)
{
    struct pv_node_heap *heap = &reading->reader->heap;
    struct pv_node_code *code = reading->code;
    struct table_header header;
    pv_address table = code->start + code->size;
    if (!pv_node_heap_read(heap, table, &header, sizeof(header)) || header.count > SAFEPOINT_LIMIT)
        return false;
    if (!(header.sizes & 1))
        return true;
    const size_t mask = (1 << SIZE_BITS) - 1;
    size_t rest_size = 1 + (header.sizes >> 1 & mask);
    size_t pc_size = header.sizes >> (1 + SIZE_BITS) & mask;
    size_t index_size = header.sizes >> (1 + 2 * SIZE_BITS) & mask;
    size_t size = header.count * (2 * pc_size + index_size + rest_size);
    PV_AUTO_ARRAY PV_ARRAY(uint8_t) bytes = {0};
    if (!pv_node_heap_read(heap, table + sizeof(header), PV_RESERVE(&bytes, size), size))
        return false;
    for (struct pv_cursor entries = pv_cursor_over(bytes.items, size); entries.left;) {
        uint32_t pc, exit, exit_pc;
        if (!take_number(&entries, pc_size, &pc) || !take_number(&entries, index_size, &exit) ||
            !take_number(&entries, pc_size, &exit_pc) || !pv_cursor_skip(&entries, rest_size) ||
            pc > code->size || exit_pc > code->size)
            return false;
        if (exit && pc && exit_pc > 1)
            PV_PUSH(&reading->safepoints, (struct safepoint){pc, exit - 1, exit_pc - 1});
    }
    return true;
}

bool pv_node_maglev_read_calls(struct pv_node_reader *reader, struct pv_node_code *code,
                               pv_node_value deoptimisation_data)
{
    struct pv_node_heap *heap = &reader->heap;
    struct reading reading = {
        .reader = reader,
        .code = code,
        .data = deoptimisation_data,
        .literals =
            pv_node_element(heap, deoptimisation_data, heap->layout.deoptimisation.literals),
    };
    pv_node_read_bytes(heap, pv_node_element(heap, deoptimisation_data, TRANSLATIONS),
                       PV_NODE_ARRAY_DATA, &reading.translations);
    code->spans.count = code->inlinings.count = 0;
    bool is_read = read_safepoints(&reading);
    PV_EACH (call, &reading.safepoints) {
        struct pv_node_position position = position_of_exit(&reading, call->exit);
        add_call(code, call->returns_to, position, PV_NODE_NOT_INLINED);
        add_call(code, call->exit_offset, position, PV_NODE_NOT_INLINED);
    }
    PV_SORT(&code->spans, by_offset);
    reading_release(&reading);
    return is_read;
}

void pv_node_maglev_add_exits(struct pv_node_reader *reader, struct pv_node_code *code)
{
    struct reading reading = {.reader = reader, .code = code};
    struct pv_node_code exits = {0};
    uint32_t last = code->spans.count ? code->spans.items[code->spans.count - 1].offset : 0;
    if (read_safepoints(&reading))
        PV_EACH (call, &reading.safepoints)
            if (call->exit_offset > last + 1)
                add_call(&exits, call->exit_offset,
                         pv_node_code_position(code, call->returns_to - 1),
                         pv_node_code_position(code, code->size).inlining);
    PV_SORT(&exits.spans, by_offset);
    PV_EACH (span, &exits.spans)
        PV_PUSH(&code->spans, *span);
    PV_ARRAY_RELEASE(&exits.spans);
    reading_release(&reading);
}
