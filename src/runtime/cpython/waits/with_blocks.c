#include "runtime/cpython/waits/with_blocks.h"

#include "runtime/cpython/frames/code_copy.h"

enum {
    BLOCK_LIMIT = 20, /* CO_MAXBLOCKS */
    HANDLER_LIMIT = 4 * PV_WITH_LIMIT,
};

static bool covers(const struct pv_handler *handler, uint32_t position)
{
    return position >= handler->start && position < handler->end;
}

static const struct pv_handler *handler_at(const struct pv_outline *outline, uint32_t position)
{
    size_t count = PV_COUNT_UP_TO(&outline->handlers, start, position);
    const struct pv_handler *handler = count ? &outline->handlers.items[count - 1] : NULL;
    return handler && covers(handler, position) ? handler : NULL;
}

/* The table gives only the innermost handler, but that one's code lies within the next. On the way
 * are the handlers' own cleanups, whose deeper slots are dead until an exception comes. `top` is
 * set to the depth. */
static void follow_table(const struct pv_outline *outline, int32_t position,
                         struct pv_with_blocks *blocks)
{
    blocks->count = 0;
    const struct pv_handler *handler = handler_at(outline, (uint32_t)position);
    uint32_t live = UINT32_MAX;
    for (int i = 0; handler && i < HANDLER_LIMIT && blocks->count < PV_WITH_LIMIT; i++) {
        live = PV_MIN(live, handler->depth);
        if (handler->may_be_with && handler->depth == live && live)
            blocks->items[blocks->count++] =
                (struct pv_with_block){handler->depth, (int32_t)handler->target};
        handler = handler_at(outline, handler->target);
    }
}

bool pv_with_blocks_may_enclose(const struct pv_outline *outline, const struct pv_heap *heap,
                                int32_t position)
{
    if (heap->layout->control.exception_table) {
        struct pv_with_blocks blocks;
        follow_table(outline, position, &blocks);
        return blocks.count != 0;
    }
    PV_EACH (handler, &outline->handlers)
        if (covers(handler, (uint32_t)position))
            return true;
    return false;
}

static void list_by_table(const struct pv_outline *outline, int32_t then, int32_t now,
                          struct pv_with_blocks *blocks)
{
    struct pv_with_blocks before, after;
    follow_table(outline, then, &before);
    follow_table(outline, now, &after);
    for (size_t i = 0; i < after.count; i++) {
        bool was_there = false;
        for (size_t k = 0; k < before.count; k++)
            was_there |= before.items[k].position == after.items[i].position;
        if (was_there)
            blocks->items[blocks->count++] = after.items[i];
    }
}

/* Before 3.11 a frame has a stack of blocks, which a `with` pushes once __enter__ has returned. */
static void list_by_frame(struct pv_heap *heap, const struct pv_outline *outline, pv_address frame,
                          int32_t then, struct pv_with_blocks *blocks)
{
    const struct pv_layout *layout = &heap->python.layout;
    uint32_t count;
    struct {
        uint32_t opcode, target, depth;
    } stack[BLOCK_LIMIT];
    if (!PV_VALIDATED_GET(&heap->reader, frame + heap->layout->control.block_count, &count) ||
        count > BLOCK_LIMIT || !PV_VALIDATED_GET(&heap->reader, frame + layout->frame.size, &stack))
        return;
    while (count--) {
        PV_EACH (with, &outline->handlers) {
            if (with->target == stack[count].target * layout->frame.instruction_unit &&
                covers(with, (uint32_t)then)) {
                blocks->items[blocks->count++] = (struct pv_with_block){
                    stack[count].depth, (int32_t)(with->start - PV_CODE_UNIT)};
                break;
            }
        }
    }
}

void pv_with_blocks_list(struct pv_locks *locks, const struct pv_outline *outline,
                         const struct pv_python_frame *frame, int32_t then, int32_t now,
                         struct pv_with_blocks *blocks)
{
    blocks->count = 0;
    if (locks->heap->layout->control.exception_table)
        list_by_table(outline, then, now, blocks);
    else
        list_by_frame(locks->heap, outline, frame->address, then, blocks);
    uint64_t start = pv_locks_stack_start(locks, frame);
    for (size_t i = 0; i < blocks->count; i++)
        blocks->items[i].top += start - 1;
}
