#include "resolve/callers.h"

#include "native/library.h"

enum {
    REMEMBERED_LIMIT = 45000, /* each table starts anew at this size, of 1 MB */
    GIL_RELEASE_DEPTH = 4, /* the runtime's frames in such a call; running a callback takes more */
};

static uint64_t route_of(const struct pv_capture *capture, uint64_t place)
{
    uint64_t route = place;
    PV_EACH (frame, &capture->stack->frames)
        route = pv_hash_pair(route, frame->identity + (uint32_t)frame->position);
    return route;
}

bool pv_sighting_is_in(const struct pv_sighting *sighting, uint64_t library)
{
    for (size_t i = 0; i < PV_SIGHTING_LIBRARIES && sighting->libraries[i]; i++)
        if (sighting->libraries[i] == library)
            return true;
    return false;
}

bool pv_sighting_runs(const struct pv_sighting *sighting, uint64_t function)
{
    for (size_t i = 0; i < PV_SIGHTING_FUNCTIONS && sighting->functions[i]; i++)
        if (sighting->functions[i] == function)
            return true;
    return false;
}

uint64_t pv_function_key(const struct pv_native_frame *frame)
{
    return frame->module && frame->function
               ? pv_hash_pair(pv_module_id(frame->module), frame->function)
               : 0;
}

/* Libraries beyond the runtime have called it, and are not at work for this place. But a scanned
 * stack may end in the call with which a library let go of the GIL. */
static void list_libraries(const struct pv_capture *capture, struct pv_sighting *sighting)
{
    const struct pv_unwound *stack = capture->look;
    size_t count = 0, functions = 0;
    size_t may_skip = stack->is_scanned && !sighting->is_attached ? GIL_RELEASE_DEPTH : 0;
    PV_EACH (frame, &stack->frames) {
        uint64_t library = frame->module ? pv_module_id(frame->module) : 0;
        bool is_runtime = library && library == capture->subject->runtime_module;
        if (is_runtime && may_skip && count == 0) {
            may_skip--;
            continue;
        }
        sighting->is_exact = is_runtime && !stack->is_scanned;
        if (is_runtime || count == PV_SIGHTING_LIBRARIES)
            return;
        if (!library || !pv_library_can_have_workers(frame->module))
            continue;
        if (!pv_sighting_is_in(sighting, library))
            sighting->libraries[count++] = library;
        if (frame->function && functions < PV_SIGHTING_FUNCTIONS)
            sighting->functions[functions++] = pv_function_key(frame);
    }
}

static void forget_calls(struct pv_callers *callers)
{
    PV_EACH (call, &callers->calls)
        pv_draft_drop(call->draft);
    callers->calls.count = 0;
    pv_map_clear(&callers->by_route);
}

static void remember_call(struct pv_callers *callers, uint64_t key, struct pv_coming_stack resolved)
{
    if (callers->calls.count >= REMEMBERED_LIMIT)
        forget_calls(callers);
    uint64_t *number = pv_map_slot(&callers->by_route, key);
    if (!*number) {
        PV_PUSH(&callers->calls, (struct pv_coming_stack){0});
        *number = callers->calls.count;
    }
    if (resolved.draft)
        resolved.draft->references++;
    pv_draft_drop(callers->calls.items[*number - 1].draft);
    callers->calls.items[*number - 1] = resolved;
}

static void learn(struct pv_callers *callers, const struct pv_capture *capture,
                  struct pv_coming_stack resolved, const struct pv_sighting *sighting)
{
    if (callers->called.count >= REMEMBERED_LIMIT)
        pv_map_clear(&callers->called);
    pv_map_slot(&callers->called, sighting->place);
    for (size_t i = 0; i < PV_SIGHTING_LIBRARIES && sighting->libraries[i]; i++) {
        pv_map_slot(&callers->called, pv_hash_pair(sighting->place, sighting->libraries[i]));
        if (capture->native && capture->native->end == PV_UNWIND_ROOT)
            remember_call(callers, pv_hash_pair(sighting->route, sighting->libraries[i]), resolved);
    }
}

void pv_callers_see(struct pv_callers *callers, const struct pv_capture *capture,
                    struct pv_coming_stack resolved, struct pv_sighting *sighting)
{
    uint64_t place = pv_capture_place(capture);
    pv_stack_id stack = resolved.draft ? 0 : resolved.stack;
    /* In wall mode a sleeper is captured again without the look that it has had. */
    if (!capture->look && !capture->is_active && sighting->is_asleep && sighting->place == place &&
        sighting->stack == stack)
        return;
    *sighting = (struct pv_sighting){
        .place = place,
        .stack = stack,
        .has_moved = capture->has_moved,
        .is_outside = pv_capture_is_outside(capture),
        .is_attached = capture->stack->is_attached,
        .is_asleep = !capture->is_active,
    };
    if (place && capture->look)
        list_libraries(capture, sighting);
    if (place && capture->subject->space && (sighting->libraries[0] || !sighting->is_exact))
        sighting->route = route_of(capture, place);
    if (place && capture->look)
        learn(callers, capture, resolved, sighting);
}

bool pv_callers_know(const struct pv_callers *callers, uint64_t place)
{
    return pv_map_find(&callers->called, place) != NULL;
}

bool pv_callers_have_seen(const struct pv_callers *callers, uint64_t place, uint64_t library)
{
    return pv_map_find(&callers->called, pv_hash_pair(place, library)) != NULL;
}

const struct pv_coming_stack *pv_callers_call(const struct pv_callers *callers, uint64_t route,
                                              uint64_t library)
{
    const uint64_t *number = pv_map_find(&callers->by_route, pv_hash_pair(route, library));
    return number ? &callers->calls.items[*number - 1] : NULL;
}

void pv_callers_release(struct pv_callers *callers)
{
    forget_calls(callers);
    pv_map_release(&callers->called);
    pv_map_release(&callers->by_route);
    PV_ARRAY_RELEASE(&callers->calls);
}
