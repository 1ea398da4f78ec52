#include "runtime/ruby/ruby.h"

#include <pthread.h>

#include "base/alloc.h"
#include "runtime/jit.h"
#include "runtime/libc/pthreads.h"
#include "runtime/ruby/binding.h"
#include "runtime/ruby/decode/objects.h"
#include "runtime/ruby/decode/threads.h"
#include "runtime/ruby/detect.h"
#include "runtime/ruby/layout/versions.h"
#include "runtime/ruby/paths.h"
#include "runtime/ruby/plumbing.h"

/* One that cannot be read has its native frames. */
static const struct pv_runtime_kind unknown_ruby = {
    .name = "Ruby",
    .language = PV_LANGUAGE_RUBY,
    .compiler =
        &(const struct pv_runtime_compiler){
            .lack = "has native frames only, as pitviper does not know how it is laid out",
            .remedy = "standard builds of Ruby " PV_RUBY_VERSIONS " are read",
        },
};

static struct pv_runtime *new_instance(const struct pv_images *images, struct pv_process *process,
                                       const struct pv_ruby_plan *plan)
{
    struct pv_ruby *self = PV_NEW(struct pv_ruby);
    self->runtime = (struct pv_runtime){
        .kind = &pv_ruby_runtime,
        .layout_source = "the built-in table",
        .evaluator = {"rb_vm_exec", .is_plumbing = pv_ruby_is_plumbing},
    };
    self->tid_offset = pv_pthreads_published_tid_offset(images);
    pv_ruby_reader_init(&self->reader, process, plan);
    pv_ruby_jit_init(&self->jit, &self->runtime, process);
    return &self->runtime;
}

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    struct pv_ruby_found found;
    enum pv_ruby_detection result = pv_ruby_detect(images, image, &found);
    /* What was read may have been changing, and an unknown Ruby is not examined again. */
    if (result == PV_RUBY_UNKNOWN)
        result = pv_ruby_detect(images, image, &found);
    if (result == PV_RUBY_NOT_RUNNING)
        return pv_runtime_not_started(image, pv_ruby_runtime.name);
    if (result == PV_RUBY_FOUND) {
        *runtime = new_instance(images, threads->process, &found.plan);
    } else {
        *runtime = PV_NEW(struct pv_runtime);
        (*runtime)->kind = &unknown_ruby;
    }
    pv_runtime_entitle(*runtime, found.version);
    return NULL;
}

static void free_runtime(struct pv_runtime *runtime)
{
    struct pv_ruby *self = pv_ruby_of(runtime);
    pv_ruby_reader_release(&self->reader);
    pv_ruby_sites_release(&self->sites);
    pv_map_release(&self->threads_by_tid);
    pv_prefetch_set_release(&self->listing);
    PV_ARRAY_RELEASE(&self->named);
    free(self);
}

static struct pv_runtime_thread *new_thread(const struct pv_thread *os_thread)
{
    struct pv_ruby_thread *thread = PV_NEW(struct pv_ruby_thread);
    thread->os_thread = os_thread;
    return &thread->base;
}

static void free_thread(struct pv_runtime_thread *base)
{
    struct pv_ruby_thread *thread = pv_ruby_thread_of(base);
    pv_prefetch_set_release(&thread->of_state);
    pv_prefetch_set_release(&thread->of_frames);
    free(thread);
}

static bool describe(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place)
{
    return pv_ruby_sites_describe(&pv_ruby_of(runtime)->sites, frame, place);
}

static const char *shorten(struct pv_runtime *runtime, const char *file)
{
    (void)runtime;
    return pv_ruby_short_path(file);
}

/* Ruby gives the kernel the start of a thread's name, or else the place where it was made. */
static bool name_thread(struct pv_runtime_thread *base, struct pv_text *name)
{
    struct pv_ruby *self = pv_ruby_of(base->runtime);
    const struct pv_ruby_thread *thread = pv_ruby_thread_of(base);
    struct pv_ruby_reading *reading = &self->reader.reading;
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    pv_ruby_reader_go_direct(&self->reader);
    if (!pv_ruby_open_vm(reading) || !pv_ruby_binding_holds(self, thread))
        return false;
    pv_address address = thread->state.address;
    pv_address own = layout->thread.name ? pv_ruby_word(reading, address + layout->thread.name) : 0;
    if (own >= PV_RUBY_LOWEST_OBJECT)
        return pv_ruby_reader_add_string(&self->reader, own, name);
    bool is_main = address == pv_ruby_word(reading, reading->vm + layout->vm.main_thread);
    pv_text_add(name, is_main ? "main" : thread->os_thread->stat.name);
    return true;
}

static pv_address gvl_behind(const struct pv_runtime_thread *base, pv_address futex)
{
    const struct pv_ruby_thread_state *state = &pv_ruby_thread_of(base)->state;
    return state->gvl_futex && futex - state->gvl_futex < sizeof(pthread_cond_t) ? state->gvl : 0;
}

static pv_address gvl_of(const struct pv_runtime_thread *thread)
{
    return pv_ruby_thread_of(thread)->state.gvl;
}

const struct pv_runtime_kind pv_ruby_runtime = {
    .name = "Ruby",
    .language = PV_LANGUAGE_RUBY,
    .marker = PV_RUBY_MARKER,
    .detect = detect,
    .free = free_runtime,
    .frames = &(const struct pv_runtime_frames){new_thread, free_thread, describe, shorten,
                                                .name_thread = name_thread},
    .walker = &pv_ruby_walker,
    .prober = &pv_ruby_prober,
    .gil = &(const struct pv_runtime_gil){gvl_behind, gvl_of, .is_handed_over = true},
};
