#include "runtime/node/node.h"

#include "base/alloc.h"
#include "runtime/node/cpu.h"
#include "runtime/node/walker.h"
#include "target/memory/memory.h"

/* node::per_process::metadata starts with the version, in a std::string. */
#define METADATA "_ZN4node11per_process8metadataE"
#define HAS_STARTED "_ZN4node11per_process14v8_initializedE"

struct node {
    struct pv_runtime runtime;
    struct pv_node_walker walker;
};

static void begin(void *context, const struct pv_stack_copy *stack)
{
    pv_node_walker_begin(&((struct node *)context)->walker, stack);
}

static void find_places(void *context, struct pv_hook_frame *frame)
{
    pv_node_walker_find_places(&((struct node *)context)->walker, frame);
}

static bool confirm(void *context)
{
    return pv_node_history_confirm(&((struct node *)context)->walker.history);
}

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    (void)images;
    struct pv_process *process = threads->process;
    uint8_t has_started;
    if (PV_MEMORY_GET(process, pv_image_dynamic_symbol(image, HAS_STARTED), &has_started) &&
        !has_started)
        return pv_runtime_not_started(image, pv_node_runtime.name);
    char version[16] = "";
    pv_address text = pv_memory_pointer(process, pv_image_dynamic_symbol(image, METADATA));
    pv_memory_read_some(process, text, version, sizeof(version) - 1);

    struct node *node = PV_NEW(struct node);
    *runtime = &node->runtime;
    node->runtime.kind = &pv_node_runtime;
    node->runtime.hints =
        (struct pv_unwind_hints){PV_FRAMING_LINKED, image->first->device, image->first->inode};
    pv_runtime_entitle(*runtime, version);
    struct pv_node_heap *heap = &node->walker.reader.heap;
    heap->process = process;
    if (pv_node_cpu.is_known && pv_node_layout_read(image, &heap->layout)) {
        node->runtime.layout_source = "its v8dbg symbols";
        node->runtime.hook = (struct pv_unwind_hook){
            .begin = begin, .find_places = find_places, .confirm = confirm, .context = node};
    }
    return NULL;
}

static void free_node(struct pv_runtime *runtime)
{
    pv_node_walker_release(&((struct node *)runtime)->walker);
    free(runtime);
}

static bool describe(struct pv_runtime *runtime, const struct pv_code_place *place,
                     struct pv_jit_name *name)
{
    return pv_node_names_describe(&((struct node *)runtime)->walker.reader.names, place, name);
}

static const struct pv_runtime_compiler compiler = {
    .describe = describe,
    .lack = "gives only native frames, as pitviper does not know its layout",
    .remedy = "pitviper reads Node 18, 20, 22 and 24 to 26 on x86-64; for another, upgrade "
              "pitviper, or have node "
              "write a perf map with --perf-basic-prof --interpreted-frames-native-stack",
};

const struct pv_runtime_kind pv_node_runtime = {
    .name = "Node.js",
    .language = PV_LANGUAGE_JAVASCRIPT,
    .marker = "node_module_register",
    .detect = detect,
    .free = free_node,
    .compiler = &compiler,
};
