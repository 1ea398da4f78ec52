/* Reads CPython's lock objects, and the frames in which they are found.
 *
 * No header has the locks' structs. Each starts with a PyMutex or with a pointer to what it waits
 * on, and that has changed within a series, so either is accepted. */
#pragma once

#include "runtime/cpython/tasks/classes.h"
#include "runtime/cpython/waits/outline.h"
#include "runtime/owners.h"

/* All zeros is ready to begin. */
struct pv_locks {
    struct pv_heap *heap;
    struct pv_map classes;
    struct pv_outlines outlines;
    size_t work; /* lookups since it began */
};

/* What a pv_runtime_wait is for. */
enum pv_wait_kind {
    PV_WAIT_KIND_OTHER,
    PV_WAIT_KIND_RLOCK,
    PV_WAIT_KIND_SEMLOCK,
    PV_WAIT_KIND_MODULE, /* `key` is its lock */
    PV_WAIT_KIND_THREAD, /* `key` is its pthread_t */
};

/* _multiprocessing.SemLock, after its header. */
struct pv_semlock {
    pv_address semaphore;
    uint64_t last_thread;
    int32_t count; /* this process's acquisitions less its releases */
    int32_t limit, kind;
};

/* Forgets what was read of the heap before. False before Python 3.8. */
bool pv_locks_begin(struct pv_locks *locks, struct pv_heap *heap, const struct pv_python *python);
void pv_locks_release(struct pv_locks *locks);

enum pv_class_kind pv_locks_class(struct pv_locks *locks, pv_address object);

/* The word at this index after an object's header. */
pv_address pv_locks_field(struct pv_locks *locks, pv_address object, unsigned index);

/* The object in a slot of a frame, which counts from the first variable; or the one in its cell. */
pv_address pv_locks_slot(struct pv_locks *locks, pv_address frame, uint64_t index);

/* The slot at which the frame's value stack starts. */
uint64_t pv_locks_stack_start(struct pv_locks *locks, const struct pv_python_frame *frame);

/* The Lock, RLock or SemLock that an object is, or that the standard library has wrapped in it; or
 * 0. */
pv_address pv_locks_unwrap(struct pv_locks *locks, pv_address object);

bool pv_locks_read_semlock(struct pv_locks *locks, pv_address object, struct pv_semlock *semlock);

/* Whether its `last_thread` has it. */
bool pv_semlock_is_held(const struct pv_semlock *semlock);
