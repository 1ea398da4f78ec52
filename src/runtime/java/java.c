#include "runtime/java/java.h"

#include "base/alloc.h"
#include "runtime/java/source_roots.h"
#include "runtime/java/walker.h"

enum {
    /* VMStructs does not tell all, so another release could be misread. */
    OLDEST_RELEASE = 8,
    NEWEST_RELEASE = 25,
};

struct java {
    struct pv_runtime runtime;
    struct pv_java_vm vm;
    struct pv_java_threads threads;
    struct pv_java_walker walker;
};

static void begin(void *context, const struct pv_stack_copy *stack)
{
    pv_java_walker_begin(&((struct java *)context)->walker, stack);
}

static bool owns(void *context, pv_address pc)
{
    return pv_java_code_cache_holds(&((struct java *)context)->walker.code, pc);
}

static enum pv_step_result step(void *context, struct pv_hook_step *frame)
{
    return pv_java_walker_step(&((struct java *)context)->walker, frame);
}

static bool confirm(void *context)
{
    return pv_java_code_cache_confirm(&((struct java *)context)->walker.code);
}

/* Until JDK 8 the VM had numbers of its own, which ended at 25, and its release read "25.412-b08".
 */
static void read_version(struct java *java)
{
    struct pv_java_vm *vm = &java->vm;
    char text[32] = "";
    pv_memory_read_some(vm->process, pv_java_pointer(vm, 0, vm->layout.release), text,
                        sizeof(text) - 1);
    vm->release = (int)pv_java_field(vm, 0, vm->layout.major_version, 2);
    if (pv_java_has(vm->layout.code_heap)) {
        vm->release -= 25 - 8;
        const char *update = pv_after_prefix(text, "25.");
        PV_AUTO_FREE char *version = update ? pv_sprintf("8.0.%s", update) : NULL;
        pv_runtime_entitle(&java->runtime, version ?: "");
    } else {
        pv_runtime_entitle(&java->runtime, text);
    }
}

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    (void)images;
    struct pv_java_vm vm = {.process = threads->process};
    bool has_layout = pv_java_layout_read(image, &vm.layout);
    /* By then it has read its flags, and made its code cache and its first stubs. The tables are
     * empty until the library has been relocated. */
    if (!pv_java_pointer(&vm, 0, vm.layout.heap) &&
        (pv_java_has(vm.layout.heap) || !pv_java_has(vm.layout.flags)))
        return pv_runtime_not_started(image, pv_java_runtime.name);

    struct java *java = PV_NEW(struct java);
    *java = (struct java){.runtime.kind = &pv_java_runtime, .vm = vm, .threads.vm = &java->vm};
    *runtime = &java->runtime;
    read_version(java);
    if (has_layout && java->vm.release >= OLDEST_RELEASE && java->vm.release <= NEWEST_RELEASE &&
        pv_java_walker_init(&java->walker, &java->vm, &java->threads)) {
        java->runtime.layout_source = "its VMStructs";
        java->runtime.hook = (struct pv_unwind_hook){
            .begin = begin, .owns = owns, .step = step, .confirm = confirm, .context = java};
    }
    return NULL;
}

static void free_java(struct pv_runtime *runtime)
{
    struct java *java = (struct java *)runtime;
    pv_java_walker_release(&java->walker);
    pv_java_threads_release(&java->threads);
    free(java);
}

static bool describe(struct pv_runtime *runtime, const struct pv_code_place *place,
                     struct pv_jit_name *name)
{
    return pv_java_names_describe(&((struct java *)runtime)->walker.names, place, name);
}

static bool name_thread(struct pv_runtime *runtime, const struct pv_thread *thread,
                        struct pv_text *name)
{
    return runtime->hook.step &&
           pv_java_threads_name(&((struct java *)runtime)->threads, thread, name);
}

static const struct pv_runtime_compiler compiler = {
    .describe = describe,
    .name_thread = name_thread,
    .lack = "gives only native frames, as pitviper does not know its layout",
    .remedy = "pitviper reads HotSpot 8 to 25; for a later release, upgrade pitviper",
    .has_stale_map = true,
};

const struct pv_runtime_kind pv_java_runtime = {
    .name = "Java",
    .language = PV_LANGUAGE_JAVA,
    .marker = PV_JAVA_MARKER,
    .detect = detect,
    .free = free_java,
    .list_source_roots = pv_java_list_source_roots,
    .compiler = &compiler,
};
