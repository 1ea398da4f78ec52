#include "runtime/cpython/heap/reader.h"

#include "base/alloc.h"
#include "runtime/cpython/heap/allocators.h"
#include "runtime/cpython/heap/identify.h"
#include "runtime/cpython/heap/references.h"
#include "runtime/cpython/heap/roots.h"
#include "runtime/cpython/heap/types.h"
#include "runtime/cpython/instance.h"
#include "runtime/cpython/layout/versions.h"

static struct pv_error *open_reader(struct pv_runtime *runtime,
                                    const struct pv_heap_reader *settings,
                                    struct pv_heap_reader **opened)
{
    const struct pv_python *python = &pv_cpython_of(runtime)->python;
    const struct pv_object_layout *object_layout = pv_layouts_of_objects(&python->version);
    if (!object_layout)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "cannot read the heap of process %d, which runs %s",
                                            python->process->pid, runtime->title),
                               "that takes CPython 3.8 or later");
    struct pv_heap_labels *labels = settings->labels;
    struct pv_object_reader *reader = PV_NEW(struct pv_object_reader);
    *reader = (struct pv_object_reader){
        .base = *settings,
        .runtime = runtime,
        .python = python,
        .layout = python->layout,
        .heap_layout = *python->heap_layout,
        .object_layout = *object_layout,
        .values_name = pv_heap_labels_add_string(labels, "[attribute values]"),
        .bytes_name = pv_heap_labels_add_string(labels, "bytes"),
        .codes.python = python,
        .as.keys = pv_heap_labels_printf(labels, PV_LABEL_ITEM, ".keys()"),
        .as.globals = pv_heap_labels_printf(labels, PV_LABEL_STEP, "globals"),
        .as.cache = pv_heap_labels_printf(labels, PV_LABEL_STEP, "lru_cache"),
    };
    reader->base.uses_malloc = !python->version.free_threaded;
    reader->base.small_block = PV_PYMALLOC_LARGEST_BLOCK;
    *opened = &reader->base;
    return NULL;
}

static void free_reader(struct pv_heap_reader *base)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    PV_ARRAY_RELEASE(&reader->is_free);
    pv_python_types_release(reader);
    pv_address_set_release(&reader->namespaces);
    pv_map_release(&reader->running);
    pv_map_release(&reader->attribute_labels);
    pv_map_release(&reader->key_labels);
    pv_map_release(&reader->variable_labels);
    pv_codes_release(&reader->codes);
    pv_heap_release(&reader->values);
    free(reader);
}

const struct pv_runtime_heap pv_cpython_heap = {
    .open = open_reader,
    .free = free_reader,
    .scan = pv_python_scan_allocators,
    .find = pv_python_find_object,
    .read = pv_python_read_object,
    .list_roots = pv_python_list_roots,
    .list_references = pv_python_list_references,
    .is_static = pv_python_is_static,
};
