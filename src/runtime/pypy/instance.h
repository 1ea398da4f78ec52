/* A PyPy that pitviper has launched with the bootstrap. It is never walked: its threads report
 * their own stacks through _vmprof, as ids of code. */
#pragma once

#include "runtime/pypy/codes.h"
#include "runtime/pypy/output.h"
#include "runtime/self_sampler.h"
#include "vmprof/stack.h"

extern const struct pv_runtime_kind pv_launched_pypy_runtime;
extern const struct pv_runtime_self_sampler pv_pypy_self_sampler; /* in self_sampler.c */

struct pv_pypy_instance {
    struct pv_runtime runtime;
    struct pv_threads *threads;
    struct pv_pypy_output output;
    struct pv_pypy_codes *codes;
    struct pv_map *relatives; /* the instances of its launch, by the inodes of their outputs */
    struct pv_vmprof_dialect dialect;
    struct pv_vmprof_stack decoded;
    bool is_damaged;       /* its output, from some point on */
    uint64_t parent_inode; /* of the output of the process that forked it, or 0 */
    uint64_t announcement_count;
    struct pv_map announced; /* its threads, by their inner ids */
};

/* NULL unless the process has its output at descriptor `fd`. It is freed as any runtime is. */
struct pv_pypy_instance *pv_pypy_instance_open(struct pv_threads *threads, int fd,
                                               struct pv_map *relatives);

static inline struct pv_pypy_instance *pv_pypy_instance_of(struct pv_runtime *runtime)
{
    return (struct pv_pypy_instance *)runtime;
}

/* Takes a record of metadata, among which are the bootstrap's messages. */
void pv_pypy_instance_take_message(struct pv_pypy_instance *instance, struct pv_cursor key,
                                   struct pv_cursor value);

/* Python's id for the thread, or 0 if it is not one that can report a stack. */
uint64_t pv_pypy_instance_thread_id(const struct pv_pypy_instance *instance,
                                    const struct pv_thread *thread);

/* Appends the program's frames in `decoded` to `stack`. Returns the inner id of their thread, or 0
 * if they do not tell, as those of a greenlet do not. */
pv_inner_tid pv_pypy_instance_interpret(const struct pv_pypy_instance *instance,
                                        struct pv_runtime_stack *stack);
