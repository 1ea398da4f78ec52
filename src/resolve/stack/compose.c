#include "resolve/stack/compose.h"

#include "profile/analysis/workers.h"

/* Whether the native frames of a thread outside any runtime need nothing to set them apart. */
static bool is_native_by_nature(const struct pv_capture *capture)
{
    const struct pv_target *target = capture->target;
    return !pv_target_interpreter(target) &&
           (target->context->is_host_wide || (target->runtimes.count && capture->native));
}

static pv_stack_id root_for(struct pv_resolver *resolver, const struct pv_capture *capture,
                            const struct pv_resolved *resolved)
{
    const struct pv_runtime *interpreter = pv_target_interpreter(capture->target);
    pv_text_cut(&resolver->text, 0);
    if (resolved->is_native && !is_native_by_nature(capture))
        pv_text_printf(&resolver->text, PV_NATIVE_THREAD_MARKER "%s]", capture->thread->stat.name);
    else if (capture->is_exiting)
        pv_text_add(&resolver->text, "[exiting]");
    else if (resolved->loss == PV_LOSS_RUNTIME_UNREAD && interpreter && interpreter->kind->walker)
        pv_text_printf(&resolver->text, "[%s not read]", interpreter->kind->name);
    else if (resolved->loss != PV_LOSS_NONE)
        pv_text_add(&resolver->text, pv_loss_causes[resolved->loss].frame);
    else
        return capture->labels ? pv_task_resolver_stack_awaiters(&resolver->tasks, capture) : 0;
    pv_frame_id marker = pv_profile_add_marker(resolver->profile, pv_text_string(&resolver->text));
    return pv_profile_add_stack(resolver->profile, 0, marker);
}

static void add_runtime_frames(struct pv_resolver *resolver, const struct pv_capture *capture,
                               struct pv_resolved *resolved)
{
    struct pv_unresolved *unresolved = &resolver->unresolved;
    unresolved->root = root_for(resolver, capture, resolved);
    unresolved->frames.count = 0;
    PV_EACH (frame, &capture->stack->frames) {
        pv_frame_id id;
        if (!pv_frame_names_find(&resolver->names, resolver->profile, pv_capture_runtime(capture),
                                 frame, &id)) {
            resolved->loss =
                pv_process_is_hung(capture->target->process) ? PV_LOSS_HUNG : PV_LOSS_UNKNOWN_CODE;
            id = pv_profile_add_marker(resolver->profile, pv_loss_causes[resolved->loss].frame);
        }
        PV_PUSH(&unresolved->frames,
                (struct pv_unresolved_frame){id, frame->is_entry,
                                             .native_anchor = frame->native_anchor});
    }
}

static void add_collection(struct pv_resolver *resolver, size_t frames_inside)
{
    struct pv_unresolved_frame *trigger = &resolver->unresolved.frames.items[frames_inside];
    trigger->has_marker = true;
    trigger->marker = pv_profile_add_marker(resolver->profile, "[gc]");
}

static void add_native_frames(struct pv_unresolved *unresolved, const struct pv_capture *capture)
{
    const struct pv_runtime *runtime = pv_capture_runtime(capture);
    unresolved->evaluator = runtime ? runtime->evaluator : (struct pv_evaluator){0};
    unresolved->runtime_module = runtime ? runtime->module : 0;
    unresolved->reaches_root = capture->native->end == PV_UNWIND_ROOT;
    unresolved->anchors_are_odd = capture->stack->anchors_are_odd;
    unresolved->is_merged = false;
    unresolved->native.count = 0;
    PV_EACH (frame, &capture->native->frames)
        PV_PUSH(&unresolved->native, *frame);
}

static pv_frame_id kernel_frame(struct pv_profile *profile, const char *name)
{
    if (!name)
        return pv_profile_add_marker(profile, "[kernel]");
    struct pv_frame frame = {
        .name = pv_profile_add_string(profile, name),
        .module = pv_profile_add_string(profile, PV_KERNEL_MODULE),
        .kind = PV_FRAME_KERNEL,
    };
    return pv_profile_add_frame(profile, &frame);
}

bool pv_resolver_follows_waits(const struct pv_resolver *resolver)
{
    return resolver->profile->run.mode == PV_MODE_WALL && !resolver->options.notes_blocked_calls &&
           !resolver->options.hides_waits;
}

static void add_kernel_frames(struct pv_resolver *resolver, const struct pv_capture *capture,
                              const struct pv_resolved *resolved)
{
    resolver->unresolved.kernel.count = 0;
    if (resolved->classification.awaited && pv_resolver_follows_waits(resolver))
        PV_PUSH(&resolver->unresolved.kernel,
                pv_profile_add_marker(resolver->profile, "[gil wait]"));
    if (!capture->kernel)
        return;
    const char *const *names =
        capture->kernel_names
            ?: pv_kernel_symbols_name_stack(&resolver->kernel_symbols, capture->kernel,
                                            capture->kernel_depth);
    for (size_t i = 0; i < PV_MAX(capture->kernel_depth, (size_t)1); i++)
        if (names[i] || i == 0 || names[i - 1])
            PV_PUSH(&resolver->unresolved.kernel, kernel_frame(resolver->profile, names[i]));
}

static pv_stack_id stack_without_native(struct pv_profile *profile,
                                        const struct pv_unresolved *unresolved)
{
    pv_stack_id stack = unresolved->root;
    for (size_t i = unresolved->frames.count; i-- > 0;) {
        stack = pv_profile_add_stack(profile, stack, unresolved->frames.items[i].id);
        if (unresolved->frames.items[i].has_marker)
            stack = pv_profile_add_stack(profile, stack, unresolved->frames.items[i].marker);
    }
    for (size_t i = unresolved->kernel.count; i-- > 0;)
        stack = pv_profile_add_stack(profile, stack, unresolved->kernel.items[i]);
    return stack;
}

void pv_resolver_compose(struct pv_resolver *resolver, const struct pv_capture *capture,
                         struct pv_resolved *resolved)
{
    struct pv_unresolved *unresolved = &resolver->unresolved;
    pv_unresolved_drop(PV_TAKE(resolved->stack.unresolved));
    resolved->has_gap = false;
    add_runtime_frames(resolver, capture, resolved);
    if (capture->collector_frame)
        add_collection(resolver, capture->collector_frame - 1);
    add_kernel_frames(resolver, capture, resolved);
    if (!capture->native) {
        resolved->stack.stack = stack_without_native(resolver->profile, unresolved);
        return;
    }
    add_native_frames(unresolved, capture);
    enum pv_loss loss = pv_generated_name(&resolver->generated, resolver->profile,
                                          capture->target->jit, unresolved);
    if (resolved->loss == PV_LOSS_NONE)
        resolved->loss = loss;
    if (pv_merge(&resolver->backlog.merger, unresolved, false)) {
        resolved->stack.stack = unresolved->stack;
        resolved->has_gap = unresolved->has_gap;
    } else {
        resolved->stack.unresolved = pv_unresolved_keep(unresolved);
    }
}
