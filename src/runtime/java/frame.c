#include "runtime/java/frame.h"

enum {
    WORD = 8
};

void pv_java_frame_add_place(struct pv_java_frame *frame, struct pv_java_place place, int64_t since)
{
    const struct pv_java_walker *walker = frame->walker;
    pv_code_places *places = frame->step->places;
    if (walker->is_still || walker->time >= since)
        PV_PUSH(places, pv_java_names_place(&walker->names, place));
    else if (!places->count)
        pv_java_frame_add_unknown(frame);
}

/* Methods are called only from places that the VM has described, and stubs from anywhere. */
static bool can_return_to(struct pv_java_frame *frame, pv_address pc)
{
    struct pv_java_walker *walker = frame->walker;
    bool is_stub = frame->blob->kind > PV_JAVA_ADAPTER;
    if (pc == walker->call_stub_return)
        return true;
    if (!pv_java_code_cache_holds(&walker->code, pc - 1))
        return is_stub && pc > PV_PAGE_SIZE;
    const struct pv_java_blob *caller =
        pv_java_code_cache_find(&walker->code, pc - 1, walker->time);
    if (!caller || pc < caller->code)
        return false;
    if (caller->kind != PV_JAVA_COMPILED || pv_java_blob_desc_at(caller, pc) ||
        pc == caller->deopt_handlers[0] || pc == caller->deopt_handlers[1])
        return true;
    struct pv_machine_code code = {.process = walker->vm->process};
    return is_stub && pv_code_follows_call(&code, pc);
}

enum pv_step_result pv_java_frame_return_to(struct pv_java_frame *frame,
                                            const struct pv_java_machine *machine, pv_address pc,
                                            pv_address sp)
{
    pc = pv_code_without_signature(pc);
    /* Frames are far smaller than this, and an sp that the emulator has made up is further. */
    if (sp - pv_java_sp(&frame->machine) > UINT32_MAX || !can_return_to(frame, pc))
        return PV_STEP_INVALID;
    struct pv_registers *caller = &frame->step->caller;
    caller->known = 0;
    pv_registers_set(caller, PV_REGISTER_PC, pc);
    pv_registers_set(caller, PV_REGISTER_SP, sp);
    if (pv_registers_has(&machine->registers, PV_REGISTER_FP))
        pv_registers_set(caller, PV_REGISTER_FP, pv_java_fp(machine));
    return PV_STEP_DONE;
}

enum pv_step_result pv_java_frame_return(struct pv_java_frame *frame,
                                         const struct pv_java_machine *machine)
{
    const unsigned link = PV_REGISTER_LINK % PV_REGISTER_COUNT;
    pv_address pc =
        pv_registers_has(&machine->registers, link) ? machine->registers.values[link] : 0;
    if (PV_CALL_PUSHES > 0 && pv_java_machine_load(machine, pv_java_sp(machine), &pc))
        return PV_STEP_INVALID;
    return pv_java_frame_return_to(frame, machine, pc, pv_java_sp(machine) + PV_CALL_PUSHES);
}

enum pv_step_result pv_java_frame_pop(struct pv_java_frame *frame,
                                      const struct pv_java_machine *machine, pv_address top)
{
    pv_address pc, fp;
    enum pv_step_result result = pv_java_machine_load(machine, top - WORD, &pc)
                                     ?: pv_java_frame_return_to(frame, machine, pc, top);
    if (result != PV_STEP_DONE)
        return result;
    frame->step->caller.known &= ~(UINT64_C(1) << PV_REGISTER_FP);
    if (pv_java_machine_load(machine, top - 2 * WORD, &fp) == PV_STEP_DONE)
        pv_registers_set(&frame->step->caller, PV_REGISTER_FP, fp);
    return PV_STEP_DONE;
}

bool pv_java_frame_is_left_by(const struct pv_java_frame *frame,
                              const struct pv_java_machine *machine,
                              const struct pv_instruction *instruction)
{
    pv_address target =
        pv_java_pc(machine) + instruction->length + (uint64_t)(int64_t)instruction->offset;
    enum pv_effect effect = instruction->effect;
    /* A jump to itself has yet to be given its target. */
    if (effect == PV_EFFECT_JUMP)
        return target < frame->blob->code || target >= frame->blob->end ||
               target == pv_java_pc(machine);
    return effect == PV_EFFECT_RETURN || effect == PV_EFFECT_GOT_JUMP ||
           effect == PV_EFFECT_COMPUTED_JUMP;
}
