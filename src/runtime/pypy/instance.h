/* A PyPy that runs the bootstrap, as a runtime. It is never walked: its threads report their own
 * stacks, as ids of code. Of a language it has only the calls that name frames and threads. */
#pragma once

#include "runtime/pypy/codes.h"
#include "runtime/pypy/outlet.h"
#include "runtime/runtime.h"

struct pv_pypy_instance {
    struct pv_runtime runtime;
    struct pv_threads *threads;
    struct pv_pypy_outlet outlet;
    struct pv_pypy_codes *codes;
    uint64_t parent_inode; /* of the outlet of the process that forked it, or 0 */
    uint64_t announcement_count;
    struct pv_map announced; /* its threads, by their inner ids */
};

/* NULL unless the process has its outlet at descriptor `output`. It is freed as any runtime is. */
struct pv_pypy_instance *pv_pypy_instance_open(struct pv_threads *threads, int output);

/* NULL for any other runtime, or none. */
struct pv_pypy_instance *pv_pypy_instance_of(struct pv_runtime *runtime);

/* Takes a record of metadata, among which are the bootstrap's messages. */
void pv_pypy_instance_hear(struct pv_pypy_instance *instance, struct pv_cursor key,
                           struct pv_cursor value);

/* Python's id for the thread, or 0 if it is not one that can report a stack. */
uint64_t pv_pypy_instance_thread_id(const struct pv_pypy_instance *instance,
                                    const struct pv_thread *thread);

/* Completes a stack whose frames have only their `code`, and leaves those of the program. Returns
 * the inner id of its thread, or 0 if it does not tell, as that of a greenlet does not. */
pv_inner_tid pv_pypy_instance_interpret(const struct pv_pypy_instance *instance,
                                        struct pv_runtime_stack *stack);
