#include "native/unwind/stack_scan.h"

#include "native/address_space_internal.h"
#include "native/unwind/rule_cache.h"

enum {
    WORD = sizeof(pv_address),
    CANDIDATE_LIMIT = 8192, /* words of one stack that point into code */
    /* How far below a frame its callees are taken to have saved its frame pointer, in words. */
    SAVED_POINTER_REACH = 64,
    /* Frames that have returned may lie between a frame and its caller. */
    CALLER_REACH = 8,
    PROLOGUE_REACH = 4096, /* bytes below the last frame that was found */
    LOWEST_CODE = 1 << 16, /* the usual vm.mmap_min_addr */
};

/* User space ends here with five levels of page tables. Text and most floats lie beyond. */
#define HIGHEST_CODE (UINT64_C(1) << 56)

/* The tree is in order of `offset`, so a caller comes before its callees. */
struct pv_scanned_frame {
    size_t offset; /* of the frame's sp, below the end of the copy */
    pv_address return_address;
    const struct pv_region *region;
    uint64_t function; /* the start of its FDE, or 0 */
    size_t caller, depth;
};

struct walk {
    struct pv_stack_scan *scan;
    struct pv_address_space *space;
    struct pv_stack_reader stack;
    pv_address end; /* of the copy */
};

static bool is_in_libc(const struct pv_scanned_frame *frame)
{
    return frame->region->module && frame->region->module->role == PV_LIBRARY_SYSTEM;
}

static pv_address callee_of(const struct walk *walk, const struct pv_scanned_frame *frame)
{
    return frame->region->module
               ? pv_callee_of(&walk->scan->callees, walk->space, frame->return_address)
               : 0;
}

static bool calls_directly(const struct walk *walk, const struct pv_scanned_frame *caller,
                           const struct pv_scanned_frame *frame)
{
    return frame->function && callee_of(walk, caller) == frame->function + frame->region->bias;
}

/* Frames of libc below a call through a pointer are nearly always left from the call before it. */
static bool may_call(const struct walk *walk, const struct pv_scanned_frame *caller,
                     const struct pv_scanned_frame *frame)
{
    pv_address callee = callee_of(walk, caller);
    if (!callee)
        return is_in_libc(caller) || !is_in_libc(frame);
    return calls_directly(walk, caller, frame) ||
           pv_callee_may_reach(&walk->scan->callees, walk->space, callee, frame->return_address);
}

/* A function saves registers as it starts. If another frame's return address lies in one of those
 * slots, that frame is newer and this one is stale. `next` is the first frame of the tree that lies
 * within this one. */
static bool was_overwritten(const struct pv_stack_scan *scan, size_t next,
                            const struct pv_registers *restored)
{
    for (unsigned i = 0; i < PV_REGISTER_COUNT && next < scan->tree.count; i++)
        if (i != PV_REGISTER_PC && pv_registers_has(restored, i) &&
            restored->values[i] == scan->tree.items[next].return_address)
            return true;
    return false;
}

/* 1 + the index of the frame of the tree that has this stack pointer, or 0. */
static size_t find_frame(const struct walk *walk, pv_address sp)
{
    size_t offset = walk->end - sp;
    size_t count = PV_COUNT_UP_TO(&walk->scan->tree, offset, offset);
    return count && walk->scan->tree.items[count - 1].offset == offset ? count : 0;
}

/* Sets `caller` if the rule leads to a frame of the tree that can have made the call. */
static enum pv_step_result try_rule(struct walk *walk, const struct pv_rule *rule,
                                    const struct pv_registers *registers,
                                    struct pv_scanned_frame *frame)
{
    struct pv_registers outer;
    enum pv_step_result step = pv_rule_apply(rule, registers, &walk->stack, &outer);
    if (step != PV_STEP_DONE)
        return step;
    size_t count = find_frame(walk, outer.values[PV_REGISTER_SP]);
    if (!count || was_overwritten(walk->scan, count, &outer) ||
        !may_call(walk, &walk->scan->tree.items[count - 1], frame))
        return PV_STEP_INVALID;
    frame->caller = count - 1;
    return PV_STEP_DONE;
}

/* For a rule that needs the frame pointer: tries the words below the frame, as the first callee
 * that used that register saved it there. */
static bool try_saved_frame_pointers(struct walk *walk, const struct pv_rule *rule,
                                     struct pv_registers registers, struct pv_scanned_frame *frame)
{
    pv_address sp = registers.values[PV_REGISTER_SP], word = 0;
    bool is_plain = rule->cfa.kind == PV_LOC_OFFSET && rule->cfa.base == PV_REGISTER_FP;
    for (size_t i = 1; i <= SAVED_POINTER_REACH; i++) {
        if (!pv_stack_reader_word(&walk->stack, sp - i * WORD, &word) || word < sp ||
            word >= walk->end ||
            (is_plain && !find_frame(walk, word + (uint64_t)(int64_t)rule->cfa.offset)))
            continue;
        pv_registers_set(&registers, PV_REGISTER_FP, word);
        if (try_rule(walk, rule, &registers, frame) == PV_STEP_DONE)
            return true;
    }
    return false;
}

/* For a frame whose size is not known, as in generated code. */
static bool try_nearest_calls(const struct walk *walk, struct pv_scanned_frame *frame)
{
    const struct pv_scanned_frame *tree = walk->scan->tree.items;
    size_t count = walk->scan->tree.count;
    if (!frame->region->module) {
        frame->caller = count - 1;
        return may_call(walk, &tree[frame->caller], frame);
    }
    for (size_t i = 1; i <= PV_MIN(count, (size_t)CALLER_REACH); i++) {
        frame->caller = count - i;
        if (calls_directly(walk, &tree[frame->caller], frame))
            return true;
    }
    return false;
}

/* Reading a function's code is slow, so it is not done for all that lies beyond the stack's end. */
static bool try_prologue(struct walk *walk, const struct pv_registers *registers,
                         struct pv_scanned_frame *frame)
{
    const struct pv_region *region = frame->region;
    if (frame->offset - walk->scan->tree.items[walk->scan->tree.count - 1].offset > PROLOGUE_REACH)
        return false;
    struct pv_cached_rule cached = pv_rule_cache_find(
        region->module->rule_cache, frame->return_address - region->bias, true, PV_RULE_BY_ENTRY);
    return cached.rule && try_rule(walk, cached.rule, registers, frame) == PV_STEP_DONE;
}

static bool find_caller(struct walk *walk, const struct pv_rule *rule,
                        struct pv_scanned_frame *frame)
{
    if (!rule)
        return try_nearest_calls(walk, frame);
    struct pv_registers registers = {0};
    pv_registers_set(&registers, PV_REGISTER_SP, walk->end - frame->offset);
    pv_registers_set(&registers, PV_REGISTER_PC, frame->return_address);
    enum pv_step_result step = try_rule(walk, rule, &registers, frame);
    if (step != PV_STEP_NEEDS_REGISTER)
        return step == PV_STEP_DONE;
    return try_saved_frame_pointers(walk, rule, registers, frame) ||
           try_nearest_calls(walk, frame) || try_prologue(walk, &registers, frame);
}

static struct pv_cached_rule cached_rule_of(const struct walk *walk,
                                            const struct pv_scanned_frame *frame)
{
    const struct pv_region *region = frame->region;
    if (region->module)
        return pv_rule_cache_find(region->module->rule_cache, frame->return_address - region->bias,
                                  true, PV_RULE_BY_DEFAULT);
    struct pv_machine_code code = {.process = pv_address_space_process(walk->space)};
    return (struct pv_cached_rule){.can_be_returned_to =
                                       pv_code_follows_call(&code, frame->return_address)};
}

static void consider(struct walk *walk, struct pv_scanned_frame frame)
{
    struct pv_cached_rule cached = cached_rule_of(walk, &frame);
    bool is_root = cached.rule && cached.rule->is_root;
    bool wants_root = walk->scan->tree.count == 0;
    frame.function = cached.function;
    if (!cached.can_be_returned_to || is_root != wants_root ||
        (!is_root && !find_caller(walk, cached.rule, &frame)))
        return;
    frame.depth = is_root ? 0 : walk->scan->tree.items[frame.caller].depth + 1;
    PV_PUSH(&walk->scan->tree, frame);
    walk->scan->start = walk->end - frame.offset - PV_STACK_SCAN_FRAME_SIZE;
}

static void grow_tree(struct walk *walk)
{
    walk->scan->tree.count = walk->scan->start = 0;
    size_t candidates = 0;
    pv_address word, page_of_data = 0;
    const struct pv_stack_copy *stack = walk->stack.stack;
    const struct pv_cursor copy = pv_cursor_over(stack->bytes, stack->size);
    for (pv_address sp = walk->end; sp > walk->scan->start && candidates < CANDIDATE_LIMIT &&
                                    PV_CURSOR_GET_AT(copy, sp - WORD - stack->start, &word);
         sp -= WORD) {
        pv_address page = (word - 1) / PV_PAGE_SIZE;
        if (word < LOWEST_CODE || word >= HIGHEST_CODE || page == page_of_data)
            continue;
        const struct pv_region *region = pv_address_space_region(walk->space, word - 1);
        candidates += region != NULL;
        page_of_data = region ? page_of_data : page;
        if (region)
            consider(walk, (struct pv_scanned_frame){walk->end - sp, word, .region = region});
    }
}

/* What is left of an earlier call through the same pointer has mostly been overwritten, so the
 * longest branch is taken. */
static const struct pv_scanned_frame *find_innermost(const struct pv_stack_scan *scan)
{
    const struct pv_scanned_frame *innermost = scan->tree.items;
    PV_EACH (frame, &scan->tree)
        if (frame->depth > innermost->depth)
            innermost = frame;
    return innermost;
}

static struct pv_native_frame frame_at(const struct pv_region *region, pv_address pc)
{
    struct pv_module *module = region ? region->module : NULL;
    return (struct pv_native_frame){.module = module,
                                    .address = module ? pc - region->bias : pc,
                                    .pc = pc,
                                    .is_generated = !module};
}

static void list_frames(const struct walk *walk, struct pv_unwound *out)
{
    const struct pv_scanned_frame *frame = find_innermost(walk->scan);
    pv_address callee = callee_of(walk, frame);
    PV_PUSH(&out->frames,
            frame_at(callee ? pv_address_space_region(walk->space, callee) : NULL, callee));
    for (size_t left = frame->depth + 1; left; left--) {
        struct pv_native_frame listed = frame_at(frame->region, frame->return_address - 1);
        listed.function = frame->function;
        listed.calls_pointer = !callee_of(walk, frame);
        PV_PUSH(&out->frames, listed);
        frame = &walk->scan->tree.items[frame->caller];
    }
}

bool pv_stack_scan(struct pv_stack_scan *scan, struct pv_address_space *space,
                   const struct pv_stack_copy *stack)
{
    struct walk walk = {scan, space, {.stack = stack}, stack->start + stack->size};
    scan->unwound.end = PV_UNWIND_ROOT;
    scan->unwound.is_scanned = true;
    scan->unwound.was_written = false;
    for (int attempt = 0; attempt < PV_ADDRESS_SPACE_ATTEMPTS; attempt++) {
        scan->unwound.frames.count = 0;
        grow_tree(&walk);
        if (scan->tree.count) {
            scan->end = walk.end - scan->tree.items[0].offset;
            list_frames(&walk, &scan->unwound);
        }
        /* The last call may have gone to a library that was loaded lately. */
        if (!pv_address_space_revalidate(space, !scan->tree.count ||
                                                    !scan->unwound.frames.items[0].module))
            return scan->tree.count != 0;
    }
    return false;
}

void pv_stack_scan_release(struct pv_stack_scan *scan)
{
    PV_ARRAY_RELEASE(&scan->tree);
    pv_callees_release(&scan->callees);
    pv_unwound_release(&scan->unwound);
}
