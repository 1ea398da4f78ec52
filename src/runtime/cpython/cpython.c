#include "runtime/cpython/cpython.h"

#include "base/alloc.h"
#include "base/log.h"
#include "runtime/cpython/binding.h"
#include "runtime/cpython/bpf/plan.h"
#include "runtime/cpython/collector.h"
#include "runtime/cpython/detect.h"
#include "runtime/cpython/gil.h"
#include "runtime/cpython/locals.h"
#include "runtime/cpython/moving.h"
#include "runtime/cpython/paths.h"
#include "runtime/cpython/plumbing.h"
#include "runtime/cpython/pthreads.h"
#include "runtime/cpython/tasks/tasks.h"
#include "runtime/cpython/thread_names.h"

enum {
    MOVING_ATTEMPTS = 16,
    /* Frames that the copy lacks are read a moment later. The next copy has them, unless the stack
     * is too large or too restless for that. */
    ATTEMPTS_FOR_WHOLE_COPY = 3,
};

struct cpython {
    struct pv_runtime runtime;
    struct pv_python python;
    struct pv_states states;
    struct pv_codes codes;
    struct pv_thread_names names;
    struct pv_snapshot snapshot;
    struct pv_chain chain;
    struct pv_moving moving;
    struct pv_collector collector;
    bool watches_collector;
    struct pv_heap heap;
    struct pv_python_tasks tasks;
};

struct pv_runtime_thread {
    struct pv_binding binding;
    struct pv_footprint footprint; /* of its frames */
    struct pv_recent_frames *recent;
    int spare_cframes;
    struct pv_collection collection; /* at its last walk */
    /* The oldest interpreter in which it has a state, where it started; 0 if it has none. */
    pv_address home;
    pv_address inner; /* that of its innermost frames */
    uint64_t pthread;
};

static struct cpython *cpython_of(struct pv_runtime *runtime)
{
    return (struct cpython *)runtime;
}

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               struct pv_runtime **runtime)
{
    struct pv_python python;
    PV_TRY(pv_python_detect(threads->process, images, &python));
    python.tid_offset = pv_pthreads_published_tid_offset(images);

    struct cpython *self = PV_NEW(struct cpython);
    const struct pv_python_version *version = &python.version;
    *self = (struct cpython){
        .runtime.language = &pv_cpython_language,
        .runtime.title = pv_sprintf("Python v%u.%u.%u%s", version->major, version->minor,
                                    version->micro, version->suffix),
        .runtime.layout_source = python.layout_source,
        .runtime.machinery =
            {
                .code = python.code,
                .extent = python.extent,
                .evaluator =
                    version->major == 2 ? "PyEval_EvalFrameEx" : "_PyEval_EvalFrameDefault",
                .leaves_anchors = python.layout.thread.cframe || python.layout.frame.shim_owner,
                .stack_switcher = "greenlet",
                .is_plumbing = pv_python_is_plumbing,
            },
        .python = python,
        .states = {.python = &self->python, .threads = threads},
        .codes = {.python = &self->python},
        .collector.states = &self->states,
        .moving = {.layout = &self->python.layout,
                   .snapshot = &self->snapshot,
                   .codes = &self->codes},
    };
    *runtime = &self->runtime;
    return NULL;
}

static void free_runtime(struct pv_runtime *runtime)
{
    struct cpython *self = cpython_of(runtime);
    pv_states_release(&self->states);
    pv_codes_release(&self->codes);
    pv_snapshot_release(&self->snapshot);
    pv_chain_release(&self->chain);
    pv_collector_release(&self->collector);
    pv_moving_release(&self->moving);
    pv_heap_release(&self->heap);
    pv_python_tasks_release(&self->tasks);
    free(runtime->title);
    free(self);
}

static struct pv_runtime_thread *new_thread(const struct pv_thread *os_thread)
{
    struct pv_runtime_thread *thread = PV_NEW(struct pv_runtime_thread);
    thread->binding.thread = os_thread;
    return thread;
}

static void free_thread(struct pv_runtime_thread *thread)
{
    pv_binding_release(&thread->binding);
    pv_footprint_release(&thread->footprint);
    free(thread->recent);
    free(thread);
}

/* A thread that is alone has nobody to wait for, and is spared the reading. */
static pv_address find_awaited_gil(struct cpython *self, const struct pv_runtime_thread *thread)
{
    if (!thread->pthread || self->states.threads->list.count < 2)
        return 0;
    pv_address awaited =
        pv_pthreads_awaited(&self->snapshot, self->python.tid_offset, thread->pthread);
    return awaited ? pv_gil_behind(&self->states, awaited) : 0;
}

static enum pv_standing locate(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                               struct pv_runtime_stack *stack)
{
    struct cpython *self = cpython_of(runtime);
    enum pv_standing standing = pv_binding_locate(&thread->binding, &self->states, &self->snapshot);
    size_t count = thread->binding.count;
    const struct pv_python_state *home = count ? &thread->binding.states[count - 1] : NULL;
    thread->home = home ? home->interpreter : 0;
    stack->frames.count = 0;
    stack->thread_id = thread->pthread = home ? home->pthread : 0;
    stack->is_attached = home && thread->binding.states[0].is_attached;
    thread->inner = home ? thread->binding.states[0].interpreter : 0;
    stack->awaited_gil = stack->is_attached ? 0 : find_awaited_gil(self, thread);
    return standing;
}

/* A frame and its CFrame are linked one after the other, and a thread that is stopped in between
 * has one too many of either. With greenlets it has for good, so a count that is seen twice in a
 * row is passed on, as odd. */
static enum pv_loss mark_calls_from_c(struct cpython *self, struct pv_runtime_thread *thread,
                                      const struct pv_python_state *state, size_t first,
                                      struct pv_runtime_stack *stack)
{
    const struct pv_layout *layout = &self->python.layout;
    int spare = pv_chain_add_cframes(&self->chain, first, &self->snapshot, layout, state->cframe);
    stack->anchors_are_odd = spare && thread->binding.count == 1 && !layout->cframe.holds_frame;
    if (spare == thread->spare_cframes || thread->binding.count > 1)
        return PV_LOSS_NONE;
    thread->spare_cframes = spare;
    return PV_LOSS_UNREADABLE;
}

static enum pv_loss walk_once(struct cpython *self, struct pv_runtime_thread *thread,
                              enum pv_motion motion, struct pv_runtime_stack *stack)
{
    pv_snapshot_take(&self->snapshot, self->python.process, &thread->footprint);
    pv_codes_begin_walk(&self->codes);
    self->chain.frames.count = stack->frames.count = 0;
    stack->is_attached = stack->anchors_are_odd = false;
    enum pv_loss loss = PV_LOSS_NONE;
    for (size_t i = 0; i < thread->binding.count && loss == PV_LOSS_NONE; i++) {
        struct pv_python_state state;
        if (!pv_binding_read(&self->python, &self->snapshot, &thread->binding.states[i], &state)) {
            /* A state that is gone has no frames, but one that cannot be read may have. */
            if (!pv_state_read(&self->snapshot, &self->python.layout,
                               thread->binding.states[i].address, &state))
                return PV_LOSS_UNREADABLE;
            continue;
        }
        stack->is_attached |= state.is_attached;
        size_t first = self->chain.frames.count;
        if (motion == PV_MOTION_MOVING)
            loss = pv_moving_read(&self->moving, &state, thread->recent, &self->chain);
        else
            loss = pv_chain_read_still(&self->chain, &self->snapshot, &self->python.layout, &state);
        if (stack->wants_anchors && state.cframe && !self->python.layout.frame.shim_owner &&
            motion == PV_MOTION_STILL && loss == PV_LOSS_NONE)
            loss = mark_calls_from_c(self, thread, &state, first, stack);
    }
    if (loss != PV_LOSS_NONE && loss != PV_LOSS_TRUNCATED)
        return loss;
    if (!pv_chain_identify(&self->chain, &self->codes, motion, stack))
        return PV_LOSS_UNREADABLE;
    if (self->watches_collector)
        thread->collection =
            pv_collector_look(&self->python, &self->snapshot, thread->inner, &self->chain, stack);
    return loss;
}

static enum pv_loss walk(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                         enum pv_motion motion, struct pv_runtime_stack *stack)
{
    struct cpython *self = cpython_of(runtime);
    if (motion == PV_MOTION_STILL)
        return walk_once(self, thread, motion, stack);
    if (!thread->recent)
        thread->recent = PV_NEW(struct pv_recent_frames);
    for (int attempt = 1; attempt <= MOVING_ATTEMPTS; attempt++) {
        enum pv_loss loss = walk_once(self, thread, motion, stack);
        /* Code that was first seen after the frames were copied may not be the code they ran. */
        if ((loss == PV_LOSS_NONE || loss == PV_LOSS_TRUNCATED) && self->codes.copied == 0 &&
            (self->snapshot.late_reads == 0 || attempt > ATTEMPTS_FOR_WHOLE_COPY))
            return loss;
    }
    return PV_LOSS_UNSTABLE;
}

static bool confirm(struct pv_runtime *runtime, const struct pv_runtime_stack *stack)
{
    struct cpython *self = cpython_of(runtime);
    self->codes.distrusts_versions |= self->states.interpreter_count > 1;
    return pv_codes_confirm(&self->codes, stack);
}

static bool describe(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place)
{
    struct cpython *self = cpython_of(runtime);
    return pv_codes_describe(&self->codes, frame, place) ||
           pv_codes_describe(&self->tasks.scout.codes, frame, place);
}

static const char *shorten(struct pv_runtime *runtime, const char *file)
{
    return pv_python_short_path(cpython_of(runtime)->python.process, file);
}

/* A sample may be older than the end of its thread, whose pthread_t then passes to another. */
static bool still_has_pthread(const struct cpython *self, const struct pv_runtime_thread *thread)
{
    pv_inner_tid tid;
    return !self->python.tid_offset ||
           (PV_MEMORY_GET(self->python.process, thread->pthread + self->python.tid_offset, &tid) &&
            tid.value == thread->binding.thread->inner_tid.value);
}

static bool name_thread(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                        struct pv_text *name)
{
    struct cpython *self = cpython_of(runtime);
    return thread->home &&
           pv_thread_names_read(&self->names, &self->python, thread->home, thread->pthread, name) &&
           still_has_pthread(self, thread);
}

static pv_address gil_behind(struct pv_runtime *runtime, pv_address futex)
{
    return pv_gil_behind(&cpython_of(runtime)->states, futex);
}

static pv_address gil_of(struct pv_runtime *runtime, const struct pv_runtime_thread *thread)
{
    return pv_gil_of(&cpython_of(runtime)->python, thread->inner);
}

static void read_locals(struct pv_runtime *runtime, bool is_still, struct pv_runtime_locals *locals)
{
    struct cpython *self = cpython_of(runtime);
    pv_heap_begin(&self->heap, &self->python);
    struct pv_locals_source source = {.is_moving = !is_still};
    PV_EACH (frame, &self->chain.frames) {
        if (!frame->is_shown)
            continue;
        source.frame = frame->address;
        source.code = frame->code;
        pv_locals_read(&self->heap, &source, locals);
        source.index++;
    }
}

static void note_running(struct pv_runtime *runtime)
{
    pv_python_tasks_note_running(&cpython_of(runtime)->tasks, &cpython_of(runtime)->chain);
}

static void read_tasks(struct pv_runtime *runtime, struct pv_runtime_tasks *tasks)
{
    pv_python_tasks_read(&cpython_of(runtime)->tasks, &cpython_of(runtime)->states, tasks);
}

static void watch_collector(struct pv_runtime *runtime)
{
    struct cpython *self = cpython_of(runtime);
    self->watches_collector = true;
    if (!self->python.collector.collecting)
        pv_log_note("process %d will show no [gc], as its collector's state was not found",
                    self->python.process->pid);
}

static bool find_collection(struct pv_runtime *runtime, const struct pv_runtime_thread *thread,
                            const struct pv_runtime_stack *stack, size_t *inside)
{
    return pv_collector_judge(&cpython_of(runtime)->collector, thread->collection, thread->inner,
                              stack, inside);
}

static void make_plan(struct pv_runtime *runtime, struct pv_probe_plan *plan)
{
    struct cpython *self = cpython_of(runtime);
    pv_codes_begin_walk(&self->codes);
    struct pv_python_plan own = {
        .layout = self->python.layout,
        .interpreters = self->python.interpreters,
        .gil_holder = self->python.gil_holder,
        .code_type = self->codes.code_type,
        .forked_without_exec = self->python.process->forked_without_exec,
        .epoch = self->codes.epoch,
    };
    if (self->watches_collector)
        own.collector = self->python.collector;
    memcpy(plan, &own, sizeof(own));
}

static void take_note(struct pv_runtime *runtime, struct pv_cursor note)
{
    pv_codes_take_note(&cpython_of(runtime)->codes, note);
}

static void interpret(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                      const struct pv_probe_stack *seen, struct pv_runtime_stack *stack)
{
    /* As in mark_calls_from_c(), but there is no second reading, so only the anchors are lost. */
    bool anchors_hold = !seen->spare_anchors || seen->spare_anchors == thread->spare_cframes;
    thread->spare_cframes = seen->spare_anchors;
    stack->anchors_are_odd = seen->spare_anchors != 0;
    thread->home = seen->home;
    thread->inner = seen->inner;
    thread->collection = (struct pv_collection){seen->is_collecting, seen->trigger};
    stack->thread_id = thread->pthread = seen->thread_id;
    stack->is_attached = seen->is_attached;
    stack->frames.count = 0;
    for (const struct pv_probe_frame *frame = seen->frames; frame < seen->frames + seen->count;
         frame++) {
        uint64_t identity = pv_codes_noted_identity(&cpython_of(runtime)->codes, frame->code);
        PV_PUSH(&stack->frames,
                (struct pv_runtime_frame){frame->code, identity, frame->position, frame->is_entry,
                                          anchors_hold ? frame->native_anchor : 0});
    }
}

const struct pv_language pv_cpython_language = {
    .detect = detect,
    .free = free_runtime,
    .new_thread = new_thread,
    .free_thread = free_thread,
    .locate = locate,
    .walk = walk,
    .confirm = confirm,
    .describe = describe,
    .shorten = shorten,
    .name_thread = name_thread,
    .gil_behind = gil_behind,
    .gil_of = gil_of,
    .read_locals = read_locals,
    .watch_collector = watch_collector,
    .find_collection = find_collection,
    .note_running = note_running,
    .read_tasks = read_tasks,
    .plan = make_plan,
    .take_note = take_note,
    .interpret = interpret,
};
