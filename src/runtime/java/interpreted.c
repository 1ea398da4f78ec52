/* Frames of the template interpreter. */
#include "runtime/java/frame.h"

enum {
    WORD = 8,
    /* In words below the frame pointer, on every CPU. */
    SENDER_SP_SLOT = 1,
    METHOD_SLOT = 3,
};

/* JDK 8 keeps an index there during a collection. A native method has 0. */
static bool find_bci(const struct pv_java_method *method, pv_address bcp, uint32_t *bci)
{
    uint64_t index = bcp <= UINT16_MAX ? bcp : bcp - method->code;
    *bci = (uint32_t)index;
    return index <= method->code_size;
}

enum pv_step_result pv_java_read_interpreted(struct pv_java_frame *frame,
                                             const struct pv_java_machine *machine, pv_address fp,
                                             const struct pv_java_method **method, uint32_t *bci)
{
    struct pv_java_walker *walker = frame->walker;
    pv_address address, cache, bcp;
    *method = NULL;
    enum pv_step_result result = pv_java_machine_load(machine, fp - METHOD_SLOT * WORD, &address);
    if (result != PV_STEP_DONE)
        return result;
    /* The emulator does not know these two of a frame that it has built. */
    bool has_cache = !pv_java_machine_load(machine, fp - walker->cpu.cache_slot * WORD, &cache);
    if (!has_cache || pv_java_machine_load(machine, fp - walker->cpu.bcp_slot * WORD, &bcp))
        bcp = 0;
    for (int attempt = 0; attempt < 2; attempt++) {
        const struct pv_java_method *found =
            pv_java_methods_find(&walker->methods, address, walker->time, attempt > 0);
        if (!found)
            break;
        if ((!has_cache || cache == found->cache) && find_bci(found, bcp, bci)) {
            *method = found;
            return PV_STEP_DONE;
        }
    }
    return PV_STEP_INVALID;
}

static enum pv_step_result step_whole(struct pv_java_frame *frame,
                                      const struct pv_java_machine *machine, pv_address fp)
{
    const struct pv_java_walker *walker = frame->walker;
    const struct pv_registers *registers = &frame->machine.registers;
    const struct pv_java_method *method;
    uint32_t bci, newer;
    enum pv_step_result result = pv_java_read_interpreted(frame, machine, fp, &method, &bci);
    if (result == PV_STEP_INVALID)
        pv_java_frame_add_unknown(frame);
    if (!method)
        return result;
    /* The frame has the index of the last call. */
    unsigned bcp = walker->cpu.bcp_register;
    if (!frame->step->is_caller && pv_registers_has(registers, bcp) &&
        registers->values[bcp] > UINT16_MAX && find_bci(method, registers->values[bcp], &newer))
        bci = newer;
    pv_java_frame_add_place(frame, pv_java_method_place(walker->vm, method, bci), method->since);

    /* Its local variables lie between its return address and its caller's frame. */
    pv_address pc, sp, saved_fp;
    result = pv_java_machine_load(machine, fp + WORD, &pc)
                 ?: pv_java_machine_load(machine, fp - SENDER_SP_SLOT * WORD, &sp)
                 ?: pv_java_machine_load(machine, fp, &saved_fp);
    if (result != PV_STEP_DONE)
        return result;
    /* On aarch64 the frame may lie in room that an interpreted caller has set aside, above that
     * one's sp. Such a caller is found by its fp, so any sp above this frame's will do. */
    pv_address lowest =
        pv_java_sp(&frame->machine) + (frame->step->is_caller ? WORD : PV_CALL_PUSHES);
    result = pv_java_frame_return_to(frame, machine, pc, PV_MAX(sp, lowest));
    if (result == PV_STEP_DONE)
        pv_registers_set(&frame->step->caller, PV_REGISTER_FP, saved_fp);
    return result;
}

/* As a method is entered or left, fp is its caller's, or anything if that is compiled. So the code
 * is run up to the next bytecode, by when the frame is whole, or until it has returned. */
static enum pv_step_result step_leaf(struct pv_java_frame *frame)
{
    struct pv_java_emulator emulator;
    const struct pv_java_machine *machine = &emulator.machine;
    pv_java_emulator_begin(&emulator, frame->walker->vm->process, &frame->machine,
                           PV_JAVA_EMULATION_BUDGET);
    for (struct pv_instruction next; pv_java_emulator_next(&emulator, &next);) {
        bool pops_frame = next.effect == PV_EFFECT_LEAVE ||
                          (next.effect == PV_EFFECT_MOVE && next.reg == PV_REGISTER_SP &&
                           next.base == PV_REGISTER_FP && !next.offset);
        if (next.effect == PV_EFFECT_RETURN && pv_java_frame_return(frame, machine) == PV_STEP_DONE)
            return PV_STEP_DONE;
        if (next.effect == PV_EFFECT_COMPUTED_JUMP &&
            pv_registers_has(&machine->registers, next.reg) &&
            pv_java_frame_return_to(frame, machine, machine->registers.values[next.reg],
                                    pv_java_sp(machine)) == PV_STEP_DONE)
            return PV_STEP_DONE;
        if (pops_frame || next.effect == PV_EFFECT_COMPUTED_JUMP || next.effect == PV_EFFECT_CALL)
            return step_whole(frame, machine, pv_java_fp(machine));
        if (pv_java_frame_is_left_by(frame, machine, &next))
            pv_java_emulator_backtrack(&emulator);
        else
            pv_java_emulator_execute(&emulator, &next);
    }
    return step_whole(frame, &frame->machine, pv_java_fp(&frame->machine));
}

enum pv_step_result pv_java_step_interpreted(struct pv_java_frame *frame)
{
    struct pv_java_walker *walker = frame->walker;
    struct pv_java_machine *machine = &frame->machine;
    if (pv_registers_has(&machine->registers, PV_REGISTER_FP))
        return frame->step->is_caller ? step_whole(frame, machine, pv_java_fp(machine))
                                      : step_leaf(frame);
    /* Of a sleeping thread the kernel gives only sp and pc. */
    pv_address fp =
        pv_java_threads_last_fp(walker->threads, walker->still_tid, pv_java_sp(machine));
    return fp ? step_whole(frame, machine, fp) : PV_STEP_NEEDS_REGISTER;
}
