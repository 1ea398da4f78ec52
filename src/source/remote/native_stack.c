#include "source/remote/native_stack.h"

#include "base/clock.h"
#include "source/unwind_schedule.h"
#include "target/memory/memory.h"
#include "target/ptrace/stopped.h"
#include "target/syscall/blocked.h"

enum {
    /* Copying more would take longer than unwinding in place. Stacks of megabytes, as in OpenBLAS,
     * are mostly buffers that unwinding steps over. */
    WHOLE_COPY_LIMIT = 256 << 10,
    FIRST_PART = 8 << 10,
    WAIT_LIMIT = 3000, /* the table starts anew at this size */
};

static bool read_live_page(void *process, pv_address page, void *out)
{
    return pv_memory_read(process, page, out, PV_PAGE_SIZE);
}

static void copy_from(struct pv_native_stack *stack, struct pv_process *process, pv_address sp,
                      size_t size)
{
    pv_address start = sp - PV_STACK_RED_ZONE;
    uint8_t *bytes = PV_RESERVE(&stack->bytes, size + PV_STACK_RED_ZONE);
    size_t copied = pv_memory_read_some(process, start, bytes, size + PV_STACK_RED_ZONE);
    /* The red zone may lie in a page that the stack has yet to grow into. */
    if (copied == 0) {
        start = sp;
        copied = pv_memory_read_some(process, start, bytes, size);
    }
    stack->copy = (struct pv_stack_copy){.start = start, .bytes = bytes, .size = copied};
}

/* For a thread that is still. */
static void unwind_in_place(struct pv_native_stack *stack, struct pv_target *target,
                            const struct pv_thread *thread, const struct pv_registers *registers)
{
    copy_from(stack, target->process, registers->values[PV_REGISTER_SP], FIRST_PART);
    stack->copy.read_page = read_live_page;
    stack->copy.context = target->process;
    stack->copy.tid = thread->inner_tid.value;
    pv_address_space_expire(pv_target_code(target));
    pv_unwind(pv_target_code(target), registers, &stack->copy, &stack->unwound);
    stack->is_unwound = true;
}

void pv_native_stack_copy(struct pv_native_stack *stack, struct pv_target *target,
                          const struct pv_thread *thread, pv_address descriptor)
{
    struct pv_tracked_thread *tracked = thread->attachment;
    /* A thread's stack ends below its descriptor; the first thread's, where the kernel says. On any
     * other stack, such as a signal handler's, neither is near. */
    pv_address sp = tracked->registers.values[PV_REGISTER_SP];
    uint64_t size = PV_MIN(descriptor - sp, target->process->stack_start + sizeof(sp) - sp);
    stack->is_unwound = false;
    if (size <= WHOLE_COPY_LIMIT && !tracked->outgrew_copy &&
        !pv_address_space_unloaded_recently(pv_target_code(target))) {
        copy_from(stack, target->process, sp, size);
        stack->copy.tid = thread->inner_tid.value;
        stack->copy.time = pv_clock_now();
    } else {
        unwind_in_place(stack, target, thread, &tracked->registers);
    }
}

bool pv_native_stack_finish(struct pv_native_stack *stack, struct pv_target *target,
                            const struct pv_thread *thread)
{
    struct pv_tracked_thread *tracked = thread->attachment;
    if (stack->is_unwound)
        return true;
    uint64_t changes = pv_address_space_changes(pv_target_code(target));
    pv_address_space_expire(pv_target_code(target));
    pv_unwind(pv_target_code(target), &tracked->registers, &stack->copy, &stack->unwound);
    tracked->outgrew_copy = stack->unwound.end == PV_UNWIND_STACK_ENDED;
    return pv_address_space_changes(pv_target_code(target)) == changes;
}

bool pv_native_stack_of_sample(struct pv_native_stack *stack, struct pv_target *target,
                               const struct pv_thread *thread, const struct pv_perf_sample *sample)
{
    struct pv_tracked_thread *tracked = thread->attachment;
    struct pv_address_space *space = pv_target_code(target);
    stack->copy = sample->stack;
    stack->copy.tid = thread->inner_tid.value;
    stack->copy.read_page = read_live_page;
    stack->copy.context = target->process;
    uint64_t changes = pv_address_space_changes(space);
    pv_address_space_expire(space);
    pv_unwind(space, &sample->registers, &stack->copy, &stack->unwound);
    size_t depth = stack->unwound.frames.count;
    tracked->outgrew_copy =
        depth && stack->unwound.frames.items[depth - 1].sp - stack->copy.start > stack->copy.size;
    return pv_address_space_changes(space) == changes;
}

static bool is_familiar(struct pv_native_stack *stack, const struct pv_target *target,
                        const struct pv_syscall_state *call)
{
    uint64_t place =
        pv_wait_place(target->id, call->number, call->arguments[0], call->pc, call->sp);
    if (stack->waits.count >= WAIT_LIMIT)
        pv_map_clear(&stack->waits);
    return place && !pv_unwind_is_due(++*pv_map_slot(&stack->waits, place));
}

enum pv_sleeper_reading pv_native_stack_of_sleeper(struct pv_native_stack *stack,
                                                   struct pv_target *target,
                                                   const struct pv_thread *thread,
                                                   bool may_be_familiar)
{
    struct pv_tracked_thread *tracked = thread->attachment;
    struct pv_syscall_state call;
    if (!pv_thread_read_syscall(&target->threads, thread, &call))
        return PV_SLEEPER_NOT_BLOCKED;
    tracked->call = call;
    if (may_be_familiar && is_familiar(stack, target, &call))
        return PV_SLEEPER_FAMILIAR;
    /* The registers that were last seen hold while it is at the same place. */
    if (tracked->switches)
        pv_switch_event_read(tracked->switches, &tracked->registers);
    struct pv_registers registers = tracked->registers;
    if (!pv_thread_saved_registers(thread, &registers) &&
        !pv_stopped_was_in_call(&registers, &call))
        registers = (struct pv_registers){0};
    pv_registers_set(&registers, PV_REGISTER_SP, call.sp);
    pv_registers_set(&registers, PV_REGISTER_PC, call.pc);
    /* On x86-64, vfork() keeps its return address there. */
    if (call.number >= 0)
        pv_registers_set(&registers, PV_REGISTER_ARGUMENT, call.arguments[0]);
    unwind_in_place(stack, target, thread, &registers);
    if (stack->unwound.end == PV_UNWIND_NEEDS_REGISTER &&
        !pv_registers_has(&registers, PV_REGISTER_FP) &&
        pv_blocked_is_safe_to_stop(target->process, thread, &call))
        return PV_SLEEPER_WORTH_A_PAUSE;
    return PV_SLEEPER_UNWOUND;
}

void pv_native_stack_release(struct pv_native_stack *stack)
{
    pv_unwound_release(&stack->unwound);
    PV_ARRAY_RELEASE(&stack->bytes);
    pv_map_release(&stack->waits);
}
