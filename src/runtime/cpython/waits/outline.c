#include "runtime/cpython/waits/outline.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "runtime/cpython/frames/code_copy.h"

enum {
    CACHE_LIMIT = 1 << 16,
    COPY_LIMIT = 1 << 18, /* of bytecode, or an exception table */
    NAME_LIMIT = 4096,
    CALL_LIMIT = 32,
    /* In a byte of the exception table. */
    DIGIT_BITS = 6,
    HAS_MORE_DIGITS = 1 << DIGIT_BITS,
    HALF_BYTE = 15,
    NO_NAME = UINT32_MAX,
};

static struct pv_cursor copy(struct pv_heap *heap, pv_address start, uint64_t size,
                             struct pv_text *room)
{
    size = size <= COPY_LIMIT ? size : 0;
    char *bytes = PV_RESERVE(&room->bytes, size + 1);
    return pv_cursor_over(bytes, pv_python_read(&heap->python, start, bytes, size) ? size : 0);
}

static struct pv_cursor copy_bytes(struct pv_heap *heap, pv_address field, struct pv_text *room)
{
    const struct pv_layout *layout = &heap->python.layout;
    pv_address bytes = pv_heap_word(heap, field);
    return copy(heap, bytes + layout->bytes.data, pv_heap_word(heap, bytes + layout->object.size),
                room);
}

static struct pv_cursor copy_bytecode(struct pv_heap *heap, pv_address code, struct pv_text *room)
{
    const struct pv_layout *layout = &heap->python.layout;
    if (!layout->code.bytecode)
        return copy_bytes(heap, code + heap->layout->generator.bytecode, room);
    return copy(heap, code + layout->code.bytecode,
                pv_heap_word(heap, code + layout->object.size) * PV_CODE_UNIT, room);
}

static bool take_number(struct pv_cursor *table, uint32_t *number)
{
    *number = 0;
    for (uint8_t byte; PV_CURSOR_GET(table, &byte);) {
        *number = *number << DIGIT_BITS | (byte & (HAS_MORE_DIGITS - 1));
        if (!(byte & HAS_MORE_DIGITS))
            return true;
    }
    return false;
}

/* The lowest bit beside the depth is set for a `with`, and for the cleanup after any handler. */
static void read_handlers(struct pv_outline *outline, struct pv_cursor table)
{
    for (uint32_t start, size, target, depth;
         take_number(&table, &start) && take_number(&table, &size) &&
         take_number(&table, &target) && take_number(&table, &depth);)
        PV_PUSH(&outline->handlers,
                (struct pv_handler){start * PV_CODE_UNIT, (start + size) * PV_CODE_UNIT,
                                    target * PV_CODE_UNIT, depth >> 1, depth & 1});
}

struct scan {
    struct pv_outline *outline;
    const struct pv_heap_layout *layout;
    uint32_t acquire, release, fork; /* their indexes in co_names */
    uint32_t first_cell, jump_unit;
    struct pv_bare_call loaded; /* what the last instructions have put on the stack */
};

static void find_names(struct scan *scan, struct pv_heap *heap, pv_address code)
{
    struct pv_python_items names = {0};
    pv_heap_tuple(heap, pv_heap_word(heap, code + heap->layout->variables.global_names), &names);
    for (uint32_t i = 0; i < PV_MIN(names.count, (uint64_t)NAME_LIMIT); i++) {
        PV_AUTO(pv_text) name = {0};
        if (!pv_python_read_name(&heap->python, pv_heap_item(heap, &names, i), &name))
            return;
        if (strcmp(pv_text_string(&name), "acquire") == 0)
            scan->acquire = i;
        else if (strcmp(pv_text_string(&name), "release") == 0)
            scan->release = i;
        else if (strcmp(pv_text_string(&name), "fork") == 0)
            scan->fork = i;
    }
}

/* The last place stands for all that there is no room for. */
static void add_call(struct pv_outline *outline, struct pv_bare_call call)
{
    PV_EACH (known, &outline->calls) {
        if (known->is_release == call.is_release && known->receiver == call.receiver &&
            known->slot == call.slot && known->name_count == call.name_count &&
            memcmp(known->names, call.names, sizeof(call.names)) == 0)
            return;
    }
    if (outline->calls.count == CALL_LIMIT)
        call = (struct pv_bare_call){.is_release = true};
    if (outline->calls.count <= CALL_LIMIT)
        PV_PUSH(&outline->calls, call);
}

static void load_attribute(struct scan *scan, uint32_t name)
{
    struct pv_bare_call *loaded = &scan->loaded;
    bool is_call = name == scan->acquire || name == scan->release;
    if (is_call) {
        loaded->is_release = name == scan->release;
        add_call(scan->outline, *loaded);
    }
    if (is_call || !loaded->receiver || loaded->name_count == PV_RECEIVER_NAMES)
        *loaded = (struct pv_bare_call){0};
    else
        loaded->names[loaded->name_count++] = name;
}

static void note_name(struct scan *scan, uint32_t name, uint32_t next)
{
    size_t count = scan->outline->forks.count;
    if (name == scan->fork && next && count <= CALL_LIMIT)
        PV_PUSH(&scan->outline->forks,
                count < CALL_LIMIT ? (int32_t)(next - PV_CODE_UNIT) : PV_ANYWHERE);
}

/* `next` is the offset of the instruction after it, or 0 if that is not known. */
static void interpret(struct scan *scan, enum pv_opcode_class class, uint32_t argument,
                      uint32_t next)
{
    struct pv_bare_call loaded = {0};
    switch (class) {
    case PV_OPCODE_ATTRIBUTE:
    case PV_OPCODE_FLAGGED_ATTRIBUTE:
        argument >>= class == PV_OPCODE_FLAGGED_ATTRIBUTE;
        note_name(scan, argument, next);
        load_attribute(scan, argument);
        return;
    case PV_OPCODE_GLOBAL:
    case PV_OPCODE_FLAGGED_GLOBAL:
        loaded = (struct pv_bare_call){.receiver = PV_RECEIVER_GLOBAL,
                                       .names = {argument >> (class == PV_OPCODE_FLAGGED_GLOBAL)},
                                       .name_count = 1};
        note_name(scan, loaded.names[0], next);
        break;
    case PV_OPCODE_LOCAL:
    case PV_OPCODE_TWO_LOCALS:
    case PV_OPCODE_CELL:
        loaded.receiver = PV_RECEIVER_LOCAL;
        loaded.slot = class == PV_OPCODE_TWO_LOCALS ? argument & HALF_BYTE : argument;
        loaded.slot += class == PV_OPCODE_CELL ? scan->first_cell : 0;
        break;
    case PV_OPCODE_WITH: {
        uint32_t target = next + argument * scan->jump_unit;
        PV_PUSH(&scan->outline->handlers, (struct pv_handler){next, target, target, 0, true});
        break;
    }
    default:
        break;
    }
    scan->loaded = loaded;
}

static enum pv_opcode_class class_of(const struct scan *scan, uint8_t opcode)
{
    return (enum pv_opcode_class)scan->layout->control.opcodes[opcode];
}

static void skip_cache(const struct scan *scan, uint8_t opcode, struct pv_cursor *bytecode)
{
    const char *caches = scan->layout->control.caches;
    pv_cursor_skip(bytecode, caches ? (size_t)(caches[opcode] - '0') * PV_CODE_UNIT : 0);
}

/* False at an instruction that was replaced, as the size of its cache is not known. */
static bool scan_in_order(struct scan *scan, struct pv_cursor bytecode)
{
    size_t size = bytecode.left;
    uint32_t argument = 0;
    for (uint8_t unit[PV_CODE_UNIT]; PV_CURSOR_GET(&bytecode, &unit);) {
        enum pv_opcode_class class = class_of(scan, unit[0]);
        argument = argument << 8 | unit[1];
        if (class == PV_OPCODE_REPLACED)
            return false;
        if (class == PV_OPCODE_EXTENSION)
            continue;
        interpret(scan, class, argument, (uint32_t)(size - bytecode.left));
        argument = 0;
        skip_cache(scan, unit[0], &bytecode);
    }
    return size != 0;
}

/* Supposes that a load of this class comes just before `rest`. */
static void try_load(struct scan *scan, enum pv_opcode_class class, uint8_t argument,
                     struct pv_cursor rest)
{
    const char *opcodes = scan->layout->control.opcodes, *example = strchr(opcodes, (char)class);
    if (!example)
        return;
    interpret(scan, class, argument, 0);
    skip_cache(scan, (uint8_t)(example - opcodes), &rest);
    for (uint8_t unit[PV_CODE_UNIT]; scan->loaded.receiver && PV_CURSOR_GET(&rest, &unit) &&
                                     class_of(scan, unit[0]) == PV_OPCODE_FLAGGED_ATTRIBUTE;) {
        interpret(scan, PV_OPCODE_FLAGGED_ATTRIBUTE, unit[1], 0);
        skip_cache(scan, unit[0], &rest);
    }
}

/* A replaced instruction keeps its argument. So any unit is tried as each load that it may be,
 * which finds too many calls rather than too few. */
static void scan_every_unit(struct scan *scan, struct pv_cursor bytecode)
{
    static const enum pv_opcode_class loads[] = {PV_OPCODE_LOCAL, PV_OPCODE_TWO_LOCALS,
                                                 PV_OPCODE_CELL, PV_OPCODE_GLOBAL,
                                                 PV_OPCODE_FLAGGED_GLOBAL};
    for (uint8_t unit[PV_CODE_UNIT]; PV_CURSOR_GET(&bytecode, &unit);) {
        enum pv_opcode_class class = class_of(scan, unit[0]);
        for (size_t i = 0; i < PV_COUNT(loads); i++)
            if (class == loads[i] || class == PV_OPCODE_REPLACED)
                try_load(scan, loads[i], unit[1], bytecode);
    }
    if (scan->release != NO_NAME)
        add_call(scan->outline, (struct pv_bare_call){.is_release = true});
    if (scan->fork != NO_NAME)
        PV_PUSH(&scan->outline->forks, PV_ANYWHERE);
}

void pv_outline_read(struct pv_outline *outline, struct pv_heap *heap, pv_address code)
{
    const struct pv_heap_layout *layout = heap->layout;
    PV_AUTO(pv_text) room = {0};
    struct scan scan = {outline, layout,  NO_NAME,
                        NO_NAME, NO_NAME, .jump_unit = heap->python.layout.frame.instruction_unit};
    outline->role = pv_role_of(heap, code);
    find_names(&scan, heap, code);
    if (layout->control.exception_table) {
        read_handlers(outline, copy_bytes(heap, code + layout->control.exception_table, &room));
        if (scan.acquire == NO_NAME && scan.release == NO_NAME && scan.fork == NO_NAME)
            return;
    } else {
        struct pv_python_items locals = {0};
        pv_heap_tuple(heap, pv_heap_word(heap, code + layout->variables.names), &locals);
        scan.first_cell = (uint32_t)locals.count;
    }
    struct pv_cursor bytecode = copy_bytecode(heap, code, &room);
    if (!scan_in_order(&scan, bytecode))
        scan_every_unit(&scan, bytecode);
}

void pv_outline_release(struct pv_outline *outline)
{
    PV_ARRAY_RELEASE(&outline->handlers);
    PV_ARRAY_RELEASE(&outline->calls);
    PV_ARRAY_RELEASE(&outline->forks);
}

const struct pv_outline *pv_outlines_get(struct pv_outlines *outlines, struct pv_heap *heap,
                                         pv_address code, uint64_t identity)
{
    uint64_t key = pv_hash_pair(code, identity);
    struct pv_outline *outline = pv_map_pointer(&outlines->by_code, key);
    if (outline)
        return outline;
    if (outlines->size > CACHE_LIMIT)
        pv_outlines_release(outlines);
    outline = PV_NEW(struct pv_outline);
    pv_outline_read(outline, heap, code);
    outlines->size += 1 + outline->handlers.count + outline->calls.count + outline->forks.count;
    pv_map_set_pointer(&outlines->by_code, key, outline);
    return outline;
}

void pv_outlines_release(struct pv_outlines *outlines)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&outlines->by_code, &position));) {
        struct pv_outline *outline = (struct pv_outline *)(uintptr_t)entry->value;
        pv_outline_release(outline);
        free(outline);
    }
    pv_map_release(&outlines->by_code);
    *outlines = (struct pv_outlines){0};
}
