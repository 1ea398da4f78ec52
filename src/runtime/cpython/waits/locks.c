#include "runtime/cpython/waits/locks.h"

enum {
    CLASS_LIMIT = 1024, /* stale slots add garbage */
    WRAPPER_LIMIT = 3,  /* multiprocessing's Condition, its RLock, and the SemLock */
    RECURSIVE_MUTEX = 0,
};

bool pv_locks_begin(struct pv_locks *locks, struct pv_heap *heap, const struct pv_python *python)
{
    if (!python->heap_layout || !python->heap_layout->control.opcodes)
        return false;
    pv_heap_begin(heap, python);
    locks->heap = heap;
    locks->work = 0;
    if (locks->classes.count > CLASS_LIMIT)
        pv_map_clear(&locks->classes);
    return true;
}

void pv_locks_release(struct pv_locks *locks)
{
    pv_map_release(&locks->classes);
    pv_outlines_release(&locks->outlines);
}

enum pv_class_kind pv_locks_class(struct pv_locks *locks, pv_address object)
{
    locks->work++;
    return pv_class_of_type(locks->heap, &locks->classes, pv_heap_type(locks->heap, object)).kind;
}

pv_address pv_locks_field(struct pv_locks *locks, pv_address object, unsigned index)
{
    return pv_heap_word(locks->heap,
                        object + locks->heap->layout->any.body + index * sizeof(pv_address));
}

static pv_address first_slot(const struct pv_heap *heap, pv_address frame)
{
    return frame + (heap->layout->variables.slots ?: heap->python.layout.frame.size);
}

pv_address pv_locks_slot(struct pv_locks *locks, pv_address frame, uint64_t index)
{
    struct pv_heap *heap = locks->heap;
    pv_address object = pv_heap_word(heap, first_slot(heap, frame) + index * sizeof(object)) &
                        ~(pv_address)heap->python.layout.frame.code_tag_mask;
    return pv_locks_class(locks, object) == PV_CLASS_CELL ? pv_locks_field(locks, object, 0)
                                                          : object;
}

uint64_t pv_locks_stack_start(struct pv_locks *locks, const struct pv_python_frame *frame)
{
    struct pv_heap *heap = locks->heap;
    if (!heap->layout->control.value_stack)
        return (uint32_t)pv_heap_word(heap, frame->code + heap->python.layout.code.local_count);
    pv_address start = pv_heap_word(heap, frame->address + heap->layout->control.value_stack);
    return (start - first_slot(heap, frame->address)) / sizeof(start);
}

pv_address pv_locks_unwrap(struct pv_locks *locks, pv_address object)
{
    struct pv_heap *heap = locks->heap;
    for (int i = 0; i < WRAPPER_LIMIT; i++) {
        enum pv_class_kind kind = pv_locks_class(locks, object);
        if (kind == PV_CLASS_LOCK || kind == PV_CLASS_RLOCK || kind == PV_CLASS_SEMLOCK)
            return object;
        if (kind != PV_CLASS_CONDITION && kind != PV_CLASS_SEMLOCK_WRAPPER)
            break;
        object = pv_heap_attribute(heap, object, kind == PV_CLASS_CONDITION ? "_lock" : "_semlock");
    }
    return 0;
}

bool pv_locks_read_semlock(struct pv_locks *locks, pv_address object, struct pv_semlock *semlock)
{
    return pv_locks_class(locks, object) == PV_CLASS_SEMLOCK &&
           PV_VALIDATED_GET(&locks->heap->reader, object + locks->heap->layout->any.body, semlock);
}

bool pv_semlock_is_held(const struct pv_semlock *semlock)
{
    return semlock->limit == 1 &&
           (semlock->kind == RECURSIVE_MUTEX ? semlock->count > 0 : semlock->count == 1);
}
