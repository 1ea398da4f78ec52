#include "profile/transform/stack_rewrite.h"

#include <string.h>

#include "base/alloc.h"
#include "profile/analysis/workers.h"

static bool is_marker(const struct pv_profile *profile, pv_frame_id id, const char *start)
{
    const struct pv_frame *frame = pv_profile_frame(profile, id);
    return frame->kind == PV_FRAME_MARKER &&
           strncmp(pv_profile_string(profile, frame->name), start, strlen(start)) == 0;
}

static bool is_native(const struct pv_profile *profile, pv_frame_id id)
{
    enum pv_frame_kind kind = pv_profile_frame(profile, id)->kind;
    return kind == PV_FRAME_NATIVE || kind == PV_FRAME_KERNEL ||
           is_marker(profile, id, pv_loss_causes[PV_LOSS_UNWIND_FAILED].frame);
}

pv_stack_id pv_stack_rewrite_without_native(struct pv_stack_rewrite *rewrite, pv_stack_id stack)
{
    struct pv_profile *profile = rewrite->profile;
    for (size_t id = rewrite->without_native.count; id <= stack; id++) {
        struct pv_stack top = profile->stacks.items[id];
        pv_stack_id variant = id ? rewrite->without_native.items[top.caller] : 0;
        if (id && !is_native(profile, top.frame))
            variant = pv_profile_add_stack(profile, variant, top.frame);
        PV_PUSH(&rewrite->without_native, variant);
    }
    return rewrite->without_native.items[stack];
}

bool pv_stack_rewrite_has_caller(struct pv_stack_rewrite *rewrite, pv_stack_id stack)
{
    for (size_t id = rewrite->has_caller.count; id <= stack; id++) {
        struct pv_stack top = rewrite->profile->stacks.items[id];
        bool has = id && (rewrite->has_caller.items[top.caller] ||
                          is_marker(rewrite->profile, top.frame, PV_WORKER_MARKER));
        PV_PUSH(&rewrite->has_caller, has);
    }
    return rewrite->has_caller.items[stack];
}

static pv_stack_id root_of_thread(struct pv_profile *profile, pv_thread_id thread)
{
    PV_AUTO_FREE char *name =
        pv_sprintf(PV_NATIVE_THREAD_MARKER "%s]",
                   pv_profile_string(profile, profile->threads.items[thread].name));
    return pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, name));
}

pv_stack_id pv_stack_rewrite_without_caller(struct pv_stack_rewrite *rewrite, pv_thread_id thread,
                                            pv_stack_id stack)
{
    struct pv_profile *profile = rewrite->profile;
    const uint64_t *known = NULL;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        known = pv_map_find(&rewrite->without_caller, pv_map_pair(thread, stack));
        if (known || is_marker(profile, profile->stacks.items[stack].frame, PV_WORKER_MARKER))
            break;
        PV_PUSH(&rewrite->pending, stack);
    }
    pv_stack_id variant = known ? (pv_stack_id)*known : root_of_thread(profile, thread);
    *pv_map_slot(&rewrite->without_caller, pv_map_pair(thread, stack)) = variant;
    while (rewrite->pending.count) {
        stack = rewrite->pending.items[--rewrite->pending.count];
        variant = pv_profile_add_stack(profile, variant, profile->stacks.items[stack].frame);
        *pv_map_slot(&rewrite->without_caller, pv_map_pair(thread, stack)) = variant;
    }
    return variant;
}

void pv_stack_rewrite_release(struct pv_stack_rewrite *rewrite)
{
    PV_ARRAY_RELEASE(&rewrite->without_native);
    pv_map_release(&rewrite->without_caller);
    PV_ARRAY_RELEASE(&rewrite->pending);
    PV_ARRAY_RELEASE(&rewrite->has_caller);
}
