#include "runtime/node/code.h"

#include "base/alloc.h"
#include "native/code/instruction.h"
#include "runtime/node/maglev.h"
#include "runtime/node/positions.h"
#include "target/memory/memory.h"

enum {
    ALIGNMENT = 32, /* of the first instruction */
    PROLOGUE_LIMIT = 64,
    KIND_MASK = 15,
    SIZE_LIMIT = 1 << 20,
    SCAN_STEP = 4096, /* no more than a page, so that a read is of one mapping */
};

void pv_node_code_free(struct pv_node_code *code)
{
    PV_ARRAY_RELEASE(&code->spans);
    PV_ARRAY_RELEASE(&code->inlinings);
    free(code);
}

/* Reads a field, and makes it part of the fingerprint. */
static pv_node_value pin(struct pv_node_heap *heap, struct pv_node_code *code, pv_node_value object,
                         int64_t offset)
{
    pv_node_value value = pv_node_field(heap, object, offset);
    code->fingerprint[code->fingerprint_size].address = pv_node_address(object, offset);
    code->fingerprint[code->fingerprint_size++].value = value;
    return value;
}

static bool read_bytecode(struct pv_node_reader *reader, struct pv_node_code *code)
{
    struct pv_node_heap *heap = &reader->heap;
    const struct pv_node_layout *layout = &heap->layout;
    struct pv_node_function function;
    pv_node_value data = pin(heap, code, code->function, layout->function.data);
    if (!code->bytecode || pv_node_bytecode_in(heap, data) != code->bytecode ||
        !pv_node_function_read(reader, code->function, &function))
        return false;
    code->name = function.name;
    code->script = function.source.key;
    pin(heap, code, code->function, layout->function.script);
    pin(heap, code, function.script, PV_NODE_SCRIPT_ID);
    pv_node_value table = pin(heap, code, code->bytecode, layout->bytecode.positions);
    if (code->kind == PV_NODE_BYTECODE)
        code->size = (uint32_t)pv_node_smi(pin(heap, code, code->bytecode, PV_NODE_ARRAY_LENGTH));
    pv_node_positions_of_bytecode(reader, code, &function, table);
    return true;
}

/* A collection may have run while it was read. */
static bool is_whole(const struct pv_node_code *code, struct pv_node_heap *heap)
{
    pv_node_value ignored;
    return pv_node_code_is_there(code, heap, 0, &ignored);
}

struct pv_node_code *pv_node_code_of_bytecode(struct pv_node_reader *reader, pv_node_value function,
                                              pv_node_value bytecode)
{
    PV_AUTO_PTR(pv_node_code) code = PV_NEW(struct pv_node_code);
    code->kind = PV_NODE_BYTECODE;
    code->start = pv_node_address(bytecode, reader->heap.layout.bytecode.data);
    code->function = function;
    code->bytecode = bytecode;
    return read_bytecode(reader, code) && is_whole(code, &reader->heap) ? PV_TAKE(code) : NULL;
}

/* The object that holds the instructions is the nearest before them. Returns it, or 0. */
static pv_node_value find_instructions(struct pv_node_heap *heap, pv_address pc)
{
    uint64_t header_size = (uint64_t)heap->layout.code.header_size;
    pv_address header = (pc & ~(uint64_t)(ALIGNMENT - 1)) - header_size;
    while (header < pc && pc - header < SIZE_LIMIT) {
        uint8_t bytes[SCAN_STEP];
        pv_address start = header & ~(uint64_t)(SCAN_STEP - 1);
        if (!pv_node_heap_read(heap, start, bytes, sizeof(bytes)))
            return 0;
        struct pv_cursor page = pv_cursor_over(bytes, sizeof(bytes));
        for (pv_node_value map; PV_CURSOR_GET_AT(page, header - start, &map); header -= ALIGNMENT)
            if (pv_node_is_object(map) &&
                pv_node_type_by_map(heap, map) == heap->layout.types.instructions)
                return header + PV_NODE_TAG;
        if (header >= start)
            return 0;
    }
    return 0;
}

/* From V8 11 on, the instructions and their Code are two objects that point to each other. */
static pv_node_value code_object_of(struct pv_node_heap *heap, struct pv_node_code *code,
                                    pv_node_value instructions)
{
    const struct pv_node_layout *layout = &heap->layout;
    if (layout->types.instructions == layout->types.code)
        return pin(heap, code, instructions, 0) ? instructions : 0;
    pv_node_value object = pin(heap, code, instructions, PV_NODE_FIRST_FIELD);
    return pv_node_field(heap, object, layout->code.instructions) == instructions
               ? pv_node_as(heap, object, layout->types.code)
               : 0;
}

static bool read_optimised(struct pv_node_reader *reader, struct pv_node_code *code, int32_t kind,
                           pv_node_value data, pv_node_value table)
{
    struct pv_node_heap *heap = &reader->heap;
    const struct pv_node_layout *layout = &heap->layout;
    pin(heap, code, data, PV_NODE_ARRAY_DATA + layout->deoptimisation.id * PV_NODE_WORD);
    code->function =
        pin(heap, code, data, PV_NODE_ARRAY_DATA + layout->deoptimisation.function * PV_NODE_WORD);
    if (pv_node_as(heap, code->function, layout->types.function_wrapper))
        code->function = pin(heap, code, code->function, PV_NODE_FIRST_FIELD);
    struct pv_node_function function;
    if (!pv_node_function_read(reader, code->function, &function))
        return false;
    code->name = function.name;
    code->script = function.source.key;
    bool is_maglev = kind == layout->code.maglev_kind;
    if (is_maglev && layout->has_known_translations &&
        !pv_node_field(heap, table, PV_NODE_ARRAY_LENGTH))
        return pv_node_maglev_read_calls(reader, code, data);
    if (!pv_node_positions_of_optimised(reader, code, &function, table, data))
        return false;
    if (is_maglev)
        pv_node_maglev_add_exits(reader, code);
    return true;
}

static uint32_t end_of_first_call(struct pv_node_heap *heap, pv_address start)
{
    uint8_t bytes[PROLOGUE_LIMIT];
    if (!pv_node_heap_read(heap, start, bytes, sizeof(bytes)))
        return 0;
    struct pv_cursor rest = pv_cursor_over(bytes, sizeof(bytes));
    for (struct pv_instruction next;
         pv_instruction_decode(rest, &next) && pv_cursor_skip(&rest, next.length);)
        if (next.effect == PV_EFFECT_CALL)
            return (uint32_t)(sizeof(bytes) - rest.left);
    return 0;
}

static bool read_machine_code(struct pv_node_reader *reader, struct pv_node_code *code,
                              pv_node_value object, pv_node_value function)
{
    struct pv_node_heap *heap = &reader->heap;
    const struct pv_node_layout *layout = &heap->layout;
    int32_t kind = (int32_t)(pv_node_field(heap, object, layout->code.flags) & KIND_MASK);
    pv_node_value data = pin(heap, code, object, layout->code.data);
    pv_node_value table = pv_node_field(heap, object, layout->code.positions);
    if (kind < layout->code.baseline_kind) {
        code->kind = kind == layout->code.regexp_kind ? PV_NODE_REGEXP : PV_NODE_STUB;
        pin(heap, code, object, layout->code.flags);
        return true;
    }
    if (kind > layout->code.baseline_kind) {
        code->kind = PV_NODE_OPTIMISED;
        return read_optimised(reader, code, kind, data, table);
    }
    code->kind = PV_NODE_BASELINE;
    code->function = function;
    code->bytecode = pv_node_bytecode_in(heap, data);
    if (!read_bytecode(reader, code))
        return false;
    code->frameless_size = end_of_first_call(heap, code->start);
    pv_node_positions_to_baseline(heap, code, table);
    return true;
}

struct pv_node_code *pv_node_code_at(struct pv_node_reader *reader, pv_address pc,
                                     pv_node_value function)
{
    struct pv_node_heap *heap = &reader->heap;
    pv_node_value instructions = find_instructions(heap, pc);
    if (!instructions)
        return NULL;
    PV_AUTO_PTR(pv_node_code) code = PV_NEW(struct pv_node_code);
    pv_node_value object = code_object_of(heap, code, instructions);
    code->start = pv_node_address(instructions, heap->layout.code.header_size);
    code->size = (uint32_t)pv_node_field(heap, object, heap->layout.code.size);
    return pc - code->start < code->size && read_machine_code(reader, code, object, function) &&
                   is_whole(code, heap)
               ? PV_TAKE(code)
               : NULL;
}

bool pv_node_code_is_there(const struct pv_node_code *code, struct pv_node_heap *heap,
                           pv_node_value closure, pv_node_value *function)
{
    uint64_t words[PV_NODE_FINGERPRINT_SIZE];
    struct pv_piece pieces[PV_NODE_FINGERPRINT_SIZE + 1];
    size_t count = code->fingerprint_size;
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct pv_piece){code->fingerprint[i].address, PV_NODE_WORD, .out = &words[i]};
    pieces[count] = (struct pv_piece){pv_node_address(closure, heap->layout.closure.function_info),
                                      PV_NODE_WORD, .out = function};
    *function = 0;
    if (!pv_node_heap_spend(heap, 0))
        return false;
    pv_memory_read_pieces(heap->process, pieces, count + pv_node_is_object(closure));
    for (size_t i = 0; i < count; i++)
        if (pieces[i].copied != PV_NODE_WORD || words[i] != code->fingerprint[i].value)
            return false;
    return true;
}

struct pv_node_position pv_node_code_position(const struct pv_node_code *code, uint64_t offset)
{
    size_t count = PV_COUNT_UP_TO(&code->spans, offset, offset);
    return count ? code->spans.items[count - 1].position
                 : (struct pv_node_position){0, PV_NODE_NOT_INLINED};
}

void pv_node_code_add_places(const struct pv_node_code *code, const struct pv_node_names *names,
                             uint64_t offset, pv_code_places *places)
{
    struct pv_node_position position = pv_node_code_position(code, offset);
    while (position.inlining >= 0) {
        const struct pv_node_inlining *inlining = &code->inlinings.items[position.inlining];
        PV_PUSH(places, pv_node_names_place(names, inlining->name, position.line));
        position = inlining->call;
    }
    if (position.inlining == PV_NODE_INLINING_UNKNOWN)
        PV_PUSH(places, (struct pv_code_place){0});
    PV_PUSH(places, pv_node_names_place(names, code->name, position.line));
}
