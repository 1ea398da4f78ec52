#include "runtime/cpython/threads/gil.h"

#include "native/code/accessor.h"
#include "runtime/libc/pthreads.h"

void pv_gil_find(struct pv_python *python, const struct pv_image *image)
{
    const struct pv_layout *layout = &python->layout;
    pv_address start = 0;
    if (layout->gil.pointer)
        start = pv_memory_pointer(python->process, python->main_interpreter + layout->gil.pointer);
    else if (layout->gil.holder_distance)
        start = python->gil_holder - layout->gil.holder_distance;

    if (start) {
        python->gil = (struct pv_segment){start, start + layout->gil.size};
    } else if (layout->gil.is_allocated) {
        python->gil_pointer =
            pv_accessor_variable(python->process,
                                 pv_image_dynamic_symbol(image, "PyEval_ThreadsInitialized"))
                ?: pv_image_static_symbol(image, "interpreter_lock");
    } else if (!layout->gil.size && image->data_count) {
        /* Its parts are variables without a name, but all of CPython's other locks are allocated.
         */
        python->gil = image->data[image->data_count - 1];
    }
}

pv_address pv_gil_of(const struct pv_python *python, pv_address interpreter)
{
    if (python->gil_pointer)
        return pv_memory_pointer(python->process, python->gil_pointer);
    if (interpreter == python->main_interpreter || !python->layout.gil.pointer)
        return python->gil.start;
    return pv_memory_pointer(python->process, interpreter + python->layout.gil.pointer);
}

static bool is_part(const struct pv_python *python, pv_address gil, pv_address awaited)
{
    uint64_t size = python->layout.gil.size;
    if (!gil || awaited - gil < (size ?: python->gil.end - gil))
        return gil != 0;
    pv_address queue = pv_pthreads_queue_of(python->process, python->tid_offset, awaited);
    return queue && pv_pthreads_range_holds(python->process, gil, gil + size, queue);
}

pv_address pv_gil_behind(const struct pv_states *states, pv_address awaited)
{
    const struct pv_python *python = states->python;
    pv_address gil = pv_gil_of(python, python->main_interpreter);
    if (is_part(python, gil, awaited))
        return gil;
    if (!python->layout.gil.pointer || states->interpreter_count == 1)
        return 0;
    pv_address interpreter = pv_memory_pointer(python->process, python->interpreters);
    for (int i = 0;
         i < PV_PYTHON_INTERPRETER_LIMIT && interpreter && interpreter != python->main_interpreter;
         i++) {
        gil = pv_gil_of(python, interpreter);
        if (is_part(python, gil, awaited))
            return gil;
        interpreter =
            pv_memory_pointer(python->process, interpreter + python->layout.interpreter.next);
    }
    return 0;
}
