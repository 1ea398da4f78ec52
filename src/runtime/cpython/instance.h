/* What is kept of one CPython process and its threads, for the files that fill in its parts. */
#pragma once

#include "runtime/cpython/frames/collector.h"
#include "runtime/cpython/frames/moving.h"
#include "runtime/cpython/labels/labeller.h"
#include "runtime/cpython/objects/locals.h"
#include "runtime/cpython/tasks/tasks.h"
#include "runtime/cpython/threads/binding.h"
#include "runtime/cpython/threads/gil.h"
#include "runtime/cpython/threads/thread_names.h"
#include "runtime/cpython/waits/locks.h"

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
    struct pv_locks locks;
    struct pv_labeller *labeller; /* NULL unless labels are read */
};

struct pv_cpython_thread {
    struct pv_runtime_thread base;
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

static inline struct pv_cpython_thread *pv_cpython_thread_of(const struct pv_runtime_thread *thread)
{
    return (struct pv_cpython_thread *)thread;
}

extern const struct pv_runtime_walker pv_cpython_walker; /* in frames/walk.c */
extern const struct pv_runtime_calls pv_cpython_calls;   /* in frames/calls.c */
extern const struct pv_runtime_prober pv_cpython_prober; /* in bpf/prober.c */
extern const struct pv_runtime_owners pv_cpython_owners; /* in waits/owners.c */
