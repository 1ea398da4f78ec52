#include "runtime/cpython/frames/chain.h"

#include "runtime/cpython/frames/c_frames.h"
#include "runtime/cpython/frames/cycle.h"

enum {
    SPARE_CFRAME_LIMIT = 3
};

__u64 pv_word_in_snapshot(void *snapshot, __u64 address)
{
    uint64_t word;
    return address >= PV_PAGE_SIZE && PV_SNAPSHOT_GET(snapshot, address, &word) ? word : 0;
}

bool pv_frame_read(struct pv_snapshot *snapshot, const struct pv_layout *layout, pv_address address,
                   struct pv_frame_bytes *copy, struct pv_python_frame *frame)
{
    if (address % sizeof(pv_address) ||
        !pv_snapshot_read(snapshot, address, copy->bytes, layout->frame.size))
        return false;
    pv_decode_frame(layout, copy, address, frame);
    pv_decode_c_frame(layout, copy, frame, pv_word_in_snapshot, snapshot);
    return true;
}

enum pv_loss pv_chain_follow(struct pv_chain *chain, struct pv_snapshot *snapshot,
                             const struct pv_layout *layout, pv_address leaf, pv_address stop)
{
    struct pv_cycle_guard guard = {0};
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    for (pv_address address = leaf; address && address != stop; address = frame.previous) {
        if (chain->frames.count >= PV_RUNTIME_DEPTH_LIMIT)
            return PV_LOSS_TRUNCATED;
        if (pv_cycle_closes(&guard, address) ||
            !pv_frame_read(snapshot, layout, address, &copy, &frame))
            return PV_LOSS_UNREADABLE;
        PV_PUSH(&chain->frames, frame);
        if (pv_is_false_root(&frame))
            return PV_LOSS_UNREADABLE;
    }
    return PV_LOSS_NONE;
}

enum pv_loss pv_chain_read_still(struct pv_chain *chain, struct pv_snapshot *snapshot,
                                 const struct pv_layout *layout,
                                 const struct pv_python_state *state)
{
    size_t first = chain->frames.count;
    enum pv_loss loss = pv_chain_follow(chain, snapshot, layout, state->frame, state->base_frame);
    /* A thread can stop between publishing a new _PyCFrame and filling it in. What is left there
     * from an earlier call may then point to a frame that has been popped. */
    for (size_t i = first; i < chain->frames.count && layout->cframe.holds_frame; i++) {
        const struct pv_python_frame *frame = &chain->frames.items[i];
        if (frame->storage != PV_STORAGE_CHUNK)
            continue;
        bool is_popped = frame->address >= state->top && frame->address - state->top < PV_PAGE_SIZE;
        return is_popped ? PV_LOSS_UNREADABLE : loss;
    }
    return loss;
}

static pv_address cframe_before(struct pv_snapshot *snapshot, const struct pv_layout *layout,
                                pv_address cframe)
{
    pv_address previous;
    return cframe && PV_SNAPSHOT_GET(snapshot, cframe + layout->cframe.previous, &previous)
               ? previous
               : 0;
}

/* The one, from `cframe` on, whose call of the eval loop began with the frame; or 0. */
static pv_address cframe_of(struct pv_snapshot *snapshot, const struct pv_layout *layout,
                            pv_address cframe, const struct pv_python_frame *entry)
{
    if (!layout->cframe.holds_frame)
        return cframe;
    for (int i = 0; i < PV_CFRAME_CANDIDATES; i++) {
        pv_address before = cframe_before(snapshot, layout, cframe), caller;
        if (before && PV_SNAPSHOT_GET(snapshot, before + layout->cframe.frame, &caller) &&
            caller == entry->previous)
            return cframe;
        cframe = before;
    }
    return 0;
}

int pv_chain_add_cframes(struct pv_chain *chain, size_t first, struct pv_snapshot *snapshot,
                         const struct pv_layout *layout, pv_address cframe)
{
    size_t count = chain->frames.count - first;
    /* The frames move out of the way, and come back with the shims between them. */
    struct pv_python_frame *frames = PV_RESERVE(&chain->frames, first + 2 * count);
    memcpy(frames + first + count, frames + first, count * sizeof(*frames));
    chain->frames.count = first;
    for (size_t i = first + count; i < first + 2 * count; i++) {
        struct pv_python_frame frame = frames[i];
        pv_address own = frame.is_entry ? cframe_of(snapshot, layout, cframe, &frame) : 0;
        frame.is_entry &= own || frame.storage != PV_STORAGE_GENERATOR;
        frames[chain->frames.count++] = frame;
        if (!own)
            continue;
        frames[chain->frames.count++] =
            (struct pv_python_frame){.address = own, .storage = PV_STORAGE_SHIM};
        cframe = cframe_before(snapshot, layout, own);
    }
    int spare = -1;
    for (; cframe && spare < SPARE_CFRAME_LIMIT; spare++)
        cframe = cframe_before(snapshot, layout, cframe);
    return spare;
}

static void mark_entry(struct pv_runtime_stack *stack, pv_address shim)
{
    struct pv_runtime_frame *callee =
        stack->frames.count ? &stack->frames.items[stack->frames.count - 1] : NULL;
    /* A second shim in a row is of a call that has no finished frame yet. */
    if (callee && !callee->native_anchor) {
        callee->is_entry = true;
        callee->native_anchor = shim;
    }
}

bool pv_chain_identify(struct pv_chain *chain, struct pv_codes *codes, enum pv_motion motion,
                       struct pv_runtime_stack *stack)
{
    PV_EACH (frame, &chain->frames) {
        frame->is_shown = false;
        if (frame->storage == PV_STORAGE_SHIM) {
            mark_entry(stack, frame->address);
            continue;
        }
        struct pv_code *code = pv_codes_get(codes, frame->code, motion);
        int32_t position;
        if (!code || !pv_codes_position(codes, code, frame, &position))
            return false;
        /* Until its first traceable instruction a frame is still being built. */
        if (frame->storage == PV_STORAGE_CHUNK && position < code->first_traceable)
            continue;
        frame->is_shown = true;
        PV_PUSH(&stack->frames,
                (struct pv_runtime_frame){frame->code, pv_code_identity(code, motion), position,
                                          frame->is_entry, 0});
    }
    return true;
}

void pv_chain_release(struct pv_chain *chain)
{
    PV_ARRAY_RELEASE(&chain->frames);
}
