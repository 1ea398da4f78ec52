#include "source/target.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "host/access.h"
#include "runtime/labeller.h"
#include "source/owners/owners.h"

void pv_target_context_release(struct pv_target_context *context)
{
    pv_modules_free_at(&context->modules);
    pv_map_release(&context->advised);
}

static void leave_runtime(struct pv_tracked_thread *tracked, size_t index)
{
    struct pv_runtime_thread **states = tracked->in_runtimes;
    if (states[index])
        states[index]->runtime->kind->frames->free_thread(states[index]);
    for (; index + 1 < PV_RUNTIME_LIMIT; index++)
        states[index] = states[index + 1];
    states[index] = tracked->current = NULL;
    tracked->is_captured = false;
    pv_owners_forget(tracked);
}

static void free_tracked(void *attachment)
{
    struct pv_tracked_thread *tracked = attachment;
    const struct pv_target_listener *listener = &tracked->target->context->listener;
    if (listener->end_thread)
        listener->end_thread(listener->context, tracked);
    for (size_t i = tracked->target->runtimes.count; i-- > 0;)
        leave_runtime(tracked, i);
    pv_switch_event_free(tracked->switches);
    pv_timer_event_free(tracked->timer);
    PV_ARRAY_RELEASE(&tracked->account.missed);
    pv_owners_forget(tracked);
    free(tracked);
}

struct pv_tracked_thread *pv_target_track(struct pv_target *target, struct pv_thread *thread)
{
    struct pv_tracked_thread *tracked = thread->attachment;
    if (!tracked) {
        thread->attachment = tracked = PV_NEW(struct pv_tracked_thread);
        tracked->target = target;
        tracked->id = ++target->context->last_id;
    }
    for (size_t i = 0; i < target->runtimes.count; i++) {
        struct pv_runtime *runtime = target->runtimes.items[i];
        if (!tracked->in_runtimes[i] && runtime->kind->frames) {
            tracked->in_runtimes[i] = runtime->kind->frames->new_thread(thread);
            tracked->in_runtimes[i]->runtime = runtime;
            tracked->is_captured = false;
        }
        tracked->current = tracked->current ?: tracked->in_runtimes[i];
    }
    return tracked;
}

void pv_target_untrack(struct pv_thread *thread)
{
    if (thread->attachment)
        free_tracked(PV_TAKE(thread->attachment));
}

static void restart_detection(struct pv_target *target)
{
    target->image_seen_at = pv_clock_now();
    target->detection = (struct pv_detection){.has_run = true};
}

void pv_target_drop_runtime(struct pv_target *target, const struct pv_runtime *runtime)
{
    size_t index = 0;
    while (target->runtimes.items[index] != runtime)
        index++;
    PV_EACH (thread, &target->threads.list)
        if ((*thread)->attachment)
            leave_runtime((*thread)->attachment, index);
    if (target->space)
        pv_address_space_remove_hook(target->space, &runtime->hook);
    pv_runtimes_remove(&target->runtimes, index);
    target->lost_runtimes++;
    restart_detection(target);
}

static void drop_runtimes(struct pv_target *target, bool keeps_compilers)
{
    for (size_t i = target->runtimes.count; i-- > 0;)
        if (!(keeps_compilers && target->runtimes.items[i]->kind->compiler))
            pv_target_drop_runtime(target, target->runtimes.items[i]);
    restart_detection(target);
}

static bool lacks_module(const struct pv_runtime *runtime)
{
    return runtime->kind->frames && runtime->code && !runtime->module;
}

/* When a runtime was found, the space may not yet have heard of its library. */
struct pv_address_space *pv_target_code(struct pv_target *target)
{
    struct pv_target_context *context = target->context;
    if (!context->modules)
        context->modules = context->is_host_wide ? pv_modules_new_isolated() : pv_modules_new();
    if (!target->space)
        target->space = pv_address_space_new(context->modules, target->process);
    PV_EACH (runtime, &target->runtimes) {
        if (!lacks_module(*runtime))
            continue;
        uint64_t within;
        pv_address_space_expire(target->space);
        const struct pv_module *module =
            pv_address_space_locate(target->space, (*runtime)->code, &within);
        (*runtime)->module = module ? pv_module_id(module) : 0;
    }
    return target->space;
}

static void show_native(struct pv_target *target)
{
    if (target->shows_native)
        return;
    target->shows_native = true;
    target->jit = pv_jit_new(pv_target_code(target), &target->runtimes);
    if (target->context->is_host_wide)
        pv_jit_share_budget(target->jit, &target->context->budget);
}

static void start_image(struct pv_target *target)
{
    pv_threads_init(&target->threads, target->process, free_tracked);
    if (target->native_use == PV_NATIVE_ALWAYS)
        show_native(target);
    restart_detection(target);
}

static void end_image(struct pv_target *target)
{
    pv_threads_release(&target->threads);
    pv_jit_free_at(&target->jit);
    pv_address_space_free_at(&target->space);
    target->shows_native = target->was_advised = false;
    target->command = target->title = NULL;
    target->tasks_due = 0;
}

struct pv_target *pv_target_new(struct pv_target_context *context, struct pv_process *process,
                                enum pv_native_use use)
{
    struct pv_target *target = PV_NEW(struct pv_target);
    *target =
        (struct pv_target){context, ++context->last_id, process, .native_use = use, .exit_fd = -1};
    start_image(target);
    return target;
}

struct pv_error *pv_target_open(struct pv_target_context *context, pid_t pid,
                                enum pv_native_use use, struct pv_target **target)
{
    struct pv_process *process = NULL;
    struct pv_error *error = pv_process_open(pid, &process);
    if (error)
        return pv_access_explain(error, pid);
    *target = pv_target_new(context, process, use);
    return NULL;
}

void pv_target_free(struct pv_target *target)
{
    const struct pv_target_listener *listener = &target->context->listener;
    if (listener->end_target)
        listener->end_target(listener->context, target);
    end_image(target);
    pv_runtimes_release(&target->runtimes);
    pv_process_free(target->process);
    pv_error_free(target->no_runtime);
    pv_close_at(&target->exit_fd);
    free(target);
}

static void set_reason(struct pv_target *target, struct pv_error *error)
{
    pv_error_free(target->no_runtime);
    target->no_runtime = error ? pv_access_explain(error, target->process->pid) : NULL;
}

/* False while the process cannot be read: in mid-exec, running a setuid program, or gone. */
static bool follow_exec(struct pv_target *target)
{
    if (!pv_process_has_surely_execed(target->process))
        return true;
    /* Samples of a process that has ended may yet come, and need only its compiler's names. */
    drop_runtimes(target, true);
    struct pv_error *error = pv_process_read_exec_info(target->process);
    if (error) {
        /* That it has ended says less than why it had no runtime before. */
        if (error->status == PV_GONE && target->no_runtime)
            pv_error_free(error);
        else
            set_reason(target, error);
        return false;
    }
    drop_runtimes(target, false);
    end_image(target);
    start_image(target);
    target->image++;
    return true;
}

void pv_target_review(struct pv_target *target)
{
    bool has_live_thread = false;
    PV_EACH (thread, &target->threads.list) {
        has_live_thread |= (*thread)->activity != PV_ACTIVITY_ENDED;
        target->detection.has_run |= (*thread)->has_run;
    }
    target->has_ended = !has_live_thread && !pv_process_find_reader(target->process);
}

static bool wants_compilers(const struct pv_target *target)
{
    return target->shows_native || target->native_use == PV_NATIVE_FOR_COMPILERS;
}

/* An interpreter's stacks gain native frames only for the sake of another language's. */
static bool is_worth_keeping(const struct pv_target *target, const struct pv_runtime *runtime)
{
    if (!runtime->kind->compiler || target->shows_native)
        return true;
    return target->native_use == PV_NATIVE_FOR_COMPILERS &&
           (runtime->hook.begin || !pv_target_interpreter(target));
}

static void set_up_runtime(struct pv_target *target, struct pv_runtime *runtime)
{
    const struct pv_runtime_kind *kind = runtime->kind;
    if (kind->collector && target->context->watches_collector)
        kind->collector->watch(runtime);
    if (kind->labeller && pv_labels_are_wanted(&target->context->labels))
        kind->labeller->watch(runtime, &target->context->labels, &target->context->advised);
    if (kind->compiler || target->native_use == PV_NATIVE_FOR_INTERPRETERS)
        show_native(target);
    if (kind->compiler)
        pv_address_space_set_hints(target->space, runtime->hints);
    if (runtime->hook.begin && !(target->context->skipped & PV_LANGUAGE_BIT(kind->language)))
        pv_address_space_add_hook(pv_target_code(target), &runtime->hook);
}

static void search(struct pv_target *target, int64_t now)
{
    struct pv_runtimes *runtimes = &target->runtimes;
    struct pv_runtime_search search = {target->context->skipped,
                                       .wants_compilers = wants_compilers(target)};
    size_t known = runtimes->count;
    int64_t began = pv_detection_begin(target);
    struct pv_error *error = pv_runtimes_detect(runtimes, &target->threads, &search);

    for (size_t i = runtimes->count; i-- > known;) {
        if (!is_worth_keeping(target, runtimes->items[i]))
            pv_runtimes_remove(runtimes, i);
        else
            set_up_runtime(target, runtimes->items[i]);
    }
    /* A process that exits meanwhile has nothing mapped, and would pass for one without Python. */
    if (error && (error->status == PV_GONE || pv_target_interpreter(target) ||
                  pv_process_has_execed(target->process))) {
        pv_error_free(error);
    } else {
        set_reason(target, error);
        target->detection.searched_at = began;
    }
    pv_detection_end(target, now, search.saw_one_starting);
}

bool pv_target_detect(struct pv_target *target, int64_t now)
{
    bool is_due = pv_detection_is_due(target, now);
    if (is_due)
        search(target, now);
    if (target->shows_native)
        pv_target_code(target);
    return is_due;
}

bool pv_target_prepare(struct pv_target *target, int64_t now)
{
    if (follow_exec(target)) {
        pv_target_detect(target, now);
        if (target->shows_native)
            pv_address_space_expire(target->space);
        if (pv_target_has_frames(target))
            return true;
    }
    pv_threads_update(&target->threads);
    PV_EACH (thread, &target->threads.list)
        pv_thread_poll(&target->threads, *thread);
    pv_target_review(target);
    return false;
}

void pv_target_advise(struct pv_target *target)
{
    const struct pv_runtime *runtime = pv_runtimes_compiler(&target->runtimes);
    if (!runtime || pv_map_find(&target->context->advised, (uintptr_t)runtime->kind))
        return;
    PV_AUTO_PTR(pv_error) lack = pv_jit_lack(target->jit);
    if (!lack)
        return;
    pv_map_slot(&target->context->advised, (uintptr_t)runtime->kind);
    pv_log_note("%s; %s", lack->message, lack->remedy);
}
