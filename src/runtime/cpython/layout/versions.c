#include "runtime/cpython/layout/versions.h"

#include <pthread.h>
#include <stddef.h>

/* The only part of the layouts that differs between CPUs. On aarch64 musl's mutex is smaller than
 * glibc's, which only adds a few bytes to the range that is taken for the GIL. */
#define MUTEX_SIZE sizeof(pthread_mutex_t)

/* A field of the layout, and where _Py_DebugOffsets has its value. */
struct published_field {
    size_t field, position;
};

#define PUBLISHED(name, position)                                                                  \
    {                                                                                              \
        offsetof(struct pv_layout, name), position                                                 \
    }

struct known_version {
    unsigned major, minor;
    bool free_threaded;
    struct pv_layout layout;
    struct pv_heap_layout heap_layout;
    const struct published_field *published; /* ends with position 0 */
    struct pv_object_layout object_layout;
};

/* The largest struct that holds a published field, PyInterpreterState, is well below this. */
enum {
    OFFSET_LIMIT = 1 << 20
};

static const struct known_version known_versions[] = {
// clang-format off
#include "runtime/cpython/layout/versions/2.7.inc"
#include "runtime/cpython/layout/versions/3.6.inc"
#include "runtime/cpython/layout/versions/3.7.inc"
#include "runtime/cpython/layout/versions/3.8.inc"
#include "runtime/cpython/layout/versions/3.9.inc"
#include "runtime/cpython/layout/versions/3.10.inc"
#include "runtime/cpython/layout/versions/3.11.inc"
#include "runtime/cpython/layout/versions/3.12.inc"
#include "runtime/cpython/layout/versions/3.13.inc"
#include "runtime/cpython/layout/versions/3.13t.inc"
#include "runtime/cpython/layout/versions/3.14.inc"
#include "runtime/cpython/layout/versions/3.14t.inc"
#include "runtime/cpython/layout/versions/3.15.inc"
#include "runtime/cpython/layout/versions/3.15t.inc"
    // clang-format on
};

static const struct known_version *find(const struct pv_python_version *version)
{
    for (size_t i = 0; i < PV_COUNT(known_versions); i++) {
        const struct known_version *known = &known_versions[i];
        if (known->major == version->major && known->minor == version->minor &&
            known->free_threaded == version->free_threaded)
            return known;
    }
    return NULL;
}

struct pv_error *pv_layouts_choose(const struct pv_python_version *version,
                                   struct pv_layout *layout)
{
    const struct known_version *known = find(version);
    if (known) {
        *layout = known->layout;
        return NULL;
    }
    const struct known_version *newest = &known_versions[PV_COUNT(known_versions) - 1];
    while (newest->free_threaded != version->free_threaded)
        newest--;
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "Python %u.%u.%u%s%s is not supported", version->major,
                     version->minor, version->micro, version->suffix,
                     version->free_threaded ? " (free-threaded)" : ""),
        "this pitviper reads %s to %u.%u; a newer Python needs a newer pitviper",
        version->free_threaded ? "free-threaded CPython 3.13" : "CPython 2.7 and 3.6",
        newest->major, newest->minor);
}

const struct pv_heap_layout *pv_layouts_of_heap(const struct pv_python_version *version)
{
    const struct known_version *known = find(version);
    return known ? &known->heap_layout : NULL;
}

const struct pv_object_layout *pv_layouts_of_objects(const struct pv_python_version *version)
{
    const struct known_version *known = find(version);
    return known && known->object_layout.class.dict ? &known->object_layout : NULL;
}

static bool fits_copies(struct pv_layout *layout)
{
    const __u32 state_fields[] = {layout->thread.next,      layout->thread.interpreter,
                                  layout->thread.pthread,   layout->thread.frame,
                                  layout->thread.tid,       layout->thread.chunk,
                                  layout->thread.base_frame};
    for (size_t i = 0; i < PV_COUNT(state_fields); i++)
        layout->thread.size = PV_MAX(layout->thread.size, state_fields[i] + (__u32)sizeof(__u64));
    layout->code.size = layout->code.bytecode;
    const __u32 code_fields[] = {layout->object.type,     layout->code.name,
                                 layout->code.filename,   layout->code.line_table,
                                 layout->code.first_line, layout->code.version};
    for (size_t i = 0; i < PV_COUNT(code_fields); i++)
        if (code_fields[i] + sizeof(__u64) > layout->code.size)
            return false;
    return layout->thread.size <= PV_LAYOUT_THREAD_LIMIT && layout->code.bytecode &&
           layout->code.size <= PV_LAYOUT_CODE_LIMIT &&
           layout->frame.size <= PV_LAYOUT_FRAME_LIMIT && layout->frame.owner &&
           layout->frame.owner < layout->frame.size;
}

bool pv_layouts_apply_published(const struct pv_python_version *version, struct pv_cursor offsets,
                                struct pv_layout *layout)
{
    const struct known_version *known = find(version);
    if (!known || !known->published)
        return false;
    struct pv_layout changed = *layout;
    for (const struct published_field *next = known->published; next->position; next++) {
        uint64_t value;
        if (!PV_CURSOR_GET_AT(offsets, next->position, &value) || value >= OFFSET_LIMIT)
            return false;
        __u32 offset = (__u32)value;
        memcpy((char *)&changed + next->field, &offset, sizeof(offset));
    }
    if (!fits_copies(&changed))
        return false;
    *layout = changed;
    return true;
}
