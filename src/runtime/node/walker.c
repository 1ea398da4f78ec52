#include "runtime/node/walker.h"

#include "base/clock.h"
#include "runtime/node/cpu.h"

/* What is remembered starts anew at this size or age, so it follows what is sampled now. */
#define MEMORY_LIMIT (8 << 20)
#define AGE_LIMIT (600 * PV_SECOND)

enum {
    /* Of one walk. The first in a large program may need more, and the next goes on from there. */
    READING_BUDGET = 64 << 20,
    RETURN_LIMIT = 4096, /* two or three, unless each function has a copy of the interpreter's */
    MARKER_LIMIT = 256,
    RECORD_SIZE = 16, /* the saved frame pointer, and the return address */

    /* Where a frame has its feedback vector, and that its function, depends on version and tier. */
    VECTOR_FIELDS = 4,
};

/* Each slot is 0 if the frame does not have it yet. */
struct frame {
    struct pv_hook_frame *found;
    pv_address pc; /* within the instruction */
    bool is_set_up;
    pv_node_value context, closure, bytecode, offset, after_offset;
};

void pv_node_walker_release(struct pv_node_walker *walker)
{
    pv_node_code_cache_release(&walker->code);
    pv_node_lines_release(&walker->reader.lines);
    pv_node_names_release(&walker->reader.names);
    pv_node_heap_release(&walker->reader.heap);
    pv_node_history_release(&walker->history);
    pv_map_release(&walker->interpreter_returns);
}

static bool is_full(const struct pv_node_walker *walker)
{
    const struct pv_node_reader *reader = &walker->reader;
    return walker->code.size + reader->lines.size + pv_node_names_size(&reader->names) +
               pv_node_history_size(&walker->history) >
           MEMORY_LIMIT;
}

void pv_node_walker_begin(struct pv_node_walker *walker, const struct pv_stack_copy *stack)
{
    int64_t now = pv_clock_now();
    if (is_full(walker) || now - walker->emptied_at > AGE_LIMIT) {
        pv_node_walker_release(walker);
        walker->emptied_at = now;
    }
    pv_node_history_begin(&walker->history, stack->time ?: now, now);
    walker->reader.heap.budget = READING_BUDGET;
    walker->is_near_leaf = false;
}

static uint64_t value_of(const struct pv_registers *registers, unsigned number)
{
    return pv_registers_has(registers, number) ? registers->values[number] : 0;
}

static pv_node_value slot(const struct pv_hook_frame *found, int64_t offset)
{
    pv_address address = found->registers->values[PV_REGISTER_FP] + (uint64_t)offset;
    uint64_t word;
    return address >= found->registers->values[PV_REGISTER_SP] &&
                   pv_stack_reader_word(found->stack, address, &word)
               ? word
               : 0;
}

static struct frame read_frame(struct pv_hook_frame *found)
{
    const struct pv_registers *registers = found->registers;
    pv_address fp = value_of(registers, PV_REGISTER_FP);
    struct frame frame = {
        .found = found,
        .pc = registers->values[PV_REGISTER_PC] - found->is_caller,
        .is_set_up = fp && (found->cfa ? found->cfa == fp + RECORD_SIZE : found->is_caller),
    };
    if (frame.is_set_up) {
        frame.context = slot(found, PV_NODE_FRAME_CONTEXT);
        frame.closure = slot(found, PV_NODE_FRAME_CLOSURE);
        frame.bytecode = slot(found, PV_NODE_FRAME_BYTECODE);
        frame.offset = slot(found, PV_NODE_FRAME_BYTECODE_OFFSET);
        frame.after_offset = slot(found, PV_NODE_FRAME_BYTECODE_OFFSET - PV_NODE_WORD);
    }
    if (!frame.closure && !found->is_caller)
        frame.closure = value_of(registers, pv_node_cpu.function);
    return frame;
}

static bool has_function(const struct frame *frame)
{
    return pv_node_is_object(frame->context) && pv_node_is_object(frame->closure);
}

static pv_node_value function_by_closure(struct pv_node_heap *heap, const struct frame *frame)
{
    return pv_node_field(heap, frame->closure, heap->layout.closure.function_info);
}

/* Closures are young and soon moved, but a feedback vector is old from the start. Returns 0 unless
 * the frame has one. */
static pv_node_value function_by_vector(struct pv_node_heap *heap, const struct frame *frame)
{
    const struct pv_node_layout *layout = &heap->layout;
    pv_node_value vector = pv_node_as(heap, frame->after_offset, layout->types.feedback_vector);
    vector = pv_node_as(heap, frame->offset, layout->types.feedback_vector) ?: vector;
    pv_node_value function = 0;
    for (int64_t i = 1; vector && !function && i <= VECTOR_FIELDS; i++)
        function = pv_node_as(heap, pv_node_field(heap, vector, i * PV_NODE_WORD),
                              layout->types.function_info);
    return function;
}

enum state {
    GONE,
    WAS_THERE, /* it has gone, but was seen after the sample, or is of the frame's function */
    THERE,     /* but nothing in the frame ties it to the code */
    CONFIRMED, /* by the frame's closure */
};

/* Another function may have taken its address. */
static bool is_same_function(struct pv_node_walker *walker, const struct pv_node_code *code)
{
    struct pv_node_function function;
    return !is_full(walker) && pv_node_function_read(&walker->reader, code->function, &function) &&
           function.name == code->name && function.source.key == code->script;
}

static enum state check(struct pv_node_walker *walker, struct pv_node_code *code,
                        const struct frame *frame)
{
    bool was_seen_later = code->until >= walker->history.time;
    if (was_seen_later && code->closure && code->closure == frame->closure) {
        code->tied_at = walker->history.time;
        return CONFIRMED;
    }
    pv_node_value function;
    bool is_there = pv_node_code_is_there(code, &walker->reader.heap, frame->closure, &function);
    bool is_tied = function && function == code->function;
    if (is_tied && !is_there)
        is_tied = is_same_function(walker, code);
    if (is_tied)
        code->tied_at = walker->history.time;
    if (!is_there)
        return code->since <= walker->history.time && (is_tied || was_seen_later) ? WAS_THERE
                                                                                  : GONE;
    code->until = walker->history.now;
    if (!is_tied)
        return THERE;
    code->closure = frame->closure;
    code->since = PV_MIN(code->since, walker->history.time);
    return CONFIRMED;
}

static struct pv_node_code *keep(struct pv_node_walker *walker, struct pv_node_code *code)
{
    if (!code)
        return NULL;
    code->since = code->until = walker->history.now;
    const struct pv_node_code *replaced = pv_node_code_cache_find(&walker->code, code->start);
    if (replaced && replaced->script != code->script)
        pv_node_history_note_freed_code(&walker->history);
    pv_node_code_cache_add(&walker->code, code);
    return code;
}

/* A function that leads to the frame's own bytecode is the frame's, however it was found. */
static struct pv_node_code *read_bytecode(struct pv_node_walker *walker, pv_node_value function,
                                          const struct frame *frame)
{
    if (!pv_node_is_object(function) || is_full(walker))
        return NULL;
    struct pv_node_code *code =
        keep(walker, pv_node_code_of_bytecode(&walker->reader, function, frame->bytecode));
    if (code)
        code->since = code->tied_at = walker->history.time;
    return code;
}

/* A built-in's frame may hold a bytecode array too, that an earlier call left on the stack. So
 * unless this `is_certain` to be the interpreter's, only its closure will do. */
static struct pv_node_code *find_bytecode(struct pv_node_walker *walker, const struct frame *frame,
                                          bool is_certain)
{
    struct pv_node_heap *heap = &walker->reader.heap;
    struct pv_node_code *code = pv_node_code_cache_find(
        &walker->code, pv_node_address(frame->bytecode, heap->layout.bytecode.data));
    bool is_cached = code && code->kind == PV_NODE_BYTECODE && code->bytecode == frame->bytecode;
    enum state state = is_cached ? check(walker, code, frame) : GONE;
    if (state == CONFIRMED)
        return code;
    struct pv_node_code *fresh = read_bytecode(walker, function_by_closure(heap, frame), frame);
    if (fresh || !is_certain)
        return fresh;
    if (state != GONE && code->since <= walker->history.time)
        return code;
    return read_bytecode(walker, function_by_vector(heap, frame), frame);
}

/* Under a bytecode handler, the frame's offset is that of the last call, and a register has the
 * present one. Both count from the tagged pointer. */
static uint64_t bytecode_offset(const struct pv_node_walker *walker, const struct frame *frame,
                                const struct pv_node_code *code)
{
    uint64_t bias = code->start - code->bytecode;
    uint64_t live = value_of(&walker->leaf, pv_node_cpu.bytecode_offset) - bias;
    if (walker->is_near_leaf && value_of(&walker->leaf, pv_node_cpu.bytecode) == code->bytecode &&
        live < code->size)
        return live;
    return (uint64_t)PV_MAX(pv_node_smi(frame->offset) - (int64_t)bias, (int64_t)0);
}

/* A leaf can be in code that is still being entered, but a caller's must have gone. */
static void add_unknown(struct pv_node_walker *walker, const struct frame *frame)
{
    if (!walker->is_near_leaf)
        pv_node_history_note_freed_code(&walker->history);
    PV_PUSH(frame->found->places, (struct pv_code_place){0});
}

static void add_places(struct pv_node_walker *walker, const struct frame *frame,
                       const struct pv_node_code *code, uint64_t offset)
{
    if (pv_node_history_admits(&walker->history, code->script,
                               code->tied_at == walker->history.time))
        pv_node_code_add_places(code, &walker->reader.names, offset, frame->found->places);
    else
        PV_PUSH(frame->found->places, (struct pv_code_place){0});
}

/* False if it is no interpreted frame. */
static bool add_interpreted(struct pv_node_walker *walker, const struct frame *frame)
{
    if (!has_function(frame) || !pv_node_is_object(frame->bytecode) ||
        !pv_node_is_smi(frame->offset) || pv_node_smi(frame->offset) <= 0)
        return false;
    struct pv_map *returns = &walker->interpreter_returns;
    bool is_certain = pv_map_find(returns, frame->pc);
    const struct pv_node_code *code = find_bytecode(walker, frame, is_certain);
    if (!code) {
        if (is_certain)
            add_unknown(walker, frame);
        return is_certain;
    }
    if (!is_certain && frame->found->is_caller && returns->count < RETURN_LIMIT)
        pv_map_slot(returns, frame->pc);
    add_places(walker, frame, code, bytecode_offset(walker, frame, code));
    return true;
}

static struct pv_node_code *read_machine_code(struct pv_node_walker *walker,
                                              const struct frame *frame)
{
    struct pv_node_reader *reader = &walker->reader;
    if (is_full(walker))
        return NULL;
    struct pv_node_code *code =
        pv_node_code_at(reader, frame->pc, function_by_closure(&reader->heap, frame));
    pv_node_value other = code ? 0 : function_by_vector(&reader->heap, frame);
    return keep(walker, other ? pv_node_code_at(reader, frame->pc, other) : code);
}

static const struct pv_node_code *find_machine_code(struct pv_node_walker *walker,
                                                    const struct frame *frame)
{
    struct pv_node_code *code = pv_node_code_cache_find(&walker->code, frame->pc);
    enum state state = code && code->kind != PV_NODE_BYTECODE ? check(walker, code, frame) : GONE;
    if (state == WAS_THERE && code->until >= walker->history.time)
        return code;
    if (state == GONE || state == WAS_THERE) {
        struct pv_node_code *fresh = read_machine_code(walker, frame);
        if (!fresh)
            return state == WAS_THERE ? code : NULL;
        code = fresh;
        state = check(walker, code, frame);
    }
    if (state != THERE)
        return state == CONFIRMED ? code : NULL;
    if (code->bytecode && code->function == function_by_vector(&walker->reader.heap, frame))
        code->tied_at = walker->history.time;
    return code->tied_at == walker->history.time || !code->function ||
                   code->since <= walker->history.time
               ? code
               : NULL;
}

static bool is_in_prologue(const struct pv_node_code *code, const struct frame *frame)
{
    return code && frame->pc - code->start < code->frameless_size;
}

/* Until a built-in has set up a baseline function's frame, the frame pointer is its caller's, and
 * only a register has its closure. */
static const struct pv_node_code *find_entered_code(struct pv_node_walker *walker,
                                                    const struct frame *frame)
{
    struct frame entered = {frame->found, frame->pc,
                            .closure = value_of(&walker->leaf, pv_node_cpu.function)};
    const struct pv_node_code *code = find_machine_code(walker, &entered);
    return is_in_prologue(code, frame) ? code : NULL;
}

static void add_regexp(struct pv_node_walker *walker, const struct frame *frame)
{
    struct pv_node_names *names = &walker->reader.names;
    PV_PUSH(frame->found->places,
            pv_node_names_place(names, pv_node_names_add(names, "RegExp", NULL, 0), 0));
}

static void add_generated(struct pv_node_walker *walker, const struct frame *frame)
{
    const struct pv_node_code *code = find_machine_code(walker, frame);
    if (!code && walker->is_near_leaf)
        code = find_entered_code(walker, frame);
    if (code && code->function) {
        frame->found->may_be_frameless = walker->is_near_leaf && is_in_prologue(code, frame);
        add_places(walker, frame, code, frame->pc - code->start);
    } else if (has_function(frame)) {
        if (!code || code->kind != PV_NODE_STUB || !add_interpreted(walker, frame))
            add_unknown(walker, frame);
    } else if (code && code->kind == PV_NODE_REGEXP) {
        add_regexp(walker, frame);
    }
}

void pv_node_walker_find_places(struct pv_node_walker *walker, struct pv_hook_frame *found)
{
    struct frame frame = read_frame(found);
    if (!found->is_caller) {
        walker->leaf = *found->registers;
        walker->is_near_leaf = true;
    }
    /* A marker is twice the frame's type. */
    bool has_marker = frame.context && frame.context < MARKER_LIMIT;
    if (found->is_in_file)
        add_interpreted(walker, &frame);
    else if (!has_marker)
        add_generated(walker, &frame);
    else if (frame.context == 2 * (uint64_t)walker->reader.heap.layout.regexp_frame)
        add_regexp(walker, &frame);
    walker->is_near_leaf = !found->is_caller && !found->places->count;
}
