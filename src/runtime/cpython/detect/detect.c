#include "runtime/cpython/detect/detect.h"

#include "base/alloc.h"
#include "base/log.h"
#include "native/code/accessor.h"
#include "runtime/cpython/detect/version.h"
#include "runtime/cpython/layout/versions.h"
#include "runtime/cpython/objects/objects.h"
#include "runtime/cpython/threads/gil.h"
#include "runtime/cpython/threads/states.h"
#include "runtime/runtime.h"
#include "target/memory/memory.h"

enum {
    /* Holds _Py_DebugOffsets, and in older versions the GIL's state. */
    RUNTIME_START_SIZE = 4096,
    /* An interpreter has under 3 MB of data; an executable that embeds one has its own too. */
    DATA_LIMIT = 16 << 20,
    BLOCK_SIZE = 64 << 10,
    BLOCK_OVERLAP = 512,
    /* Each pointer that a scan tries costs a system call. */
    SCAN_TRIES_LIMIT = 20000,
    /* The newest thread state may be freed just as it is read. */
    FIRST_STATE_ATTEMPTS = 32,
};

/* One loaded file that may be an interpreter. */
struct candidate {
    const struct pv_image *image;
    const struct pv_image *executable;
    bool exports_symbols;
    pv_address runtime; /* of _PyRuntime, if known */
    uint8_t runtime_start[RUNTIME_START_SIZE];
    struct pv_python python;
    size_t scan_tries;
};

/* A variable that the executable uses directly is moved into it by a copy relocation. */
static pv_address find_variable(const struct candidate *candidate, const char *name)
{
    if (!candidate->exports_symbols)
        return pv_image_static_symbol(candidate->image, name);
    pv_address copy = 0;
    if (candidate->executable != candidate->image &&
        !pv_image_dynamic_symbol(candidate->executable, PV_PYTHON_MARKER))
        copy = pv_image_dynamic_symbol(candidate->executable, name);
    return copy ?: pv_image_dynamic_symbol(candidate->image, name);
}

typedef bool block_visitor(struct candidate *candidate, pv_address start, struct pv_cursor block);

/* Goes through the file's data from its end, where .bss is, until `visit` returns true. */
static bool scan_data(struct candidate *candidate, block_visitor *visit)
{
    PV_AUTO_FREE uint8_t *bytes = pv_alloc(BLOCK_SIZE + BLOCK_OVERLAP, 1);
    size_t budget = DATA_LIMIT;
    for (size_t i = candidate->image->data_count; i-- > 0;) {
        struct pv_segment data = candidate->image->data[i];
        data.start &= ~(pv_address)(sizeof(pv_address) - 1);
        for (uint64_t blocks = (data.end - data.start + BLOCK_SIZE - 1) / BLOCK_SIZE;
             blocks-- > 0 && budget; budget -= BLOCK_SIZE) {
            pv_address start = data.start + blocks * BLOCK_SIZE;
            size_t size = PV_MIN(data.end - start, (uint64_t)BLOCK_SIZE + BLOCK_OVERLAP);
            size = pv_memory_read_some(candidate->python.process, start, bytes, size);
            if (visit(candidate, start, pv_cursor_over(bytes, size)))
                return true;
        }
    }
    return false;
}

static bool holds_version(struct candidate *candidate, pv_address start, struct pv_cursor block)
{
    (void)start;
    return pv_version_search(block, &candidate->python.version);
}

static struct pv_cursor runtime_start(const struct candidate *candidate)
{
    return pv_cursor_over(candidate->runtime_start, sizeof(candidate->runtime_start));
}

static void set_runtime(struct candidate *candidate, pv_address runtime)
{
    candidate->runtime = runtime;
    memset(candidate->runtime_start, 0, sizeof(candidate->runtime_start));
    pv_memory_read_some(candidate->python.process, runtime, candidate->runtime_start,
                        sizeof(candidate->runtime_start));
}

static bool read_version(struct candidate *candidate)
{
    struct pv_python *python = &candidate->python;
    if (pv_version_from_published(runtime_start(candidate), &python->version))
        return true;
    pv_address hex = pv_image_dynamic_symbol(candidate->image, "Py_Version");
    if (hex)
        return pv_version_from_hex(pv_memory_pointer(python->process, hex), &python->version);
    return scan_data(candidate, holds_version);
}

static bool first_state_points_back(const struct pv_python *python, pv_address interpreter)
{
    const struct pv_layout *layout = &python->layout;
    pv_address first =
        pv_memory_pointer(python->process, interpreter + layout->interpreter.threads);
    return first &&
           pv_memory_pointer(python->process, first + layout->thread.interpreter) == interpreter;
}

/* The last of the list, if it has a thread state that points back to it. */
static pv_address main_interpreter(const struct pv_python *python, pv_address newest)
{
    pv_address interpreter = newest;
    for (int i = 0; interpreter && i < PV_PYTHON_INTERPRETER_LIMIT; i++) {
        pv_address next;
        if (!PV_MEMORY_GET(python->process, interpreter + python->layout.interpreter.next, &next))
            return 0;
        for (int attempt = 0; next == 0 && attempt < FIRST_STATE_ATTEMPTS; attempt++)
            if (first_state_points_back(python, interpreter))
                return interpreter;
        interpreter = next;
    }
    return 0;
}

static bool has_modules(const struct pv_python *python, pv_address interpreter)
{
    return pv_python_type_is(
        python,
        pv_memory_pointer(python->process, interpreter + python->layout.interpreter.modules),
        "dict");
}

/* Late in its shutdown an interpreter has no modules left, and still runs finalizers. */
static bool is_running(const struct pv_python *python, pv_address interpreter)
{
    return has_modules(python, interpreter) || pv_states_have_frames(python, interpreter);
}

/* In _PyRuntime the list's head is followed by the main interpreter. Before 3.7 nothing marks it,
 * and another variable that leads to the main interpreter may be found instead. */
static bool holds_interpreters(struct candidate *candidate, pv_address start,
                               struct pv_cursor block)
{
    struct pv_python *python = &candidate->python;
    const struct pv_image *image = candidate->image;
    pv_address image_end = image->data[image->data_count - 1].end;
    for (pv_address pair[2]; PV_CURSOR_GET_AT(block, 0, &pair);
         start += sizeof(*pair), pv_cursor_skip(&block, sizeof(*pair))) {
        /* Only the main interpreter, from 3.11, is not on the heap. */
        bool is_static = pair[0] >= image->first->start && pair[0] < image_end;
        if (pair[0] < PV_PAGE_SIZE || pair[0] % sizeof(*pair) ||
            (is_static && (pair[1] != pair[0] || pair[0] < start)))
            continue;
        if (candidate->scan_tries++ > SCAN_TRIES_LIMIT)
            return false;
        if (first_state_points_back(python, pair[0]) && is_running(python, pair[0]) &&
            (!python->layout.runtime.interpreters ||
             main_interpreter(python, pair[0]) == pair[1])) {
            python->interpreters = start;
            return true;
        }
    }
    return false;
}

static void find_interpreters(struct candidate *candidate)
{
    struct pv_python *python = &candidate->python;
    if (candidate->runtime) {
        python->interpreters = candidate->runtime + python->layout.runtime.interpreters;
        return;
    }
    pv_address accessor = pv_image_dynamic_symbol(candidate->image, "PyInterpreterState_Head");
    python->interpreters = pv_accessor_variable(python->process, accessor)
                               ?: pv_image_static_symbol(candidate->image, "interp_head");
    if (!python->interpreters && !scan_data(candidate, holds_interpreters))
        return;
    if (python->layout.runtime.interpreters)
        set_runtime(candidate, python->interpreters - python->layout.runtime.interpreters);
}

/* After the list's head and the main interpreter, the next pointer to that interpreter in
 * _PyRuntime is gilstate.autoInterpreterState. */
static bool find_gil_holder(struct candidate *candidate, pv_address main)
{
    struct pv_python *python = &candidate->python;
    if (python->layout.thread.status)
        return true;
    if (!python->layout.runtime.holder_distance) {
        python->gil_holder = find_variable(candidate, "_PyThreadState_Current");
        return true;
    }
    size_t offset = python->layout.runtime.interpreters + 2 * sizeof(pv_address);
    for (pv_address value; PV_CURSOR_GET_AT(runtime_start(candidate), offset, &value);
         offset += sizeof(value)) {
        if (value == main) {
            python->gil_holder =
                candidate->runtime + offset - python->layout.runtime.holder_distance;
            return true;
        }
    }
    return false;
}

static void find_collector(struct candidate *candidate)
{
    struct pv_python *python = &candidate->python;
    const struct pv_layout *layout = &python->layout;
    pv_address flag = layout->collector.state + layout->collector.collecting;
    if (!flag)
        flag = pv_accessor_variable(python->process,
                                    pv_image_dynamic_symbol(candidate->image, "PyGC_Collect"))
                   ?: pv_image_static_symbol(candidate->image, "collecting");
    else if (!layout->collector.is_per_interpreter)
        flag += candidate->runtime;
    python->collector.collecting = flag;
    if (!candidate->exports_symbols)
        return;
    python->collector.none = find_variable(candidate, "_Py_NoneStruct");
    python->collector.weakref_type = find_variable(candidate, "_PyWeakref_RefType");
    python->collector.dict_type = find_variable(candidate, "PyDict_Type");
}

static struct pv_error *not_started(const struct candidate *candidate)
{
    return pv_runtime_not_started(candidate->image, "Python");
}

/* Builds with Py_TRACE_REFS, and forks of CPython, give a known version but move its fields. */
static struct pv_error *mismatch(const struct candidate *candidate)
{
    const struct pv_python_version *version = &candidate->python.version;
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "%s says it is Python %u.%u.%u%s, but is not laid out like it",
                     candidate->image->first->path, version->major, version->minor, version->micro,
                     version->suffix),
        "pitviper reads standard CPython builds; pre-releases, forks and --with-trace-refs "
        "builds differ");
}

static struct pv_error *examine(struct candidate *candidate)
{
    struct pv_python *python = &candidate->python;
    if (!read_version(candidate))
        return not_started(candidate);
    PV_TRY(pv_layouts_choose(&python->version, &python->layout));
    python->heap_layout = pv_layouts_of_heap(&python->version);
    bool is_published =
        pv_layouts_apply_published(&python->version, runtime_start(candidate), &python->layout);
    python->layout_source = is_published ? "its _Py_DebugOffsets" : "the built-in table";

    find_interpreters(candidate);
    pv_address main =
        main_interpreter(python, pv_memory_pointer(python->process, python->interpreters));
    if (!main)
        return not_started(candidate);
    if (pv_memory_pointer(python->process, main + python->layout.interpreter.modules)) {
        if (!has_modules(python, main))
            return mismatch(candidate);
    } else if (!pv_states_have_frames(python, main)) {
        return not_started(candidate);
    }
    if (!find_gil_holder(candidate, main))
        return not_started(candidate);
    python->main_interpreter = main;
    /* With it, code can be named even if the process has ended before its samples are read. */
    python->code_type = candidate->exports_symbols ? find_variable(candidate, "PyCode_Type") : 0;
    pv_gil_find(python, candidate->image);
    find_collector(candidate);
    return NULL;
}

/* Whether it holds an interpreter. An executable need not export its functions. */
static bool consider(struct candidate *candidate)
{
    const struct pv_image *image = candidate->image;
    candidate->exports_symbols = pv_image_dynamic_symbol(image, PV_PYTHON_MARKER) != 0;
    pv_address runtime = find_variable(candidate, "_PyRuntime");
    if (!runtime && !candidate->exports_symbols)
        runtime = pv_image_section(image, ".PyRuntime");
    if (runtime)
        set_runtime(candidate, runtime);
    return candidate->exports_symbols || runtime || scan_data(candidate, holds_version);
}

struct pv_error *pv_python_detect(const struct pv_image *executable, const struct pv_image *image,
                                  struct pv_python *python)
{
    struct candidate candidate = {
        .image = image, .executable = executable, .python.process = image->process};
    if (consider(&candidate))
        PV_TRY(examine(&candidate));
    *python = candidate.python;
    return NULL;
}
