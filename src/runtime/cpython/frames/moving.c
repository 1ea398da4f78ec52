#include "runtime/cpython/frames/moving.h"

#include "runtime/cpython/frames/c_frames.h"

enum {
    REMEMBERED_DEPTH = 16, /* the frames nearest the leaf are the ones that come and go */
    CHUNK_SLACK = 768,     /* copied beyond the top frame, for calls that have yet to be seen */
    SHIM_LIMIT = 4,
    CONFLICT = 0, /* in by_caller, whose other values are a candidate's index plus one */
};

/* Before 3.4 nothing tells a running frame from a finished one that a traceback keeps. */
static bool liveness_is_exact(const struct pv_layout *layout)
{
    return layout->frame.state_size == 1;
}

static bool is_executing_object(const struct pv_layout *layout, const struct pv_frame_bytes *copy)
{
    if (liveness_is_exact(layout))
        return PV_FIELD(uint8_t, copy->bytes, layout->frame.state) == layout->frame.executing;
    uint64_t references = PV_FIELD(uint64_t, copy->bytes, 0);
    return references &&
           PV_FIELD(uint64_t, copy->bytes, layout->frame.state) == layout->frame.executing;
}

static bool is_executing_generator(struct pv_moving *moving, pv_address frame)
{
    uint8_t state;
    return PV_SNAPSHOT_GET(moving->snapshot, frame - moving->layout->frame.state, &state) &&
           state == moving->layout->frame.executing;
}

static bool is_executing_extended_object(struct pv_moving *moving, pv_address frame)
{
    uint32_t state;
    return PV_SNAPSHOT_GET(moving->snapshot, frame - PV_EXTENDED_STATE_DISTANCE, &state) &&
           state == moving->layout->frame.executing;
}

/* From 3.14 a frame that is popped loses its code. Before, it stays as its last instruction left
 * it, which is a return unless an exception ended it. */
static bool is_unfinished_in_chunk(struct pv_moving *moving, struct pv_moving_frame *found)
{
    const struct pv_layout *layout = moving->layout;
    struct pv_code *code =
        found->frame.code ? pv_codes_get(moving->codes, found->frame.code, PV_MOTION_MOVING) : NULL;
    int32_t position;
    if (!code || !pv_codes_position(moving->codes, code, &found->frame, &position))
        return false;
    found->end = found->frame.address + (uint64_t)code->frame_size;
    if (!layout->code.return_value || found->is_running || position < 0)
        return true;
    uint8_t opcode = pv_codes_opcode(moving->codes, code, position);
    return opcode != layout->code.return_value && opcode != layout->code.return_generator &&
           (!layout->code.return_const || opcode != layout->code.return_const);
}

static void find_caller(struct pv_moving *moving, struct pv_moving_frame *found)
{
    found->caller = found->frame.previous;
    found->via_c = found->frame.is_entry;
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame previous;
    for (int i = 0; i < SHIM_LIMIT && found->caller && moving->layout->frame.shim_owner; i++) {
        if (!pv_frame_read(moving->snapshot, moving->layout, found->caller, &copy, &previous) ||
            previous.storage != PV_STORAGE_SHIM)
            return;
        found->caller = previous.previous;
        found->via_c = true;
    }
}

static bool read_if_live(struct pv_moving *moving, pv_address address,
                         struct pv_moving_frame *found)
{
    const struct pv_layout *layout = moving->layout;
    struct pv_frame_bytes copy = {0};
    *found = (struct pv_moving_frame){0};
    if (!pv_frame_read(moving->snapshot, layout, address, &copy, &found->frame))
        return false;
    found->is_running = !found->frame.is_run_by_c &&
                        PV_OPTIONAL_FIELD(int32_t, copy.bytes, layout->frame.stack_top) == -1;
    /* Nothing in a frame of PyFrame_New()'s tells, so such frames are not remembered. */
    bool is_live = found->frame.storage == PV_STORAGE_OBJECT;
    if (found->frame.storage == PV_STORAGE_HEAP)
        is_live = is_executing_object(layout, &copy);
    else if (found->frame.storage == PV_STORAGE_GENERATOR)
        is_live = is_executing_generator(moving, address);
    else if (found->frame.storage == PV_STORAGE_EXTENDED_OBJECT)
        is_live = is_executing_extended_object(moving, address);
    else if (found->frame.storage == PV_STORAGE_CHUNK)
        is_live = is_unfinished_in_chunk(moving, found);
    if (is_live)
        find_caller(moving, found);
    return is_live;
}

static void consider(struct pv_moving *moving, pv_address address)
{
    struct pv_moving_frame found;
    if (!read_if_live(moving, address, &found) || found.frame.storage == PV_STORAGE_CHUNK)
        return;
    const uint64_t *known = pv_map_find(&moving->by_caller, found.caller);
    if (!known) {
        PV_PUSH(&moving->candidates, found);
        *pv_map_slot(&moving->by_caller, found.caller) = moving->candidates.count;
    } else if (*known != CONFLICT &&
               moving->candidates.items[*known - 1].frame.address != address) {
        *pv_map_slot(&moving->by_caller, found.caller) = CONFLICT;
    }
}

static void remember(struct pv_recent_frames *recent, pv_address address)
{
    for (size_t i = 0; i < PV_MOVING_RECENT_FRAMES; i++)
        if (recent->addresses[i] == address)
            return;
    recent->addresses[recent->next++ % PV_MOVING_RECENT_FRAMES] = address;
}

static void gather_candidates(struct pv_moving *moving, struct pv_recent_frames *recent)
{
    const struct pv_layout *layout = moving->layout;
    moving->candidates.count = 0;
    pv_map_clear(&moving->by_caller);
    for (size_t i = 0; i < moving->suggested.frames.count; i++) {
        const struct pv_python_frame *frame = &moving->suggested.frames.items[i];
        if (frame->storage == PV_STORAGE_CHUNK || frame->storage == PV_STORAGE_SHIM)
            continue;
        consider(moving, frame->address);
        if (i < REMEMBERED_DEPTH && liveness_is_exact(layout) &&
            frame->storage != PV_STORAGE_OBJECT)
            remember(recent, frame->address);
    }
    for (size_t i = 0; i < PV_MOVING_RECENT_FRAMES; i++)
        if (pv_snapshot_peek(moving->snapshot, recent->addresses[i], layout->frame.size))
            consider(moving, recent->addresses[i]);
}

/* The frame from which the stack is built up: the first in the data stack's current chunk, or
 * else the root of the chain that the top pointer suggests. */
static pv_address find_base(struct pv_moving *moving, const struct pv_python_state *state)
{
    const struct pv_layout *layout = moving->layout;
    pv_address base = 0;
    pv_address older_chunk;
    if (state->chunk && PV_SNAPSHOT_GET(moving->snapshot, state->chunk, &older_chunk)) {
        /* The oldest chunk leaves a word free, so that it is never popped. */
        base = state->chunk + layout->chunk.frames + (older_chunk ? 0 : sizeof(pv_address));
        base = base < state->top ? base : 0;
    }
    moving->suggested.frames.count = 0;
    enum pv_loss loss = pv_chain_follow(&moving->suggested, moving->snapshot, layout, state->frame,
                                        base ?: state->base_frame);
    for (size_t i = moving->suggested.frames.count; !base && loss != PV_LOSS_UNREADABLE && i-- > 0;)
        if (moving->suggested.frames.items[i].storage != PV_STORAGE_SHIM)
            base = moving->suggested.frames.items[i].address;
    return base;
}

enum step {
    STEP_UP,
    STEP_AT_TOP,
    STEP_TORN,
};

static enum step find_callee(struct pv_moving *moving, const struct pv_moving_frame *top,
                             pv_address next_in_chunk, struct pv_moving_frame *callee)
{
    bool chunk_goes_on = next_in_chunk && read_if_live(moving, next_in_chunk, callee) &&
                         callee->frame.storage == PV_STORAGE_CHUNK;
    /* A frame that is running has no direct callee, so that one was ended by an exception. */
    if (chunk_goes_on && callee->caller == top->frame.address &&
        (callee->via_c || !top->is_running))
        return STEP_UP;
    const uint64_t *place = pv_map_find(&moving->by_caller, top->frame.address);
    if (place && *place != CONFLICT) {
        *callee = moving->candidates.items[*place - 1];
        return STEP_UP;
    }
    bool is_cut_off = chunk_goes_on && (callee->is_running || !moving->layout->frame.stack_top);
    return place || is_cut_off ? STEP_TORN : STEP_AT_TOP;
}

static bool is_suggested(const struct pv_moving *moving, pv_address address)
{
    PV_EACH (frame, &moving->suggested.frames)
        if (frame->address == address)
            return true;
    return false;
}

/* Frames that C called and an exception ended look as if they were waiting for a callee. They are
 * dropped, back to the running frame below them, unless the top pointer vouches for them. */
static void drop_leftovers(struct pv_moving *moving)
{
    size_t count = moving->path.count;
    while (count && !moving->path.items[count - 1].is_running &&
           moving->path.items[count - 1].frame.storage == PV_STORAGE_CHUNK)
        count--;
    if (count && count < moving->path.count && moving->path.items[count - 1].is_running &&
        !is_suggested(moving, moving->path.items[count].frame.address))
        moving->path.count = count;
}

static bool climb(struct pv_moving *moving, pv_address base)
{
    struct pv_moving_frame top;
    if (!read_if_live(moving, base, &top))
        return false;
    pv_address next_in_chunk = 0;
    enum step step = STEP_UP;
    for (moving->path.count = 0; step == STEP_UP;) {
        if (moving->path.count >= PV_RUNTIME_DEPTH_LIMIT)
            return false;
        PV_PUSH(&moving->path, top);
        next_in_chunk = top.end ?: next_in_chunk;
        step =
            find_callee(moving, &moving->path.items[moving->path.count - 1], next_in_chunk, &top);
    }
    if (next_in_chunk)
        pv_prefetch_set_add(moving->snapshot->prefetch, next_in_chunk, CHUNK_SLACK);
    drop_leftovers(moving);
    return step == STEP_AT_TOP;
}

enum pv_loss pv_moving_read(struct pv_moving *moving, const struct pv_python_state *state,
                            struct pv_recent_frames *recent, struct pv_chain *chain)
{
    if (!state->frame)
        return PV_LOSS_NONE;
    pv_address base = find_base(moving, state);
    if (!base)
        return moving->suggested.frames.count == 1 &&
                       moving->suggested.frames.items[0].previous == state->base_frame
                   ? PV_LOSS_NONE
                   : PV_LOSS_UNSTABLE;
    gather_candidates(moving, recent);
    if (!climb(moving, base))
        return PV_LOSS_UNSTABLE;
    for (size_t i = moving->path.count; i-- > 0;) {
        struct pv_python_frame frame = moving->path.items[i].frame;
        frame.is_entry = moving->path.items[i].via_c;
        PV_PUSH(&chain->frames, frame);
    }
    /* What lies below the base is at rest. */
    enum pv_loss loss = pv_chain_follow(chain, moving->snapshot, moving->layout,
                                        moving->path.items[0].frame.previous, state->base_frame);
    return loss == PV_LOSS_UNREADABLE ? PV_LOSS_UNSTABLE : loss;
}

void pv_moving_release(struct pv_moving *moving)
{
    pv_chain_release(&moving->suggested);
    PV_ARRAY_RELEASE(&moving->candidates);
    PV_ARRAY_RELEASE(&moving->path);
    pv_map_release(&moving->by_caller);
}
