#include "runtime/cpython/cpython.h"

#include "base/alloc.h"
#include "base/log.h"
#include "runtime/cpython/detect/detect.h"
#include "runtime/cpython/frames/paths.h"
#include "runtime/cpython/frames/plumbing.h"
#include "runtime/cpython/heap/reader.h"
#include "runtime/cpython/instance.h"
#include "runtime/libc/pthreads.h"
#include "runtime/tasks.h"

/* Its module has the underscore from release 1.0. gevent's modules only have the word. */
static bool is_greenlet(const char *library)
{
    static const char stem[] = "greenlet.";
    return strncmp(library + (*library == '_'), stem, sizeof(stem) - 1) == 0;
}

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    struct pv_python python;
    PV_TRY(pv_python_detect(images->list.items, image, &python));
    if (!python.main_interpreter)
        return NULL;
    python.tid_offset = pv_pthreads_published_tid_offset(images);

    struct pv_cpython *self = PV_NEW(struct pv_cpython);
    const struct pv_python_version *version = &python.version;
    *self = (struct pv_cpython){
        .runtime.kind = &pv_cpython_runtime,
        .runtime.layout_source = python.layout_source,
        .runtime.evaluator =
            {
                .function = version->major == 2 ? "PyEval_EvalFrameEx" : "_PyEval_EvalFrameDefault",
                .leaves_anchors = python.layout.thread.cframe || python.layout.frame.shim_owner,
                .switches_stacks = is_greenlet,
                .is_plumbing = pv_python_is_plumbing,
            },
        .python = python,
        .states = {.python = &self->python, .threads = threads},
        .codes = {.python = &self->python, .code_type = python.code_type},
        .collector.states = &self->states,
        .moving = {.layout = &self->python.layout,
                   .snapshot = &self->snapshot,
                   .codes = &self->codes},
    };
    snprintf(self->runtime.title, sizeof(self->runtime.title), "Python v%u.%u.%u%s", version->major,
             version->minor, version->micro, version->suffix);
    *runtime = &self->runtime;
    return NULL;
}

static void free_runtime(struct pv_runtime *runtime)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    pv_states_release(&self->states);
    pv_codes_release(&self->codes);
    pv_snapshot_release(&self->snapshot);
    pv_chain_release(&self->chain);
    pv_collector_release(&self->collector);
    pv_moving_release(&self->moving);
    pv_heap_release(&self->heap);
    pv_python_tasks_release(&self->tasks);
    pv_locks_release(&self->locks);
    pv_labeller_free(self->labeller);
    free(self);
}

static struct pv_runtime_thread *new_thread(const struct pv_thread *os_thread)
{
    struct pv_cpython_thread *thread = PV_NEW(struct pv_cpython_thread);
    thread->binding.thread = os_thread;
    return &thread->base;
}

static void free_thread(struct pv_runtime_thread *base)
{
    struct pv_cpython_thread *thread = pv_cpython_thread_of(base);
    pv_binding_release(&thread->binding);
    pv_prefetch_set_release(&thread->prefetch);
    free(thread->recent);
    free(thread);
}

static bool describe(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    return pv_codes_describe(&self->codes, frame, place) ||
           pv_codes_describe(&self->tasks.scan.codes, frame, place);
}

static bool forks(struct pv_runtime *runtime, const struct pv_runtime_frame *frame)
{
    static const char *const names[] = {"fork", "forkpty", NULL};
    return pv_codes_use_name(&pv_cpython_of(runtime)->codes, frame, names);
}

static const char *shorten(struct pv_runtime *runtime, const char *file)
{
    return pv_python_short_path(pv_cpython_of(runtime)->python.process, file);
}

/* A sample may be older than the end of its thread, whose pthread_t then passes to another. */
static bool still_has_pthread(const struct pv_cpython *self, const struct pv_cpython_thread *thread)
{
    pv_inner_tid tid;
    return !self->python.tid_offset ||
           (PV_MEMORY_GET(self->python.process, thread->pthread + self->python.tid_offset, &tid) &&
            tid.value == thread->binding.thread->inner_tid.value);
}

static bool name_thread(struct pv_runtime_thread *base, struct pv_text *name)
{
    struct pv_cpython *self = pv_cpython_of(base->runtime);
    struct pv_cpython_thread *thread = pv_cpython_thread_of(base);
    if (!thread->home)
        return false;
    bool is_new = !thread->name_was_asked;
    thread->name_was_asked = true;
    return pv_thread_names_read(&self->names, &self->python, thread->home, thread->pthread, is_new,
                                name) &&
           still_has_pthread(self, thread);
}

static pv_address gil_behind(const struct pv_runtime_thread *thread, pv_address futex)
{
    return pv_gil_behind(&pv_cpython_of(thread->runtime)->states, futex);
}

static pv_address gil_of(const struct pv_runtime_thread *thread)
{
    return pv_gil_of(&pv_cpython_of(thread->runtime)->python, pv_cpython_thread_of(thread)->inner);
}

static void read_locals(struct pv_runtime *runtime, bool is_still, struct pv_runtime_locals *locals)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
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
    pv_python_tasks_note_running(&pv_cpython_of(runtime)->tasks, &pv_cpython_of(runtime)->chain);
}

static void read_tasks(struct pv_runtime *runtime, struct pv_runtime_tasks *tasks)
{
    pv_python_tasks_read(&pv_cpython_of(runtime)->tasks, &pv_cpython_of(runtime)->states, tasks);
}

static void watch_collector(struct pv_runtime *runtime)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    self->watches_collector = true;
    if (!self->python.collector.collecting)
        pv_log_note("process %d will show no [gc], as its collector's state was not found",
                    self->python.process->pid);
}

static bool find_collection(const struct pv_runtime_stack *stack, size_t *inside)
{
    const struct pv_cpython_thread *thread = pv_cpython_thread_of(stack->thread);
    return pv_collector_find(&pv_cpython_of(thread->base.runtime)->collector, thread->collection,
                             thread->inner, stack, inside);
}

const struct pv_runtime_kind pv_cpython_runtime = {
    .name = "Python",
    .language = PV_LANGUAGE_PYTHON,
    .marker = PV_PYTHON_MARKER,
    .detect = detect,
    .may_be_hidden = true,
    .free = free_runtime,
    .frames = &(const struct pv_runtime_frames){new_thread, free_thread, describe, shorten,
                                                name_thread, forks},
    .walker = &pv_cpython_walker,
    .prober = &pv_cpython_prober,
    .calls = &pv_cpython_calls,
    .gil = &(const struct pv_runtime_gil){gil_behind, .held_by = gil_of},
    .collector = &(const struct pv_runtime_collector){watch_collector, find_collection},
    .objects = &(const struct pv_runtime_objects){read_locals},
    .heap = &pv_cpython_heap,
    .tasks = &(const struct pv_runtime_task_reader){note_running, read_tasks},
    .labeller = &pv_cpython_labeller,
    .owners = &pv_cpython_owners,
};
