#include "runtime/cpython/tasks/greenlets.h"

#include "runtime/cpython/frames/cycle.h"

enum {
    /* The bytes that are searched for the collector's lists: of an interpreter, and on 3.8 of
     * _PyRuntime. */
    INTERPRETER_SIZE = 16 << 10,
    RUNTIME_SIZE = 1 << 10,
    COLLECTOR_HEADER_SIZE = 16,
};

/* A greenlet's state has the two ends of its part of the native stack and, a few words later, its
 * top frame, which is set only while it is suspended. All figures count words. */
struct layout {
    unsigned pointer;     /* to the state, in the object's body; 0 if the state is the body */
    unsigned first, last; /* where the frame may be, which differs by release and by Python */
    unsigned stack;       /* how far before the frame the ends are */
};

static const struct layout in_c = {.first = 7, .last = 7, .stack = 7};
static const struct layout in_cpp = {.pointer = 2, .first = 9, .last = 19, .stack = 6};

struct reading {
    const struct layout *layout;
    bool is_malformed;
};

void pv_greenlets_find(struct pv_greenlets *greenlets, struct pv_task_scan *scan)
{
    const struct pv_python *python = &scan->heap.python;
    if (!pv_text_length(&greenlets->version)) {
        pv_address version =
            pv_python_global(python, python->main_interpreter, "greenlet", "__version__");
        if (!pv_python_type_is(python, version, "str") ||
            !pv_python_read_name(python, version, &greenlets->version))
            return;
    }
    bool is_shared = scan->heap.layout->collector.is_shared;
    greenlets->owner = is_shared ? python->interpreters : python->main_interpreter;
    pv_linked_list_find_heads(&scan->heap, greenlets->owner,
                              is_shared ? RUNTIME_SIZE : INTERPRETER_SIZE, &greenlets->heads);
}

/* A thread's stack lies just below its pthread_t, and the main thread's above all of those. */
static pid_t thread_with_stack(const struct pv_task_scan *scan, pv_address address)
{
    const struct pv_listed_state *nearest = NULL;
    PV_EACH (listed, &scan->states->list)
        if (listed->state.pthread > address &&
            (!nearest || listed->state.pthread < nearest->state.pthread))
            nearest = listed;
    return nearest ? pv_task_scan_tid(scan, nearest) : scan->heap.python.process->pid;
}

/* Its reads are not logged. */
static bool is_of_kind(struct pv_task_scan *scan, pv_address object, enum pv_class_kind kind)
{
    const struct pv_python *python = &scan->heap.python;
    pv_address type = pv_python_word(python, object + python->layout.object.type);
    return pv_class_of_type(&scan->heap, &scan->classes, type).kind == kind;
}

/* The address of the field that holds the top frame, or 0. */
static pv_address find_frame_field(struct pv_task_scan *scan, pv_address greenlet,
                                   const struct layout *layout)
{
    struct pv_heap *heap = &scan->heap;
    const struct pv_python *python = &heap->python;
    pv_address state = greenlet + heap->layout->any.body;
    if (layout->pointer)
        state = pv_heap_word(heap, state + layout->pointer * sizeof(pv_address));
    for (unsigned i = layout->first; i <= layout->last && state; i++) {
        pv_address field = state + i * sizeof(pv_address);
        pv_address object = pv_python_word(python, field);
        if (pv_heap_references(heap, object) && is_of_kind(scan, object, PV_CLASS_FRAME))
            return field;
    }
    return 0;
}

static enum pv_task_scan_result follow_frames(struct pv_task_scan *scan, pv_address object,
                                              struct pv_runtime_task *task)
{
    struct pv_heap *heap = &scan->heap;
    uint32_t inner = heap->layout->frame_object.frame;
    struct pv_cycle_guard guard = {0};
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame = {.previous =
                                        inner ? pv_heap_word(heap, object + inner) : object};
    while (frame.previous) {
        if (task->frame_count >= PV_RUNTIME_DEPTH_LIMIT) {
            task->loss = PV_LOSS_TRUNCATED;
            return PV_FOUND_SUSPENDED;
        }
        if (pv_cycle_closes(&guard, frame.previous) ||
            !pv_heap_frame(heap, frame.previous, &copy, &frame) ||
            (frame.storage != PV_STORAGE_SHIM && !pv_task_scan_add_frame(scan, task, &frame)))
            return PV_FOUND_GARBAGE;
    }
    if (!task->frame_count)
        return PV_FOUND_GARBAGE;
    return pv_task_scan_was_on_stack(scan, &frame) ? PV_FOUND_NOTHING : PV_FOUND_SUSPENDED;
}

/* gevent's have a name once it has been set or asked for. */
static void name_greenlet(struct pv_task_scan *scan, struct pv_runtime_task *task)
{
    struct pv_heap *heap = &scan->heap;
    struct pv_type_name type;
    if (pv_task_scan_name_task(scan, task, pv_heap_attribute(heap, task->address, "name"),
                               "Greenlet-") ||
        !pv_heap_type_name(heap, pv_heap_type(heap, task->address), &type))
        return;
    const char *dot = strrchr(type.text, '.');
    const char *name = dot ? dot + 1 : type.text;
    task->name = pv_task_scan_add_text(scan, name);
    task->has_own_name = strcasecmp(name, task->kind) != 0;
}

static enum pv_task_scan_result read_task(struct pv_task_scan *scan, struct pv_runtime_task *task,
                                          void *context)
{
    struct reading *reading = context;
    struct pv_heap *heap = &scan->heap;
    reading->is_malformed = false;
    if (pv_task_scan_class(scan, task->address).kind != PV_CLASS_GREENLET)
        return PV_FOUND_NOTHING;
    pv_address field = find_frame_field(scan, task->address, reading->layout);
    if (!field)
        return PV_FOUND_NOTHING;
    struct {
        pv_address low, high;
    } stack = {0};
    reading->is_malformed =
        !PV_VALIDATED_GET(&heap->reader, field - reading->layout->stack * sizeof(pv_address),
                          &stack) ||
        stack.low < PV_PAGE_SIZE || stack.low >= stack.high;
    name_greenlet(scan, task);
    task->tid = reading->is_malformed ? 0 : thread_with_stack(scan, stack.low);
    task->why_no_thread = task->tid ? NULL : "[thread unknown]";
    return reading->is_malformed ? PV_FOUND_GARBAGE
                                 : follow_frames(scan, pv_heap_word(heap, field), task);
}

static bool list_generation(struct pv_greenlets *greenlets, struct pv_task_scan *scan,
                            pv_address head)
{
    size_t kept = greenlets->found.list.count;
    size_t first = kept;
    bool is_whole = pv_linked_list_walk(&scan->heap, head, &greenlets->found);
    for (size_t i = first; i < greenlets->found.list.count; i++) {
        pv_address object = greenlets->found.list.items[i] + COLLECTOR_HEADER_SIZE;
        if (is_of_kind(scan, object, PV_CLASS_GREENLET))
            greenlets->found.list.items[kept++] = object;
    }
    greenlets->found.list.count = kept;
    return is_whole;
}

/* Objects move from young lists to old ones, which come later. */
static bool list_all(struct pv_greenlets *greenlets, struct pv_task_scan *scan)
{
    greenlets->found.list.count = 0;
    bool is_whole = greenlets->heads.list.count != 0;
    PV_EACH (offset, &greenlets->heads.list)
        is_whole &= list_generation(greenlets, scan, greenlets->owner + *offset);
    pv_addresses_sort(&greenlets->found);
    return is_whole;
}

/* NULL, with the reason, if this release's greenlets cannot be read. */
static const struct layout *choose_layout(const char *version, const struct pv_python *python,
                                          const char **reason)
{
    *reason = "pitviper knows its releases up to 3";
    if (strverscmp(version, "4") >= 0)
        return NULL;
    *reason = "a free-threaded Python has no list of its objects";
    if (python->version.free_threaded)
        return NULL;
    *reason = "on this Python, its frames are out of reach before 3.0.3";
    if (python->layout.frame.shim_owner && strverscmp(version, "3.0.3") < 0)
        return NULL;
    return strverscmp(version, "2") < 0 ? &in_c : &in_cpp;
}

void pv_greenlets_read(struct pv_greenlets *greenlets, struct pv_task_scan *scan)
{
    const char *version = pv_text_string(&greenlets->version);
    if (!*version)
        return;
    const char *reason;
    struct reading reading = {.layout = choose_layout(version, &scan->heap.python, &reason)};
    if (!reading.layout) {
        pv_text_printf(&scan->tasks->refusal, "greenlet %s: %s", version, reason);
        return;
    }
    scan->tasks->is_partial |= !list_all(greenlets, scan);
    size_t malformed = 0;
    PV_EACH (address, &greenlets->found.list) {
        struct pv_read_set read_set;
        if (pv_task_scan_add_task(scan, *address, "greenlet", read_task, &reading, &read_set))
            malformed += reading.is_malformed;
        pv_validated_drop(&scan->heap.reader, 0);
    }
    /* One may have been stopped in the middle of a switch. */
    if (malformed > 1)
        pv_text_printf(&scan->tasks->refusal, "greenlet %s: it is not laid out as expected",
                       version);
}

void pv_greenlets_release(struct pv_greenlets *greenlets)
{
    pv_text_release(&greenlets->version);
    PV_ARRAY_RELEASE(&greenlets->heads.list);
    PV_ARRAY_RELEASE(&greenlets->found.list);
}
