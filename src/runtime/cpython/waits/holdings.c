#include "runtime/cpython/waits/holdings.h"

#include "runtime/cpython/instance.h"
#include "runtime/cpython/waits/process_pools.h"
#include "runtime/cpython/waits/with_blocks.h"

enum {
    WORK_LIMIT = 20000,
    HOLDING_LIMIT = 1024,
    BASE_LIMIT = 8,
    GENERATOR_LIMIT = 4, /* context managers within each other */
    LOOKUP_COST = 16,
};

struct listing {
    struct pv_locks *locks;
    struct pv_codes *codes;
    uint64_t pthread;
    bool is_forked; /* its process */
    struct pv_holdings *holdings;
    PV_ARRAY(pv_address) generators; /* of the block that is being read */
};

static void listing_release(struct listing *listing)
{
    PV_ARRAY_RELEASE(&listing->generators);
}

/* A SemLock says itself whether this thread has it, even after a bare acquire(). */
static void add_lock(struct listing *listing, pv_address lock, struct pv_holding holding,
                     bool may_doubt)
{
    struct pv_semlock semlock;
    holding.key = lock;
    if (pv_locks_read_semlock(listing->locks, lock, &semlock)) {
        bool is_held = pv_semlock_is_held(&semlock) && semlock.last_thread == listing->pthread;
        if (!is_held && !holding.is_doubt)
            return;
        holding =
            (struct pv_holding){semlock.semaphore, true, !is_held, .taken_at = holding.taken_at};
    }
    if (lock && (may_doubt || !holding.is_doubt))
        PV_PUSH(&listing->holdings->list, holding);
}

/* For a lock that is no longer sure to be held, or for all if it is 0. Whoever has it then can be
 * named only if it was let go for certain. */
static void withdraw(struct listing *listing, pv_address lock, bool is_certain)
{
    size_t kept = 0;
    PV_EACH (holding, &listing->holdings->list) {
        bool is_meant = holding->taken_at.code && !holding->is_shared &&
                        (lock ? holding->key == lock
                              : pv_locks_class(listing->locks, holding->key) != PV_CLASS_RLOCK);
        holding->is_doubt |= is_meant;
        if (!is_meant || !is_certain)
            listing->holdings->list.items[kept++] = *holding;
    }
    listing->holdings->list.count = kept;
}

/* Reads the frame afresh, with its position. */
static struct pv_code *read_frame(struct listing *listing, pv_address address,
                                  struct pv_python_frame *frame, int32_t *position)
{
    struct pv_frame_bytes copy = {0};
    if (!pv_heap_frame(listing->locks->heap, address, &copy, frame) || frame->is_run_by_c)
        return NULL;
    struct pv_code *code = pv_codes_get(listing->codes, frame->code, PV_MOTION_STILL);
    return code && pv_codes_position(listing->codes, code, frame, position) ? code : NULL;
}

/* Of an instance, or else of its class. */
static pv_address look_up(struct pv_heap *heap, pv_address object, const char *name)
{
    pv_address value = pv_heap_attribute(heap, object, name);
    pv_address type = pv_heap_type(heap, object);
    for (int i = 0; i < BASE_LIMIT && !value && type && !pv_heap_type_is_built_in(heap, type);
         i++) {
        value = pv_heap_attribute(heap, type, name);
        type = pv_heap_word(heap, type + heap->layout->any.base_type);
    }
    return value;
}

/* A function that is running in a frame, or else an __exit__ that its manager has yet to run. */
struct caller {
    pv_address code, frame, manager;
};

/* False if it cannot be told. It is 0 for a variable that has no value yet. */
static bool find_receiver(struct pv_locks *locks, struct caller caller,
                          const struct pv_bare_call *call, pv_address *object)
{
    struct pv_heap *heap = locks->heap;
    struct pv_python_items names;
    bool is_global = call->receiver == PV_RECEIVER_GLOBAL;
    if (!call->receiver || (!caller.frame && (is_global || call->slot)) ||
        !pv_heap_tuple(heap, pv_heap_word(heap, caller.code + heap->layout->variables.global_names),
                       &names))
        return false;
    *object = caller.manager;
    if (caller.frame)
        *object = is_global ? pv_heap_word(heap, caller.frame + heap->layout->control.globals)
                            : pv_locks_slot(locks, caller.frame, call->slot);
    for (uint32_t i = 0; i < call->name_count && *object; i++) {
        PV_AUTO(pv_text) name = {0};
        pv_python_read_name(&heap->python, pv_heap_item(heap, &names, call->names[i]), &name);
        locks->work += LOOKUP_COST;
        *object = is_global && i == 0
                      ? pv_python_dict_string(&heap->python, *object, pv_text_string(&name))
                      : look_up(heap, *object, pv_text_string(&name));
        if (!*object)
            return false;
    }
    return pv_locks_class(locks, *object) != PV_CLASS_DESCRIPTOR;
}

/* An __exit__ that is going to acquire a lock shows that its __enter__ has released it. */
static void add_bare_calls(struct listing *listing, const struct pv_outline *outline,
                           struct caller caller)
{
    PV_EACH (call, &outline->calls) {
        pv_address object = 0;
        bool is_known = find_receiver(listing->locks, caller, call, &object);
        pv_address lock = is_known ? pv_locks_unwrap(listing->locks, object) : 0;
        bool lets_go = caller.frame ? call->is_release : !call->is_release;
        if (lets_go && (lock || !is_known))
            withdraw(listing, lock, false);
        add_lock(listing, lock, (struct pv_holding){.is_doubt = true},
                 outline->role != PV_ROLE_PROCESS_QUEUE);
    }
}

static void add_own_manager(struct listing *listing, pv_address manager, pv_address code)
{
    PV_AUTO(pv_outline) outline = {0};
    pv_outline_read(&outline, listing->locks->heap, code);
    listing->locks->work += LOOKUP_COST;
    add_bare_calls(listing, &outline, (struct caller){code, .manager = manager});
}

/* The manager of a block is a lock, the generator of a contextlib.contextmanager, or an object that
 * may use a lock. */
static void add_block(struct listing *listing, pv_address frame, uint64_t top,
                      struct pv_runtime_frame taken_at)
{
    struct pv_locks *locks = listing->locks;
    struct pv_heap *heap = locks->heap;
    pv_address manager = pv_locks_slot(locks, frame, top), exit = manager;
    if (heap->layout->control.exit_is_unbound)
        exit = pv_locks_slot(locks, frame, top - 1);
    enum pv_class_kind kind = pv_locks_class(locks, exit);
    if (kind == PV_CLASS_BUILT_IN || kind == PV_CLASS_METHOD) {
        manager = pv_locks_field(locks, exit, 1);
        exit = kind == PV_CLASS_METHOD ? pv_locks_field(locks, exit, 0) : exit;
        kind = pv_locks_class(locks, exit);
    }
    /* A subclass with an __exit__ of its own may do anything. */
    pv_address code =
        kind == PV_CLASS_FUNCTION ? pv_heap_word(heap, exit + heap->layout->function.code) : 0;
    enum pv_role role = code ? pv_role_of(heap, code) : PV_ROLE_NONE;
    if (code && role == PV_ROLE_NONE)
        add_own_manager(listing, manager, code);
    else if (role == PV_ROLE_GENERATOR_EXIT)
        PV_PUSH(&listing->generators, pv_heap_attribute(heap, manager, "gen"));
    else if (role == PV_ROLE_LOCK_EXIT || kind == PV_CLASS_BUILT_IN || kind == PV_CLASS_DESCRIPTOR)
        add_lock(listing, pv_locks_unwrap(locks, manager),
                 (struct pv_holding){.taken_at = taken_at}, false);
}

/* Its locks count as taken where it was entered. */
static void add_generator(struct listing *listing, pv_address generator,
                          struct pv_runtime_frame taken_at)
{
    struct pv_locks *locks = listing->locks;
    const struct pv_layout *layout = &locks->heap->python.layout;
    pv_address address = generator + locks->heap->layout->generator.frame;
    int8_t state = 0;
    if (pv_locks_class(locks, generator) != PV_CLASS_GENERATOR)
        return;
    if (!layout->frame.owner)
        address = pv_heap_word(locks->heap, address);
    else if (!PV_VALIDATED_GET(&locks->heap->reader, address - layout->frame.state, &state) ||
             state >= (int8_t)layout->frame.executing)
        return;
    struct pv_python_frame frame;
    int32_t position;
    if (!read_frame(listing, address, &frame, &position))
        return;
    PV_AUTO(pv_outline) outline = {0};
    pv_outline_read(&outline, locks->heap, frame.code);
    struct pv_with_blocks blocks;
    pv_with_blocks_list(locks, &outline, &frame, position, position, &blocks);
    while (blocks.count--)
        add_block(listing, address, blocks.items[blocks.count].top, taken_at);
    add_bare_calls(listing, &outline, (struct caller){frame.code, .frame = address});
}

/* In the child of a fork, the shared things that are listed so far may be the parent's. */
static void forget_shared(struct listing *listing)
{
    size_t kept = 0;
    PV_EACH (holding, &listing->holdings->list)
        if (!holding->is_shared || holding->is_doubt)
            listing->holdings->list.items[kept++] = *holding;
    listing->holdings->list.count = kept;
}

static bool may_have_forked_in(struct listing *listing, const struct pv_outline *outline,
                               const struct pv_python_frame *frame, int32_t position,
                               const struct pv_with_block *block)
{
    PV_EACH (fork, &outline->forks) {
        if (*fork == PV_ANYWHERE)
            return true;
        struct pv_with_blocks around;
        pv_with_blocks_list(listing->locks, outline, frame, *fork, position, &around);
        while (around.count--)
            if (around.items[around.count].position == block->position)
                return true;
    }
    return false;
}

/* The thread may have run on since its stack was read. */
static void add_blocks(struct listing *listing, const struct pv_outline *outline,
                       pv_address address, struct pv_runtime_frame place)
{
    struct pv_python_frame frame;
    int32_t position;
    if (!pv_with_blocks_may_enclose(outline, listing->locks->heap, place.position) ||
        !read_frame(listing, address, &frame, &position) || frame.code != place.code)
        return;
    struct pv_with_blocks blocks;
    pv_with_blocks_list(listing->locks, outline, &frame, place.position, position, &blocks);
    while (blocks.count--) {
        place.position = blocks.items[blocks.count].position;
        listing->generators.count = 0;
        add_block(listing, address, blocks.items[blocks.count].top, place);
        for (size_t i = 0; i < PV_MIN(listing->generators.count, (size_t)GENERATOR_LIMIT); i++)
            add_generator(listing, listing->generators.items[i], place);
        if (listing->is_forked &&
            may_have_forked_in(listing, outline, &frame, position, &blocks.items[blocks.count]))
            forget_shared(listing);
    }
}

static void add_frame(struct listing *listing, const struct pv_python_frame *frame,
                      const struct pv_runtime_frame *place)
{
    struct pv_locks *locks = listing->locks;
    const struct pv_outline *outline =
        pv_outlines_get(&locks->outlines, locks->heap, place->code, place->identity);
    if (listing->is_forked && outline->forks.count) {
        forget_shared(listing);
        listing->holdings->has_cleared_records = outline->role == PV_ROLE_PROCESS_FORK;
    }
    add_blocks(listing, outline, frame->address, *place);
    if (outline->role == PV_ROLE_CONDITION_WAIT) {
        pv_address lock = pv_locks_unwrap(locks, pv_locks_slot(locks, frame->address, 0));
        withdraw(listing, lock, lock != 0);
    } else if (outline->role == PV_ROLE_FUTURE_WORK) {
        pv_address work = pv_locks_slot(locks, frame->address, 0);
        pv_address future = pv_heap_attribute(locks->heap, work, "future");
        if (future)
            PV_PUSH(&listing->holdings->list, (struct pv_holding){.key = future});
    } else if (outline->role == PV_ROLE_PROCESS_WORK) {
        struct pv_pool_call call = pv_pool_call_of_worker(locks, frame);
        if (call.semaphore)
            PV_PUSH(&listing->holdings->list,
                    (struct pv_holding){call.semaphore, true, .item = call.number});
    } else if (outline->role == PV_ROLE_NONE || outline->role == PV_ROLE_PROCESS_QUEUE) {
        add_bare_calls(listing, outline, (struct caller){frame->code, .frame = frame->address});
    }
}

void pv_python_list_holdings(const struct pv_runtime_stack *stack, struct pv_holdings *holdings)
{
    struct pv_cpython *self = pv_cpython_of(stack->thread->runtime);
    PV_AUTO(listing) listing = {&self->locks, &self->codes, stack->thread_id,
                                self->python.process->forked_without_exec, .holdings = holdings};
    holdings->list.count = 0;
    holdings->has_cleared_records = false;
    if (!pv_locks_begin(&self->locks, &self->heap, &self->python))
        return;
    size_t shown = stack->frames.count;
    for (size_t i = self->chain.frames.count; i-- > 0 && shown;) {
        const struct pv_python_frame *frame = &self->chain.frames.items[i];
        if (!frame->is_shown)
            continue;
        const struct pv_runtime_frame *place = &stack->frames.items[--shown];
        /* Any frame that is left out may have let go. */
        if (self->locks.work > WORK_LIMIT || holdings->list.count > HOLDING_LIMIT) {
            withdraw(&listing, 0, false);
            holdings->has_cleared_records = false;
            return;
        }
        if (place->identity && !frame->is_run_by_c)
            add_frame(&listing, frame, place);
    }
}
