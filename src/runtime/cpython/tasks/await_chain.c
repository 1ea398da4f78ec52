#include "runtime/cpython/tasks/await_chain.h"

#include "runtime/cpython/frames/code_copy.h"
#include "runtime/cpython/frames/cycle.h"

enum {
    /* The argument of the RESUME that follows a `yield from` or an `await` is at least this. */
    RESUMES_DELEGATION = 2,
};

struct generator {
    struct pv_frame_bytes copy;
    struct pv_python_frame frame;
    int8_t state;
};

static enum pv_task_scan_result read_generator(struct pv_task_scan *scan, pv_address object,
                                               struct generator *generator)
{
    struct pv_heap *heap = &scan->heap;
    const struct pv_layout *layout = &heap->python.layout;
    pv_address frame = object + heap->layout->generator.frame;
    if (!layout->frame.owner) {
        if (!PV_VALIDATED_GET(&heap->reader, frame, &frame))
            return PV_FOUND_GARBAGE;
        if (!frame)
            return PV_FOUND_NOTHING;
    } else if (!PV_VALIDATED_GET(&heap->reader, frame - layout->frame.state, &generator->state)) {
        return PV_FOUND_GARBAGE;
    } else if (generator->state > (int8_t)layout->frame.executing) {
        return PV_FOUND_NOTHING;
    }
    if (!pv_heap_frame(&scan->heap, frame, &generator->copy, &generator->frame))
        return PV_FOUND_GARBAGE;
    if (!layout->frame.owner)
        generator->state = PV_FIELD(int8_t, generator->copy.bytes, layout->frame.state);
    return generator->state == (int8_t)layout->frame.executing ? PV_FOUND_RUNNING
                                                               : PV_FOUND_SUSPENDED;
}

/* Whether it is suspended in an `await` or a `yield from`. Otherwise it has yet to start or has
 * yielded, and anything may be on top of its value stack. */
static bool is_delegating(const struct pv_heap *heap, const struct generator *generator)
{
    const struct pv_python *python = &heap->python;
    const struct pv_heap_layout *layout = heap->layout;
    if (layout->generator.delegating_states)
        return (int8_t)python->layout.frame.executing - generator->state <=
               (int)layout->generator.delegating_states;
    pv_address next = generator->frame.instruction + PV_CODE_UNIT;
    struct {
        uint8_t opcode, argument;
    } instruction;
    if (!layout->generator.bytecode)
        return pv_python_read(python, next, &instruction, sizeof(instruction)) &&
               instruction.argument >= RESUMES_DELEGATION;
    next += pv_python_word(python, generator->frame.code + layout->generator.bytecode) +
            python->layout.bytes.data;
    return (int64_t)generator->frame.instruction >= 0 &&
           pv_python_read(python, next, &instruction, sizeof(instruction)) &&
           instruction.opcode == layout->generator.yield_from;
}

static pv_address find_awaited(struct pv_heap *heap, const struct generator *generator)
{
    const struct pv_heap_layout *layout = heap->layout;
    const struct pv_frame_bytes *copy = &generator->copy;
    pv_address top = PV_OPTIONAL_FIELD(pv_address, copy->bytes, layout->generator.stack_pointer)
                         ?: generator->frame.address + heap->python.layout.frame.size;
    top += PV_OPTIONAL_FIELD(uint32_t, copy->bytes, layout->generator.stack_index) * sizeof(top);
    return pv_heap_word(heap, top - layout->generator.awaited_depth * sizeof(top)) &
           ~(pv_address)heap->python.layout.frame.code_tag_mask;
}

/* Such as Cython's coroutines, whose frames are not CPython's. */
static void note_opaque(struct pv_task_scan *scan, pv_address object, struct pv_runtime_task *task)
{
    struct pv_type_name name;
    if (pv_heap_type_name(&scan->heap, pv_heap_type(&scan->heap, object), &name))
        task->awaited = pv_task_scan_add_text(scan, name.text);
}

/* Takes one link of the chain, and gives the next or 0. */
static enum pv_task_scan_result step(struct pv_task_scan *scan, pv_address *object,
                                     struct pv_runtime_task *task)
{
    struct pv_heap *heap = &scan->heap;
    pv_address own = *object;
    *object = 0;
    enum pv_class_kind kind = pv_task_scan_class(scan, own).kind;
    if (kind == PV_CLASS_NONE)
        return PV_FOUND_GARBAGE;
    if (kind == PV_CLASS_WRAPPER)
        *object = pv_heap_word(heap, own + heap->layout->any.body);
    else if (kind != PV_CLASS_GENERATOR && kind != PV_CLASS_FUTURE_ITERATOR)
        note_opaque(scan, own, task);
    if (kind != PV_CLASS_GENERATOR)
        return PV_FOUND_SUSPENDED;

    struct generator generator = {0};
    enum pv_task_scan_result result = read_generator(scan, own, &generator);
    if (!task->frame_count && pv_task_scan_was_on_stack(scan, &generator.frame))
        return PV_FOUND_ON_STACK;
    if (result != PV_FOUND_SUSPENDED)
        return result;
    if (!pv_task_scan_add_frame(scan, task, &generator.frame))
        return PV_FOUND_GARBAGE;
    if (!is_delegating(heap, &generator))
        return PV_FOUND_SUSPENDED;
    *object = find_awaited(heap, &generator);
    return *object ? PV_FOUND_SUSPENDED : PV_FOUND_GARBAGE;
}

enum pv_task_scan_result pv_await_chain_follow(struct pv_task_scan *scan, pv_address coroutine,
                                               struct pv_runtime_task *task)
{
    struct pv_cycle_guard guard = {0};
    for (pv_address object = coroutine; object;) {
        if (pv_cycle_closes(&guard, object) || guard.steps > PV_RUNTIME_DEPTH_LIMIT)
            return PV_FOUND_GARBAGE;
        enum pv_task_scan_result result = step(scan, &object, task);
        /* Anyone can close a coroutine that another awaits. */
        if (result == PV_FOUND_NOTHING && task->frame_count)
            break;
        if (result != PV_FOUND_SUSPENDED)
            return result;
    }
    pv_task_scan_reverse_frames(scan, task);
    return PV_FOUND_SUSPENDED;
}
