#include "resolve/attribution/callers.h"

#include "native/library.h"
#include "source/unwind_schedule.h"

enum {
    REMEMBERED_LIMIT = 45000, /* each table starts anew at this size, of 1 MB */
    WAIT_LIMIT = 8192,        /* as much again */
    GIL_RELEASE_DEPTH = 4, /* the runtime's frames in such a call; running a callback takes more */
};

static uint64_t call_path_of(const struct pv_capture *capture, uint64_t site)
{
    uint64_t call_path = site;
    PV_EACH (frame, &capture->stack->frames)
        call_path = pv_hash_pair(call_path, frame->identity + (uint32_t)frame->position);
    return call_path;
}

bool pv_position_is_in(const struct pv_position *position, uint64_t library)
{
    for (size_t i = 0; i < PV_POSITION_LIBRARIES && position->native.libraries[i]; i++)
        if (position->native.libraries[i] == library)
            return true;
    return false;
}

bool pv_position_runs(const struct pv_position *position, uint64_t function)
{
    for (size_t i = 0; i < PV_POSITION_FUNCTIONS && position->native.functions[i]; i++)
        if (position->native.functions[i] == function)
            return true;
    return false;
}

uint64_t pv_function_key(const struct pv_native_frame *frame)
{
    return frame->module && frame->function
               ? pv_hash_pair(pv_module_id(frame->module), frame->function)
               : 0;
}

/* Libraries beyond the runtime have called it, and are not at work for this site. But a scanned
 * stack may end in the call with which a library let go of the GIL. */
static void list_libraries(const struct pv_capture *capture, struct pv_position *position)
{
    const struct pv_unwound *stack = capture->unwound;
    size_t count = 0, functions = 0;
    size_t may_skip = stack->is_scanned && !position->is_attached ? GIL_RELEASE_DEPTH : 0;
    PV_EACH (frame, &stack->frames) {
        uint64_t library = frame->module ? pv_module_id(frame->module) : 0;
        bool is_runtime = pv_runtimes_hold_module(&capture->target->runtimes, library);
        if (is_runtime && may_skip && count == 0) {
            may_skip--;
            continue;
        }
        position->native.is_exact = is_runtime && !stack->is_scanned;
        if (is_runtime || count == PV_POSITION_LIBRARIES)
            return;
        if (!library || !pv_library_can_have_workers(frame->module))
            continue;
        if (!pv_position_is_in(position, library))
            position->native.libraries[count++] = library;
        if (frame->function && functions < PV_POSITION_FUNCTIONS)
            position->native.functions[functions++] = pv_function_key(frame);
    }
}

static void forget_calls(struct pv_callers *callers)
{
    PV_EACH (call, &callers->calls)
        pv_unresolved_drop(call->stack.unresolved);
    callers->calls.count = 0;
    pv_map_clear(&callers->by_call_path);
}

static void remember_call(struct pv_callers *callers, uint64_t key,
                          struct pv_pending_stack resolved)
{
    if (callers->calls.count >= REMEMBERED_LIMIT)
        forget_calls(callers);
    uint64_t *number = pv_map_slot(&callers->by_call_path, key);
    if (!*number) {
        PV_PUSH(&callers->calls, (struct pv_known_call){.key = key});
        *number = callers->calls.count;
    }
    pv_unresolved_hold(resolved.unresolved);
    pv_unresolved_drop(callers->calls.items[*number - 1].stack.unresolved);
    callers->calls.items[*number - 1].stack = resolved;
}

static void learn(struct pv_callers *callers, const struct pv_capture *capture,
                  struct pv_pending_stack resolved, const struct pv_position *position)
{
    if (callers->called.count >= REMEMBERED_LIMIT)
        pv_map_clear(&callers->called);
    pv_map_slot(&callers->called, position->site);
    for (size_t i = 0; i < PV_POSITION_LIBRARIES && position->native.libraries[i]; i++) {
        pv_map_slot(&callers->called, pv_hash_pair(position->site, position->native.libraries[i]));
        if (capture->native && capture->native->end == PV_UNWIND_ROOT)
            remember_call(callers, pv_hash_pair(position->call_path, position->native.libraries[i]),
                          resolved);
    }
}

static uint64_t wait_place_of(const struct pv_capture *capture)
{
    const struct pv_syscall_state *call = capture->syscall;
    return call && pv_capture_is_context(capture) && !capture->is_active
               ? pv_wait_place(capture->target->id, call->number, call->arguments[0], call->pc,
                               call->sp)
               : 0;
}

static void remember_wait(struct pv_callers *callers, uint64_t place,
                          const struct pv_native_position *native)
{
    if (callers->waits.count >= WAIT_LIMIT) {
        callers->waits.count = 0;
        pv_map_clear(&callers->by_wait_place);
    }
    uint64_t *number = pv_map_slot(&callers->by_wait_place, place);
    if (!*number) {
        PV_PUSH(&callers->waits, *native);
        *number = callers->waits.count;
    } else if (native->is_exact || !callers->waits.items[*number - 1].is_exact) {
        callers->waits.items[*number - 1] = *native;
    }
}

/* From the capture's native frames, or from those of an earlier wait. False if there are none. */
static bool find_libraries(struct pv_callers *callers, const struct pv_capture *capture,
                           struct pv_position *position)
{
    uint64_t place = wait_place_of(capture);
    if (capture->unwound) {
        list_libraries(capture, position);
        if (place)
            remember_wait(callers, place, &position->native);
        return true;
    }
    const uint64_t *number = place ? pv_map_find(&callers->by_wait_place, place) : NULL;
    if (number)
        position->native = callers->waits.items[*number - 1];
    return number != NULL;
}

void pv_callers_see(struct pv_callers *callers, const struct pv_capture *capture,
                    struct pv_pending_stack resolved, struct pv_position *position)
{
    uint64_t site = pv_capture_site(capture);
    pv_stack_id stack = resolved.unresolved ? 0 : resolved.stack;
    /* In wall mode a sleeper is captured again without the native frames that it has had. */
    if (!capture->unwound && !wait_place_of(capture) && !capture->is_active &&
        position->is_asleep && position->site == site && position->stack == stack)
        return;
    *position = (struct pv_position){
        .site = site,
        .stack = stack,
        .has_moved = capture->has_moved,
        .is_outside = pv_capture_is_outside(capture),
        .is_attached = capture->stack->is_attached,
        .is_asleep = !capture->is_active,
    };
    bool has_libraries = site && find_libraries(callers, capture, position);
    if (site && capture->target->shows_native &&
        (position->native.libraries[0] || !position->native.is_exact))
        position->call_path = call_path_of(capture, site);
    if (has_libraries)
        learn(callers, capture, resolved, position);
}

bool pv_callers_know(const struct pv_callers *callers, uint64_t site)
{
    return pv_map_find(&callers->called, site) != NULL;
}

bool pv_callers_have_seen(const struct pv_callers *callers, uint64_t site, uint64_t library)
{
    return pv_map_find(&callers->called, pv_hash_pair(site, library)) != NULL;
}

const struct pv_pending_stack *pv_callers_use_call(struct pv_callers *callers, uint64_t call_path,
                                                   uint64_t library)
{
    const uint64_t *number = pv_map_find(&callers->by_call_path, pv_hash_pair(call_path, library));
    if (!number)
        return NULL;
    callers->calls.items[*number - 1].is_used = true;
    return &callers->calls.items[*number - 1].stack;
}

void pv_callers_keep_used(struct pv_callers *callers,
                          pv_stack_id (*convert)(void *context, struct pv_pending_stack stack),
                          void *context)
{
    struct pv_callers old = {.by_call_path = callers->by_call_path, .calls = callers->calls};
    *callers = (struct pv_callers){.called = callers->called,
                                   .by_wait_place = callers->by_wait_place,
                                   .waits = callers->waits};
    PV_EACH (call, &old.calls)
        if (call->is_used)
            remember_call(callers, call->key,
                          (struct pv_pending_stack){convert(context, call->stack), NULL});
    pv_callers_release(&old);
}

void pv_callers_release(struct pv_callers *callers)
{
    forget_calls(callers);
    pv_map_release(&callers->called);
    pv_map_release(&callers->by_call_path);
    PV_ARRAY_RELEASE(&callers->calls);
    pv_map_release(&callers->by_wait_place);
    PV_ARRAY_RELEASE(&callers->waits);
}
