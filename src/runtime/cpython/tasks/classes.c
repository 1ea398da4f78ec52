#include "runtime/cpython/tasks/classes.h"

enum {
    BASE_LIMIT = 32,
    KIND_BITS = 8,
};

static const struct {
    const char *name;
    enum pv_class_kind kind;
    bool is_built_in; /* so a class of the same name is not meant */
} kinds[] = {
    {"coroutine", PV_CLASS_GENERATOR, true},
    {"generator", PV_CLASS_GENERATOR, true},
    {"async_generator", PV_CLASS_GENERATOR, true},
    {"async_generator_asend", PV_CLASS_WRAPPER, true},
    {"async_generator_athrow", PV_CLASS_WRAPPER, true},
    {"anext_awaitable", PV_CLASS_WRAPPER, true},
    {"coroutine_wrapper", PV_CLASS_WRAPPER, true},
    {"_asyncio.FutureIter", PV_CLASS_FUTURE_ITERATOR, false},
    {"_asyncio.Future", PV_CLASS_C_FUTURE, false},
    {"_asyncio.Task", PV_CLASS_C_TASK, false},
    {"Future", PV_CLASS_PYTHON_FUTURE, false},
    {"Task", PV_CLASS_PYTHON_TASK, false},
    {"function", PV_CLASS_FUNCTION, true},
    {"method", PV_CLASS_METHOD, true},
    {"functools.partial", PV_CLASS_PARTIAL, false},
    {"frame", PV_CLASS_FRAME, true},
    {"greenlet.greenlet", PV_CLASS_GREENLET, false},
    {"str", PV_CLASS_STRING, true},
    {"int", PV_CLASS_INTEGER, true},
    {"cell", PV_CLASS_CELL, true},
    {"builtin_function_or_method", PV_CLASS_BUILT_IN, true},
    {"method_descriptor", PV_CLASS_DESCRIPTOR, true},
    {"member_descriptor", PV_CLASS_DESCRIPTOR, true},
    {"property", PV_CLASS_DESCRIPTOR, true},
    {"_thread.lock", PV_CLASS_LOCK, false},
    {"_thread.RLock", PV_CLASS_RLOCK, false},
    {"_multiprocessing.SemLock", PV_CLASS_SEMLOCK, false},
    {"SemLock", PV_CLASS_SEMLOCK_WRAPPER, false},
    {"Condition", PV_CLASS_CONDITION, false},
    {"_queue.SimpleQueue", PV_CLASS_SIMPLE_QUEUE, false},
};

/* A subclass may have any name, so a base that is written in C outranks it. */
static struct pv_class classify(struct pv_heap *heap, pv_address type)
{
    struct pv_class found = {PV_CLASS_OTHER, 0};
    struct pv_type_name name;
    for (int depth = 0; depth < BASE_LIMIT && pv_heap_type_name(heap, type, &name); depth++) {
        for (size_t i = 0; i < PV_COUNT(kinds); i++) {
            if (strcmp(name.text, kinds[i].name) != 0 ||
                (kinds[i].is_built_in && !pv_heap_type_is_built_in(heap, type)))
                continue;
            if (kinds[i].is_built_in || strchr(name.text, '.'))
                return (struct pv_class){kinds[i].kind, type};
            if (!found.base)
                found = (struct pv_class){kinds[i].kind, type};
        }
        type = pv_python_word(&heap->python, type + heap->layout->any.base_type);
    }
    return found;
}

struct pv_class pv_class_of_type(struct pv_heap *heap, struct pv_map *known, pv_address type)
{
    if (!type)
        return (struct pv_class){PV_CLASS_NONE, 0};
    uint64_t *answer = pv_map_slot(known, type);
    if (!*answer) {
        struct pv_class class = classify(heap, type);
        *answer = class.base << KIND_BITS | class.kind;
    }
    return (struct pv_class){(uint8_t)*answer, *answer >> KIND_BITS};
}
