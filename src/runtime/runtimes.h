/* The runtimes of one process. It may have several, such as two different Pythons, or a Python
 * and a JVM. */
#pragma once

#include "runtime/frames.h"

/* All zeros is none. One that was loaded later comes later. */
struct pv_runtimes {
    struct pv_runtime *items[PV_RUNTIME_LIMIT];
    size_t count;
};

/* Every kind that pitviper knows, ending with NULL. */
extern const struct pv_runtime_kind *const pv_runtime_kinds[];

/* A set. */
typedef uint32_t pv_languages;
#define PV_LANGUAGE_BIT(language) ((pv_languages)1 << (language))

/* Whether any of the kinds that have `frames` is not skipped. */
bool pv_runtimes_want_interpreter(pv_languages skipped);

struct pv_runtime_search {
    pv_languages skipped;  /* their interpreters are taken for native programs */
    bool wants_compilers;  /* kinds with a `compiler`, as well as those with `frames` */
    bool saw_one_starting; /* a result: it is loaded, but not running */
};

/* Adds the runtimes that have started since the last search. Fails unless there is then an
 * interpreter, as pv_runtime_kind.detect does or else with PV_ABSENT. `threads` must outlive them.
 */
PV_MUST_CHECK struct pv_error *pv_runtimes_detect(struct pv_runtimes *runtimes,
                                                  struct pv_threads *threads,
                                                  struct pv_runtime_search *search);

/* Frees one. Its threads must have been freed. */
void pv_runtimes_remove(struct pv_runtimes *runtimes, size_t index);
void pv_runtimes_release(struct pv_runtimes *runtimes);

/* The first that has `frames`, or NULL. */
static inline struct pv_runtime *pv_runtimes_interpreter(const struct pv_runtimes *runtimes)
{
    PV_EACH (runtime, runtimes)
        if ((*runtime)->kind->frames)
            return *runtime;
    return NULL;
}

/* The first that has a `compiler`, or NULL. */
static inline struct pv_runtime *pv_runtimes_compiler(const struct pv_runtimes *runtimes)
{
    PV_EACH (runtime, runtimes)
        if ((*runtime)->kind->compiler)
            return *runtime;
    return NULL;
}

/* Whether the module with this id holds one of the interpreters. */
bool pv_runtimes_hold_module(const struct pv_runtimes *runtimes, uint64_t module);

/* As pv_runtime_walker.locate, in the interpreter that the thread is in: see pv_probe_rank().
 * `threads` has its state for each runtime, or NULL. With PV_ATTACH_NO_RUNTIME, `stack->thread`
 * says which has gone. */
enum pv_attach_state pv_runtimes_locate(struct pv_runtime_thread *const threads[PV_RUNTIME_LIMIT],
                                        struct pv_runtime_stack *stack);
