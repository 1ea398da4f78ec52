#include "native/unwind/unwind.h"

#include "native/address_space_internal.h"
#include "native/unwind/frame_pointer.h"
#include "native/unwind/hook.h"
#include "native/unwind/rule_cache.h"

enum {
    /* Only a signal frame may lead to a lower address, so only those could form a cycle. */
    SIGNAL_FRAME_LIMIT = 64,
    /* Code outside any file can change, so it is read anew each time, and only so far. */
    ANONYMOUS_CODE_BUDGET = 256,
    /* As a last resort for a leaf: enough for the kernels that oneDNN generates. */
    LEAF_BUDGET = 8192,
};

/* A frame, and what is known of its code. */
struct position {
    struct pv_registers registers;
    bool is_caller;
    const struct pv_unwind_hook *hook; /* that owns it; it then has no region */
    const struct pv_region *region;
    struct pv_cached_rule cached;
};

struct walk {
    struct pv_address_space *space;
    const struct pv_unwind_hints *hints;
    const pv_unwind_hooks *hooks;
    struct pv_stack_reader stack;
    bool met_unknown_address; /* in the last step */
    bool crossed_unknown_address;
    bool met_entry;
    int signal_frames;
    bool has_guessed;   /* where a function starts, or a frame ends */
    size_t sure_frames; /* those before the first guess */
};

static pv_address pc_of(const struct position *frame)
{
    return frame->registers.values[PV_REGISTER_PC];
}

static pv_address sp_of(const struct position *frame)
{
    return frame->registers.values[PV_REGISTER_SP];
}

static struct pv_cached_rule cached_rule_of(const struct position *frame,
                                            enum pv_rule_source source)
{
    return pv_rule_cache_find(frame->region->module->rule_cache, pc_of(frame) - frame->region->bias,
                              frame->is_caller, source);
}

static struct pv_machine_code live_code(const struct walk *walk)
{
    return (struct pv_machine_code){.process = pv_address_space_process(walk->space),
                                    .budget = ANONYMOUS_CODE_BUDGET};
}

static bool is_generated(const struct walk *walk, const struct position *frame)
{
    const struct pv_region *region = frame->region;
    return !region || !region->module ||
           (!frame->cached.function && walk->hints->inode &&
            region->mapping.inode == walk->hints->inode &&
            region->mapping.device == walk->hints->device);
}

static bool can_be_returned_to(const struct walk *walk, const struct position *frame)
{
    if (walk->hints->framing != PV_FRAMING_UNKNOWN && is_generated(walk, frame))
        return true;
    if (frame->region->module)
        return frame->cached.can_be_returned_to;
    struct pv_machine_code code = live_code(walk);
    return pv_code_follows_call(&code, pc_of(frame));
}

static const struct pv_unwind_hook *hook_of(const struct walk *walk, pv_address address)
{
    PV_EACH (hook, walk->hooks)
        if ((*hook)->owns && (*hook)->owns((*hook)->context, address))
            return *hook;
    return NULL;
}

/* Finds the frame's hook, or its region and rule. False if its address is not a plausible place for
 * a thread to be. */
static bool locate(struct walk *walk, struct position *frame, const struct pv_region *likely)
{
    pv_address address = pc_of(frame) - frame->is_caller;
    frame->cached = (struct pv_cached_rule){0};
    frame->region = NULL;
    frame->hook = hook_of(walk, address);
    if (frame->hook)
        return true;
    bool is_likely = likely && address >= likely->mapping.start && address < likely->mapping.end;
    frame->region = is_likely ? likely : pv_address_space_region(walk->space, address);
    if (!frame->region) {
        walk->met_unknown_address = true;
        return false;
    }
    if (frame->region->module)
        frame->cached = cached_rule_of(frame, PV_RULE_BY_DEFAULT);
    return !frame->is_caller || can_be_returned_to(walk, frame);
}

static enum pv_step_result try_rule(struct walk *walk, const struct pv_rule *rule,
                                    const struct position *frame, struct position *caller)
{
    if (!rule)
        return PV_STEP_INVALID;
    enum pv_step_result step =
        pv_rule_apply(rule, &frame->registers, &walk->stack, &caller->registers);
    if (step != PV_STEP_DONE)
        return step;
    /* On aarch64 musl's entry point jumps on rather than calls, with 0 for a return address. */
    walk->met_entry |=
        !pc_of(caller) && sp_of(caller) == pv_address_space_process(walk->space)->stack_start;
    caller->is_caller = !rule->is_signal_return;
    /* A leaf may hold its return address in a register, as vfork does, and have no frame. */
    bool makes_progress = rule->is_signal_return ? ++walk->signal_frames <= SIGNAL_FRAME_LIMIT
                                                 : sp_of(caller) >= sp_of(frame) + frame->is_caller;
    return makes_progress && locate(walk, caller, frame->region) ? PV_STEP_DONE : PV_STEP_INVALID;
}

/* A function without a frame has no prologue to find. The call that led to it shows its start. */
static bool step_by_link_register(struct walk *walk, const struct position *frame,
                                  struct position *caller)
{
    const unsigned link = PV_REGISTER_LINK % PV_REGISTER_COUNT;
    if (PV_CALL_PUSHES > 0 || frame->is_caller || !pv_registers_has(&frame->registers, link))
        return false;
    pv_address bias = frame->region->bias;
    pv_address return_address = pv_code_without_signature(frame->registers.values[link]);
    struct pv_machine_code code = {.elf = frame->region->module->elf, .budget = LEAF_BUDGET};
    struct pv_rule rule = {0};
    return pv_code_callee_rule(&code, return_address - bias, pc_of(frame) - bias, &rule) &&
           try_rule(walk, &rule, frame, caller) == PV_STEP_DONE;
}

static enum pv_step_result step_in_module(struct walk *walk, const struct position *frame,
                                          struct position *caller)
{
    enum pv_step_result usual = try_rule(walk, frame->cached.rule, frame, caller);
    if (usual == PV_STEP_DONE || (frame->cached.rule && frame->cached.rule->is_signal_return))
        return usual;
    if (step_by_link_register(walk, frame, caller))
        return PV_STEP_DONE;
    for (enum pv_rule_source source = PV_RULE_BY_EXIT; source < PV_RULE_SOURCE_COUNT; source++) {
        enum pv_step_result step =
            try_rule(walk, cached_rule_of(frame, source).rule, frame, caller);
        if (step == PV_STEP_DONE) {
            walk->has_guessed |= source == PV_RULE_BY_ENTRY && !frame->cached.function;
            return step;
        }
        if (!frame->cached.rule)
            usual = step;
    }
    return usual;
}

static enum pv_step_result step_by_frame_pointer(struct walk *walk, const struct position *frame,
                                                 struct position *caller)
{
    struct pv_rule rule = {0};
    pv_code_frame_pointer_rule(&rule);
    enum pv_step_result step = try_rule(walk, &rule, frame, caller);
    walk->has_guessed |= step == PV_STEP_DONE && !PV_FRAME_POINTER_GIVES_SP &&
                         walk->hints->framing != PV_FRAMING_LINKED;
    return step;
}

static bool step_by_live_exit(struct walk *walk, const struct position *frame,
                              struct position *caller, size_t budget)
{
    struct pv_machine_code code = live_code(walk);
    code.budget = budget;
    struct pv_rule rule = {0};
    return pv_code_exit_rule(&code, pc_of(frame), frame->is_caller, &rule) &&
           try_rule(walk, &rule, frame, caller) == PV_STEP_DONE;
}

static enum pv_step_result step_in_unknown_code(struct walk *walk, const struct position *frame,
                                                struct position *caller)
{
    if (step_by_live_exit(walk, frame, caller, ANONYMOUS_CODE_BUDGET))
        return PV_STEP_DONE;
    enum pv_step_result step = step_by_frame_pointer(walk, frame, caller);
    if (step != PV_STEP_DONE && !frame->is_caller &&
        step_by_live_exit(walk, frame, caller, LEAF_BUDGET))
        return PV_STEP_DONE;
    /* A register that points off the stack was no frame pointer. */
    return step == PV_STEP_UNREADABLE ? PV_STEP_INVALID : step;
}

/* V8 unmaps the pages of code that it has moved, and some versions make a page non-executable while
 * they write to it. The chain of frames is whole all the same. */
static enum pv_step_result step_by_link(struct walk *walk, const struct position *frame,
                                        struct position *caller)
{
    enum pv_step_result step = step_by_frame_pointer(walk, frame, caller);
    if (step != PV_STEP_INVALID || !walk->met_unknown_address)
        return step;
    walk->has_guessed = walk->crossed_unknown_address = true;
    return PV_STEP_DONE;
}

static enum pv_step_result step_in_linked_code(struct walk *walk, const struct position *frame,
                                               struct position *caller)
{
    if (frame->is_caller)
        return step_by_link(walk, frame, caller);
    struct pv_machine_code code = live_code(walk);
    struct pv_rule rule = {0};
    enum pv_frame_pointer_leaf leaf = pv_frame_pointer_leaf_rule(&code, pc_of(frame), &rule);
    if (leaf != PV_LINKED_BY_FRAME_POINTER) {
        enum pv_step_result step = try_rule(walk, &rule, frame, caller);
        if (step == PV_STEP_DONE || leaf == PV_LINKED_BY_RULE)
            return step;
        walk->met_unknown_address = false;
    }
    return step_by_link(walk, frame, caller);
}

static enum pv_step_result step_out(struct walk *walk, const struct position *frame,
                                    struct position *caller)
{
    if (!is_generated(walk, frame))
        return step_in_module(walk, frame, caller);
    return walk->hints->framing == PV_FRAMING_LINKED ? step_in_linked_code(walk, frame, caller)
                                                     : step_in_unknown_code(walk, frame, caller);
}

static enum pv_step_result step_by_hook(struct walk *walk, const struct position *frame,
                                        struct position *caller, pv_code_places *places)
{
    struct pv_hook_step step = {&frame->registers, frame->is_caller, &walk->stack,
                                .places = places};
    places->count = 0;
    enum pv_step_result result = frame->hook->step(frame->hook->context, &step);
    if (result != PV_STEP_DONE)
        return result;
    walk->has_guessed |= step.is_guess;
    *caller = (struct position){.registers = step.caller, .is_caller = true};
    return sp_of(caller) >= sp_of(frame) + frame->is_caller && locate(walk, caller, NULL)
               ? PV_STEP_DONE
               : PV_STEP_INVALID;
}

/* A thread that has yet to run is where its parent is, but has nothing on its stack. */
static bool is_at_thread_start(const struct position *frame)
{
    if (frame->is_caller || !frame->region || !frame->region->module)
        return false;
    struct pv_machine_code code = {.elf = frame->region->module->elf};
    return pv_code_is_thread_start(&code, pc_of(frame) - frame->region->bias);
}

/* A link register leads even such a thread to its parent's caller. Only the result of the system
 * call tells the two apart. */
static bool is_new_thread(const struct position *frame)
{
    return PV_CALL_PUSHES == 0 && pv_registers_has(&frame->registers, PV_REGISTER_RESULT) &&
           frame->registers.values[PV_REGISTER_RESULT] == 0 && is_at_thread_start(frame);
}

static struct pv_native_frame describe(const struct walk *walk, const struct position *frame)
{
    struct pv_module *module = frame->region ? frame->region->module : NULL;
    bool is_signal_return = frame->cached.rule && frame->cached.rule->is_signal_return;
    /* A handler returns to the trampoline's first byte, and no call comes before that. */
    pv_address address = pc_of(frame) - (frame->is_caller && !is_signal_return);
    return (struct pv_native_frame){
        .module = module,
        .address = module ? address - frame->region->bias : address,
        .pc = address,
        .function = frame->cached.function,
        .sp = sp_of(frame),
        .is_signal_return = is_signal_return,
        .is_generated = is_generated(walk, frame),
    };
}

static enum pv_unwind_end end_for(enum pv_step_result step)
{
    if (step == PV_STEP_UNREADABLE)
        return PV_UNWIND_STACK_ENDED;
    return step == PV_STEP_NEEDS_REGISTER ? PV_UNWIND_NEEDS_REGISTER : PV_UNWIND_FAILED;
}

/* Lists a frame once for each of `out->places`. */
static void add_places(struct pv_native_frame described, pv_address cfa, struct pv_unwound *out)
{
    described.cfa = described.sp;
    PV_EACH (place, &out->places) {
        described.place = *place;
        out->has_unconfirmed |= !place->identity && !place->is_gap;
        PV_PUSH(&out->frames, described);
    }
    if (out->places.count)
        out->frames.items[out->frames.count - 1].cfa = cfa;
}

static enum pv_step_result add_hooked_frame(struct walk *walk, const struct position *frame,
                                            struct position *caller, struct pv_unwound *out)
{
    bool is_sure = !walk->has_guessed;
    enum pv_step_result step = step_by_hook(walk, frame, caller, &out->places);
    struct pv_native_frame described = describe(walk, frame);
    described.hook = frame->hook;
    add_places(described, step == PV_STEP_DONE ? sp_of(caller) : 0, out);
    if (is_sure)
        walk->sure_frames = out->frames.count;
    return step;
}

static const struct pv_unwind_hook *find_places(const struct walk *walk,
                                                struct pv_hook_frame *frame)
{
    frame->places->count = 0;
    PV_EACH (hook, walk->hooks) {
        if ((*hook)->find_places)
            (*hook)->find_places((*hook)->context, frame);
        if (frame->places->count)
            return *hook;
    }
    return NULL;
}

static bool step_without_frame(struct walk *walk, const struct position *frame,
                               struct position *caller)
{
    struct pv_rule rule = {0};
    struct position found;
    pv_code_sized_frame_rule(0, &rule);
    bool met_unknown_address = walk->met_unknown_address;
    if (try_rule(walk, &rule, frame, &found) != PV_STEP_DONE) {
        walk->met_unknown_address = met_unknown_address;
        return false;
    }
    *caller = found;
    return true;
}

/* Steps out of the last frame that is listed, and replaces it with its places if it has any. */
static enum pv_step_result finish_frame(struct walk *walk, const struct position *frame,
                                        struct position *caller, struct pv_unwound *out)
{
    enum pv_step_result step = step_out(walk, frame, caller);
    struct pv_native_frame *last = &out->frames.items[out->frames.count - 1];
    last->cfa = step == PV_STEP_DONE ? sp_of(caller) : 0;
    if (!last->is_generated)
        return step;
    struct pv_hook_frame found = {&frame->registers, frame->is_caller, last->module != NULL,
                                  last->cfa,         &walk->stack,     .places = &out->places};
    const struct pv_unwind_hook *hook = find_places(walk, &found);
    if (!hook)
        return step;
    if (found.may_be_frameless && step_without_frame(walk, frame, caller))
        step = PV_STEP_DONE;
    struct pv_native_frame described = {
        .address = last->pc, .pc = last->pc, .sp = last->sp, .is_generated = true, .hook = hook};
    bool is_sure = walk->sure_frames == out->frames.count--;
    add_places(described, step == PV_STEP_DONE ? sp_of(caller) : 0, out);
    if (is_sure)
        walk->sure_frames = out->frames.count;
    return step;
}

static enum pv_unwind_end walk_stack(struct walk *walk, const struct pv_registers *registers,
                                     struct pv_unwound *out)
{
    struct position positions[2] = {{.registers = *registers}};
    walk->signal_frames = 0;
    walk->met_unknown_address = walk->met_entry = walk->has_guessed = false;
    walk->crossed_unknown_address = false;
    walk->sure_frames = 0;
    out->has_unconfirmed = false;
    PV_EACH (hook, walk->hooks)
        (*hook)->begin((*hook)->context, walk->stack.stack);
    locate(walk, &positions[0], NULL);
    for (size_t depth = 0; PV_MAX(depth, out->frames.count) < PV_UNWIND_FRAME_LIMIT; depth++) {
        const struct position *frame = &positions[depth % 2];
        struct position *caller = &positions[(depth + 1) % 2];
        if (frame->hook) {
            enum pv_step_result step = add_hooked_frame(walk, frame, caller, out);
            if (step != PV_STEP_DONE)
                return end_for(step);
            continue;
        }
        PV_PUSH(&out->frames, describe(walk, frame));
        if (!walk->has_guessed)
            walk->sure_frames = out->frames.count;
        if (!frame->region && !frame->is_caller)
            return PV_UNWIND_FAILED;
        walk->met_unknown_address = false;
        if ((frame->cached.rule && frame->cached.rule->is_root) || is_new_thread(frame))
            return PV_UNWIND_ROOT;
        enum pv_step_result step = finish_frame(walk, frame, caller, out);
        if (step != PV_STEP_DONE) {
            bool is_root =
                walk->met_entry || (step != PV_STEP_NEEDS_REGISTER && is_at_thread_start(frame));
            return is_root ? PV_UNWIND_ROOT : end_for(step);
        }
    }
    return PV_UNWIND_STACK_ENDED;
}

/* A wrong guess can land on a stale return address, but hardly ever leads from there to the root.
 * So guessed frames are kept only if the root was reached. */
static void drop_unproven(const struct walk *walk, struct pv_unwound *out)
{
    if (out->end == PV_UNWIND_ROOT)
        return;
    out->frames.count = walk->sure_frames;
    if (out->frames.count)
        out->frames.items[out->frames.count - 1].cfa = 0;
}

static bool hooks_confirm(const struct walk *walk)
{
    bool is_confirmed = true;
    PV_EACH (hook, walk->hooks)
        is_confirmed &= !(*hook)->confirm || (*hook)->confirm((*hook)->context);
    return is_confirmed;
}

void pv_unwind(struct pv_address_space *space, const struct pv_registers *registers,
               const struct pv_stack_copy *stack, struct pv_unwound *out)
{
    /* Set field by field, so that the reader's page is not cleared for each sample. */
    struct walk walk;
    walk.space = space;
    walk.hints = pv_address_space_hints(space);
    walk.hooks = pv_address_space_hooks(space);
    walk.stack.stack = stack;
    walk.stack.has_page = false;
    out->frames.count = 0;
    out->has_unconfirmed = false;
    if (!pv_registers_has(registers, PV_REGISTER_SP) ||
        !pv_registers_has(registers, PV_REGISTER_PC)) {
        out->end = PV_UNWIND_NEEDS_REGISTER;
        return;
    }
    for (int attempt = 0; attempt < PV_ADDRESS_SPACE_ATTEMPTS; attempt++) {
        out->end = walk_stack(&walk, registers, out);
        drop_unproven(&walk, out);
        bool is_confirmed = hooks_confirm(&walk);
        bool met_unknown_address = walk.met_unknown_address || walk.crossed_unknown_address;
        if (!pv_address_space_revalidate(space, met_unknown_address) && is_confirmed)
            return;
        out->frames.count = 0;
    }
    out->end = PV_UNWIND_FAILED;
}

void pv_unwound_release(struct pv_unwound *unwound)
{
    PV_ARRAY_RELEASE(&unwound->frames);
    PV_ARRAY_RELEASE(&unwound->places);
}
