/* Unwinds the frames in a HotSpot VM's code cache, and says which methods and lines they are in.
 *
 * A compiled frame has a fixed size, and an interpreted one a frame pointer. A caller is accepted
 * only at a call that the VM has described. */
#pragma once

#include "runtime/java/code_cache.h"
#include "runtime/java/cpu.h"
#include "runtime/java/emulator.h"
#include "runtime/java/threads.h"

/* It points into itself, so it must not be moved. */
struct pv_java_walker {
    const struct pv_java_vm *vm;
    struct pv_java_threads *threads;
    struct pv_java_cpu cpu;
    pv_address call_stub_return; /* where Java returns to when the VM has called it */

    struct pv_java_history history;
    struct pv_java_names names;
    struct pv_java_methods methods;
    struct pv_java_code_cache code;
    int64_t emptied_at;

    /* Of this walk. */
    int64_t time;
    pid_t still_tid; /* of a thread that has not moved since; or 0 */
    bool is_still;
    pv_address java_return; /* the return address of the last frame, if that was a method's */
};

/* False if what the layout leads to makes no sense. It must be released in either case. */
bool pv_java_walker_init(struct pv_java_walker *walker, const struct pv_java_vm *vm,
                         struct pv_java_threads *threads);
void pv_java_walker_release(struct pv_java_walker *walker);

/* As in native/unwind/hook.h. The code cache does the rest. */
void pv_java_walker_begin(struct pv_java_walker *walker, const struct pv_stack_copy *stack);
enum pv_step_result pv_java_walker_step(struct pv_java_walker *walker, struct pv_hook_step *step);
