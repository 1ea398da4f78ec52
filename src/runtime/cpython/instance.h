/* What is kept of one CPython process and its threads, for the files that fill in its language. */
#pragma once

#include "runtime/cpython/frames/collector.h"
#include "runtime/cpython/frames/moving.h"
#include "runtime/cpython/objects/locals.h"
#include "runtime/cpython/tasks/tasks.h"
#include "runtime/cpython/threads/binding.h"
#include "runtime/cpython/threads/gil.h"
#include "runtime/cpython/threads/thread_names.h"

struct pv_cpython {
    struct pv_runtime runtime;
    struct pv_python python;
    struct pv_states states;
    struct pv_codes codes;
    struct pv_thread_names names;
    struct pv_snapshot snapshot;
    struct pv_chain chain;
    struct pv_moving moving;
    struct pv_collector collector;
    bool watches_collector;
    struct pv_heap heap;
    struct pv_python_tasks tasks;
};

struct pv_runtime_thread {
    struct pv_binding binding;
    struct pv_prefetch_set prefetch; /* of its frames */
    struct pv_recent_frames *recent;
    int spare_cframes;
    struct pv_collection collection; /* at its last walk */
    /* The oldest interpreter in which it has a state, where it started; 0 if it has none. */
    pv_address home;
    pv_address inner; /* that of its innermost frames */
    uint64_t pthread;
    bool name_was_asked;
};

static inline struct pv_cpython *pv_cpython_of(struct pv_runtime *runtime)
{
    return (struct pv_cpython *)runtime;
}

/* In walk.c. */
enum pv_attach_state pv_python_locate(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                                      struct pv_runtime_stack *stack);
enum pv_loss pv_python_walk(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                            enum pv_motion motion, struct pv_runtime_stack *stack);

/* In probing.c. */
void pv_python_make_plan(struct pv_runtime *runtime, struct pv_probe_plan *plan);
void pv_python_take_note(struct pv_runtime *runtime, struct pv_cursor note);
void pv_python_interpret(struct pv_runtime *runtime, struct pv_runtime_thread *thread,
                         const struct pv_probe_stack *seen, struct pv_runtime_stack *stack);
