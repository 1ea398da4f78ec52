#include "source/capture.h"

#include "source/owners/owners.h"
#include "target/syscall/blocked.h"
#include "target/syscall/syscalls.h"

struct pv_capture pv_capture_begin(struct pv_target *target, struct pv_thread *thread, int64_t time)
{
    return (struct pv_capture){
        .kind = PV_CAPTURE_SAMPLE,
        .target = target,
        .time = time,
        .weight = 1,
        .thread = thread,
        .tracked = pv_target_track(target, thread),
        .is_active = pv_thread_is_runnable(thread),
        .loss = PV_LOSS_NONE,
    };
}

static pv_address awaited_gil(const struct pv_capture *capture, struct pv_runtime *runtime)
{
    const struct pv_syscall_state *call = capture->syscall;
    if (!call || call->number < 0 ||
        pv_syscall_wait(call->number, call->arguments) != PV_WAIT_FUTEX)
        return capture->stack->awaited_gil;
    return runtime->kind->gil->behind_futex(capture->tracked->current, call->arguments[0]);
}

static void ask_runtime(const struct pv_capture_needs *needs, struct pv_capture *capture,
                        struct pv_runtime *runtime)
{
    const struct pv_runtime_kind *kind = runtime->kind;
    const struct pv_runtime_stack *stack = capture->stack;
    if (kind->gil && !pv_capture_is_context(capture)) {
        if (!stack->is_attached || (kind->gil->is_handed_over && stack->thread))
            capture->awaited_gil = awaited_gil(capture, runtime);
        if (stack->is_attached && !capture->awaited_gil && needs->held_gil)
            capture->held_gil = kind->gil->held_by(capture->tracked->current);
    }
    if (!stack->frames.count)
        return;
    size_t inside;
    if (kind->collector && capture->target->context->watches_collector &&
        kind->collector->find(stack, &inside) && inside < stack->frames.count)
        capture->collector_frame = inside + 1;
    if (kind->tasks && needs->running_tasks)
        kind->tasks->note_running(runtime);
}

static void locate_worker(struct pv_capture *capture)
{
    bool is_unwound = capture->unwound && capture->unwound->frames.count;
    if (!is_unwound && capture->syscall && capture->is_active && capture->target->space &&
        pv_capture_is_outside(capture))
        capture->leaf_module = pv_address_space_locate(capture->target->space, capture->syscall->pc,
                                                       &capture->leaf_address);
}

/* The addresses of generated code may soon be other code's. */
static void read_jit_names(const struct pv_capture *capture)
{
    struct pv_target *target = capture->target;
    bool has_generated = false;
    PV_EACH (frame, &capture->native->frames)
        has_generated |= frame->is_generated && !frame->hook;
    if (!has_generated)
        return;
    pv_jit_update(target->jit);
    if (!target->was_advised && pv_runtimes_compiler(&target->runtimes)) {
        target->was_advised = true;
        pv_target_advise(target);
    }
}

void pv_capture_send(const struct pv_capture_sink *sink, struct pv_capture *capture)
{
    const struct pv_capture_needs *needs = &sink->needs;
    if (capture->stack && capture->stack->thread)
        capture->tracked->current = capture->stack->thread;
    if (capture->stack && pv_capture_runtime(capture))
        ask_runtime(needs, capture, pv_capture_runtime(capture));
    if (capture->stack && pv_capture_runtime(capture) && needs->thread_snapshots)
        locate_worker(capture);
    if (capture->native)
        read_jit_names(capture);
    if (needs->owners && !pv_capture_is_context(capture))
        pv_owners_note_capture(capture);

    PV_AUTO(pv_text) name = {0};
    PV_AUTO(pv_text) object = {0};
    const struct pv_syscall_state *call = &capture->tracked->call;
    if (needs->blocked_calls && call->pc && call->number >= 0) {
        pv_blocked_name(call, &name);
        pv_blocked_object(capture->target->process, call, &object);
        capture->blocked_in = pv_text_string(&name);
        capture->blocked_on = pv_text_string(&object);
    }
    sink->deliver(sink->context, capture);
    capture->blocked_in = capture->blocked_on = NULL;
}
