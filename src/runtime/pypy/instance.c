#include "runtime/pypy/instance.h"

#include <stdio.h>

#include "base/alloc.h"
#include "runtime/cpython/frames/paths.h"

enum {
    MOST_THREADS = 100000,
    SWEEP_SPACING = 4096, /* announcements; far more threads than start between two ticks */
    LONGEST_TEXT = 200,
};

struct announcement {
    uint64_t id, number;
    char name[];
};

struct pypy_thread {
    struct pv_runtime_thread base;
    pv_inner_tid tid;
};

static void free_instance(struct pv_runtime *runtime)
{
    struct pv_pypy_instance *instance = pv_pypy_instance_of(runtime);
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&instance->announced, &position));)
        free(pv_map_pointer(&instance->announced, entry->key));
    pv_map_release(&instance->announced);
    pv_map_remove(instance->relatives, instance->output.inode);
    pv_pypy_codes_free(instance->codes);
    pv_pypy_output_release(&instance->output);
    pv_vmprof_stack_release(&instance->decoded);
    free(instance);
}

static struct pv_runtime_thread *new_thread(const struct pv_thread *thread)
{
    struct pypy_thread *known = PV_NEW(struct pypy_thread);
    known->tid = thread->inner_tid;
    return &known->base;
}

static void free_thread(struct pv_runtime_thread *thread)
{
    free(thread);
}

static bool describe(struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                     struct pv_source_place *place)
{
    const struct pv_pypy_code *code =
        pv_pypy_codes_find(pv_pypy_instance_of(runtime)->codes, frame->code);
    if (code)
        *place = (struct pv_source_place){code->function, code->function + code->file,
                                          .first_line = code->first_line};
    return code;
}

static const char *shorten(struct pv_runtime *runtime, const char *file)
{
    return pv_python_short_path(pv_pypy_instance_of(runtime)->threads->process, file);
}

static const struct announcement *find_thread(const struct pv_pypy_instance *instance,
                                              pv_inner_tid tid)
{
    return pv_map_pointer(&instance->announced, (uint64_t)tid.value);
}

static bool name_thread(struct pv_runtime_thread *thread, struct pv_text *name)
{
    const struct announcement *known =
        find_thread(pv_pypy_instance_of(thread->runtime), ((struct pypy_thread *)thread)->tid);
    if (known)
        pv_text_add(name, known->name);
    return known && *known->name;
}

const struct pv_runtime_kind pv_launched_pypy_runtime = {
    .name = "PyPy",
    .language = PV_LANGUAGE_PYTHON,
    .free = free_instance,
    .frames = &(const struct pv_runtime_frames){new_thread, free_thread, describe, shorten,
                                                name_thread, NULL},
    .self_sampler = &pv_pypy_self_sampler,
};

static pv_inner_tid first_thread(const struct pv_threads *threads)
{
    const struct pv_thread *first =
        pv_map_pointer(&threads->by_tid, (uint64_t)threads->process->pid);
    return first ? first->inner_tid : (pv_inner_tid){0};
}

struct pv_pypy_instance *pv_pypy_instance_open(struct pv_threads *threads, int fd,
                                               struct pv_map *relatives)
{
    struct pv_pypy_output output;
    if (!pv_pypy_output_open(&output, threads->process, first_thread(threads), fd))
        return NULL;
    struct pv_pypy_instance *instance = PV_NEW(struct pv_pypy_instance);
    *instance = (struct pv_pypy_instance){
        .runtime = {&pv_launched_pypy_runtime, "PyPy", .layout_source = "_vmprof"},
        .threads = threads,
        .output = output,
        .relatives = relatives,
        .codes = pv_pypy_codes_new(),
    };
    pv_map_set_pointer(relatives, output.inode, instance);
    return instance;
}

/* A thread does not announce its end. One that started lately may not be listed yet. */
static void forget_ended(struct pv_pypy_instance *instance)
{
    PV_AUTO_ARRAY PV_ARRAY(uint64_t) ended = {0};
    size_t position = 0;
    for (const struct pv_map_entry *entry;
         (entry = pv_map_next(&instance->announced, &position));) {
        pv_inner_tid tid = {(int32_t)entry->key};
        if (instance->announcement_count - find_thread(instance, tid)->number > SWEEP_SPACING &&
            !pv_threads_find_inner(instance->threads, tid))
            PV_PUSH(&ended, entry->key);
    }
    PV_EACH (tid, &ended) {
        free(pv_map_pointer(&instance->announced, *tid));
        pv_map_remove(&instance->announced, *tid);
    }
}

static void take_thread_message(struct pv_pypy_instance *instance, uint64_t tid, uint64_t id,
                                struct pv_cursor name)
{
    if (++instance->announcement_count % SWEEP_SPACING == 0)
        forget_ended(instance);
    if (tid > INT32_MAX || instance->announced.count >= MOST_THREADS)
        return;
    struct announcement *known = pv_alloc(1, sizeof(*known) + name.left + 1);
    known->id = id;
    known->number = instance->announcement_count;
    pv_cursor_read(&name, known->name, name.left);
    free(pv_map_pointer(&instance->announced, tid));
    pv_map_set_pointer(&instance->announced, tid, known);
}

/* Each message is two numbers and a text. */
void pv_pypy_instance_take_message(struct pv_pypy_instance *instance, struct pv_cursor key,
                                   struct pv_cursor value)
{
    uint64_t first, second;
    if (!pv_cursor_number(&value, 10, &first) || !pv_cursor_number(&value, 10, &second) ||
        !pv_cursor_literal(&value, " "))
        return;
    value.left = PV_MIN(value.left, (size_t)LONGEST_TEXT);
    if (pv_cursor_literal(&key, "thread")) {
        take_thread_message(instance, first, second, value);
    } else if (pv_cursor_literal(&key, "process")) {
        instance->output.buffers = first;
        instance->parent_inode = second;
        snprintf(instance->runtime.title, sizeof(instance->runtime.title), "%.*s", (int)value.left,
                 (const char *)value.next);
    }
}

uint64_t pv_pypy_instance_thread_id(const struct pv_pypy_instance *instance,
                                    const struct pv_thread *thread)
{
    const struct announcement *known = find_thread(instance, thread->inner_tid);
    return known ? known->id : 0;
}

pv_inner_tid pv_pypy_instance_interpret(const struct pv_pypy_instance *instance,
                                        struct pv_runtime_stack *stack)
{
    PV_EACH (frame, &instance->decoded.frames) {
        const struct pv_pypy_code *code = pv_pypy_codes_find(instance->codes, frame->id);
        if (code && code->role == PV_PYPY_THREAD_ROOT) {
            pv_inner_tid owner = {code->inner_tid};
            /* The thread that forked goes on under another id. */
            return find_thread(instance, owner) ? owner : first_thread(instance->threads);
        }
        if (!code || code->role == PV_PYPY_PROGRAM)
            PV_PUSH(&stack->frames,
                    (struct pv_runtime_frame){frame->id, .identity = code ? code->identity : 0});
    }
    return (pv_inner_tid){0};
}
