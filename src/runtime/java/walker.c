#include "runtime/java/walker.h"

#include "base/clock.h"
#include "runtime/java/frame.h"

/* What is remembered of a VM starts anew at this size or age, so it follows what is sampled now. */
#define MEMORY_LIMIT (16 << 20)
#define AGE_LIMIT (600 * PV_SECOND)

bool pv_java_walker_init(struct pv_java_walker *walker, const struct pv_java_vm *vm,
                         struct pv_java_threads *threads)
{
    *walker = (struct pv_java_walker){
        .vm = vm,
        .threads = threads,
        .cpu = pv_java_cpu_of(vm->release),
        .call_stub_return = pv_java_pointer(vm, 0, vm->layout.call_stub_return),
        .methods = {vm, &walker->history, .names = &walker->names},
        .emptied_at = pv_clock_now(),
    };
    pv_java_history_init(&walker->history, vm);
    if (!pv_java_code_cache_init(&walker->code, &walker->methods))
        return false;
    const struct pv_java_blob *blob =
        pv_java_code_cache_find(&walker->code, walker->call_stub_return, walker->emptied_at);
    bool is_known = blob && blob->kind == PV_JAVA_ROUTINES;
    return pv_java_code_cache_confirm(&walker->code) && is_known;
}

void pv_java_walker_release(struct pv_java_walker *walker)
{
    pv_java_code_cache_release(&walker->code);
    pv_java_methods_release(&walker->methods);
    pv_java_names_release(&walker->names);
}

static bool is_full(const struct pv_java_walker *walker)
{
    return walker->code.size + walker->methods.size + walker->names.entries.size > MEMORY_LIMIT;
}

void pv_java_walker_begin(struct pv_java_walker *walker, const struct pv_stack_copy *stack)
{
    int64_t now = pv_clock_now();
    if (is_full(walker) || now - walker->emptied_at > AGE_LIMIT) {
        pv_java_walker_release(walker);
        walker->emptied_at = now;
    }
    walker->is_still = !stack->time;
    walker->time = stack->time ?: now;
    walker->still_tid = walker->is_still ? stack->tid : 0;
    walker->java_return = 0;
}

enum pv_step_result pv_java_walker_step(struct pv_java_walker *walker, struct pv_hook_step *step)
{
    struct pv_java_frame frame;
    frame.walker = walker;
    frame.step = step;
    frame.machine.registers = *step->registers;
    frame.machine.stack = step->stack;
    frame.machine.write_count = 0;
    pv_java_history_update(&walker->history, walker->vm, walker->time);
    pv_address pc = pv_java_pc(&frame.machine);
    frame.blob = is_full(walker)
                     ? NULL
                     : pv_java_code_cache_find(&walker->code, pc - step->is_caller, walker->time);
    if (!frame.blob || pc < frame.blob->code) {
        pv_java_frame_add_unknown(&frame);
        return PV_STEP_INVALID;
    }
    bool is_method = pv_java_blob_is_method(frame.blob);
    bool is_interpreted = frame.blob->kind == PV_JAVA_INTERPRETER;
    enum pv_step_result result = is_method        ? pv_java_step_compiled(&frame)
                                 : is_interpreted ? pv_java_step_interpreted(&frame)
                                                  : pv_java_step_stub(&frame);
    walker->java_return = is_method || is_interpreted ? step->caller.values[PV_REGISTER_PC] : 0;
    return result;
}
