#include "runtime/runtimes.h"

#include <string.h>

#include "base/log.h"
#include "runtime/cpython/cpython.h"
#include "runtime/java/java.h"
#include "runtime/node/node.h"
#include "runtime/pypy/instance.h"
#include "runtime/pypy/pypy.h"
#include "runtime/ruby/ruby.h"

const struct pv_runtime_kind *const pv_runtime_kinds[] = {
    &pv_cpython_runtime,
    &pv_ruby_runtime,
    &pv_java_runtime,
    &pv_node_runtime,
    &pv_pypy_runtime,
    &pv_launched_pypy_runtime,
    NULL,
};

bool pv_runtimes_want_interpreter(pv_languages skipped)
{
    for (const struct pv_runtime_kind *const *kind = pv_runtime_kinds; *kind; kind++)
        if ((*kind)->frames && !(skipped & PV_LANGUAGE_BIT((*kind)->language)))
            return true;
    return false;
}

struct detection {
    struct pv_runtimes *runtimes;
    struct pv_threads *threads;
    struct pv_runtime_search *search;
    struct pv_images images;
    struct pv_error *failure; /* the most telling one, of an interpreter */
};

static bool is_wanted(const struct detection *detection, const struct pv_runtime_kind *kind,
                      const struct pv_image *image)
{
    PV_EACH (known, detection->runtimes)
        if ((*known)->code == image->code)
            return false;
    return detection->runtimes->count < PV_RUNTIME_LIMIT &&
           (kind->frames ? !(detection->search->skipped & PV_LANGUAGE_BIT(kind->language))
                         : detection->search->wants_compilers);
}

static void examine(struct detection *detection, const struct pv_runtime_kind *kind,
                    const struct pv_image *image)
{
    if (!is_wanted(detection, kind, image))
        return;
    struct pv_runtime *runtime = NULL;
    PV_AUTO_PTR(pv_error)
    error = kind->detect(detection->threads, &detection->images, image, &runtime);
    if (runtime) {
        runtime->code = image->code;
        runtime->bias = image->bias;
        runtime->extent = (struct pv_segment){image->first->start, image->end};
        detection->runtimes->items[detection->runtimes->count++] = runtime;
        if (runtime->layout_source)
            pv_log_detail("process %d: %s in %s, layout from %s", detection->threads->process->pid,
                          runtime->title, image->first->path, runtime->layout_source);
    }
    detection->search->saw_one_starting |= error && error->is_early;
    if (error && kind->frames && (!detection->failure || detection->failure->status == PV_ABSENT)) {
        pv_error_free(detection->failure);
        detection->failure = PV_TAKE(error);
    }
}

/* Returns whether the image exports the marker of any kind. */
static bool examine_by_markers(struct detection *detection, const struct pv_image *image)
{
    for (const struct pv_runtime_kind *const *kind = pv_runtime_kinds; *kind; kind++) {
        if ((*kind)->marker && pv_image_dynamic_symbol(image, (*kind)->marker)) {
            examine(detection, *kind, image);
            return true;
        }
    }
    return false;
}

static void examine_images(struct detection *detection)
{
    const struct pv_image *first = detection->images.list.items;
    if (!detection->images.list.count)
        return;
    bool is_marked = examine_by_markers(detection, first);
    /* The kernel maps each library below the one before. */
    for (size_t i = detection->images.list.count; --i > 0;)
        examine_by_markers(detection, &first[i]);

    /* Ruling out a hidden interpreter takes a scan of the executable's data. */
    if (is_marked || !first->is_executable || pv_runtimes_interpreter(detection->runtimes))
        return;
    for (const struct pv_runtime_kind *const *kind = pv_runtime_kinds; *kind; kind++)
        if ((*kind)->may_be_hidden)
            examine(detection, *kind, first);
}

static struct pv_error *no_interpreter(struct pv_process *process, pv_languages skipped)
{
    bool wants_ruby = !(skipped & PV_LANGUAGE_BIT(PV_LANGUAGE_RUBY));
    PV_AUTO(pv_text) executable = {0};
    pv_process_read_link(process, "exe", &executable);
    return pv_error_remedy(
        pv_error_new(PV_ABSENT, "process %d (%s) is not a Python program%s is loaded in it",
                     process->pid, pv_text_string(&executable),
                     wants_ruby ? ", nor a Ruby one: neither CPython nor CRuby" : ": no CPython"),
        "check the pid; if the program runs in one of its children, add --subprocesses");
}

struct pv_error *pv_runtimes_detect(struct pv_runtimes *runtimes, struct pv_threads *threads,
                                    struct pv_runtime_search *search)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_TRY(pv_mappings_read(&mappings, threads->process));
    struct detection detection = {runtimes, threads, search, .failure = NULL};
    pv_images_find(&detection.images, threads->process, &mappings);
    examine_images(&detection);
    pv_images_release(&detection.images);

    PV_AUTO_PTR(pv_error) failure = detection.failure;
    if (pv_runtimes_interpreter(runtimes))
        return NULL;
    failure = failure ?: no_interpreter(threads->process, search->skipped);
    failure->is_early |= search->saw_one_starting;
    return PV_TAKE(failure);
}

void pv_runtimes_remove(struct pv_runtimes *runtimes, size_t index)
{
    struct pv_runtime *runtime = runtimes->items[index];
    for (runtimes->count--; index < runtimes->count; index++)
        runtimes->items[index] = runtimes->items[index + 1];
    if (runtime->kind->free)
        runtime->kind->free(runtime);
    else
        free(runtime);
}

void pv_runtimes_release(struct pv_runtimes *runtimes)
{
    while (runtimes->count)
        pv_runtimes_remove(runtimes, runtimes->count - 1);
}

bool pv_runtimes_hold_module(const struct pv_runtimes *runtimes, uint64_t module)
{
    PV_EACH (runtime, runtimes)
        if (module && (*runtime)->kind->frames && (*runtime)->module == module)
            return true;
    return false;
}

enum pv_attach_state pv_runtimes_locate(struct pv_runtime_thread *const threads[PV_RUNTIME_LIMIT],
                                        struct pv_runtime_stack *stack)
{
    enum pv_attach_state best = PV_ATTACH_OUTSIDE;
    unsigned best_rank = 0;
    pv_runtime_stack_clear(stack);
    for (size_t i = 0; i < PV_RUNTIME_LIMIT && best != PV_ATTACH_NO_RUNTIME; i++) {
        if (!threads[i] || !threads[i]->runtime->kind->walker)
            continue;
        struct pv_runtime_stack found = {.frames = stack->frames, .thread = threads[i]};
        enum pv_attach_state state = threads[i]->runtime->kind->walker->locate(threads[i], &found);
        unsigned rank = pv_probe_rank(found.has_frames, state == PV_ATTACH_UNKNOWN,
                                      found.is_attached, found.thread_id);
        if (rank >= best_rank || state == PV_ATTACH_NO_RUNTIME) {
            *stack = found;
            best = state;
            best_rank = rank;
        }
    }
    return best;
}
