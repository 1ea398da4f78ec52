/* Frames of the code that the VM has made for its own use. */
#include "runtime/java/frame.h"

enum {
    WORD = 8,
    /* A frame's arguments, and the ContinuationEntry after them. */
    ENTRY_REACH = 320 * WORD,
};

static enum pv_step_result pop_by_fp(struct pv_java_frame *frame)
{
    const struct pv_java_machine *machine = &frame->machine;
    if (!pv_registers_has(&machine->registers, PV_REGISTER_FP))
        return PV_STEP_NEEDS_REGISTER;
    return pv_java_frame_pop(frame, machine, pv_java_fp(machine) + 2 * WORD);
}

/* An adapter makes room for the arguments, and tells the interpreter where the caller's sp was. */
static enum pv_step_result leave(struct pv_java_frame *frame, const struct pv_java_machine *machine,
                                 const struct pv_instruction *last)
{
    unsigned sender_sp = frame->walker->cpu.sender_sp_register;
    if (frame->blob->kind != PV_JAVA_ADAPTER || last->effect != PV_EFFECT_COMPUTED_JUMP ||
        !pv_registers_has(&machine->registers, sender_sp))
        return pv_java_frame_return(frame, machine);
    pv_address pc = machine->registers.values[PV_REGISTER_LINK % PV_REGISTER_COUNT];
    if (PV_CALL_PUSHES > 0 && pv_java_machine_load(machine, pv_java_sp(machine), &pc))
        return PV_STEP_INVALID;
    return pv_java_frame_return_to(frame, machine, pc, machine->registers.values[sender_sp]);
}

/* On its way to the caller's handler, an exception takes the return address off the stack. */
static enum pv_step_result throw_to_caller(struct pv_java_frame *frame,
                                           const struct pv_java_machine *machine,
                                           const struct pv_instruction *last)
{
    pv_address pc;
    if (last->effect != PV_EFFECT_COMPUTED_JUMP ||
        pv_java_sp(machine) <= pv_java_sp(&frame->machine) ||
        pv_java_machine_load(machine, pv_java_sp(machine) - WORD, &pc) ||
        !pv_java_code_cache_holds(&frame->walker->code, pc))
        return PV_STEP_INVALID;
    return pv_java_frame_return_to(frame, machine, pc, pv_java_sp(machine));
}

static enum pv_step_result run_to_exit(struct pv_java_frame *frame)
{
    struct pv_java_emulator emulator;
    pv_java_emulator_begin(&emulator, frame->walker->vm->process, &frame->machine,
                           2 * PV_JAVA_EMULATION_BUDGET);
    for (struct pv_instruction next; pv_java_emulator_next(&emulator, &next);) {
        if (!pv_java_frame_is_left_by(frame, &emulator.machine, &next))
            pv_java_emulator_execute(&emulator, &next);
        else if (leave(frame, &emulator.machine, &next) == PV_STEP_DONE ||
                 throw_to_caller(frame, &emulator.machine, &next) == PV_STEP_DONE)
            return PV_STEP_DONE;
        else
            pv_java_emulator_backtrack(&emulator);
    }
    return PV_STEP_INVALID;
}

static bool runs_continuation(const struct pv_java_frame *frame, uint32_t name)
{
    const struct pv_java_names *names = &frame->walker->names;
    struct pv_code_place place = pv_java_names_place(names, (struct pv_java_place){.name = name});
    struct pv_jit_name described;
    return pv_java_names_describe(names, &place, &described) &&
           strcmp(described.function, "Continuation.run") == 0;
}

static bool returns_to_continuation(struct pv_java_frame *frame)
{
    struct pv_java_walker *walker = frame->walker;
    const struct pv_registers *caller = &frame->step->caller;
    pv_address pc = caller->values[PV_REGISTER_PC];
    struct pv_java_blob *blob = pv_java_code_cache_find(&walker->code, pc - 1, walker->time);
    if (blob && blob->kind == PV_JAVA_INTERPRETER) {
        const struct pv_java_method *method;
        uint32_t bci;
        pv_java_read_interpreted(frame, &frame->machine, caller->values[PV_REGISTER_FP], &method,
                                 &bci);
        return method && runs_continuation(frame, method->name);
    }
    struct pv_java_desc *desc = blob ? pv_java_blob_desc_at(blob, pc) : NULL;
    return desc && pv_java_code_cache_describe(&walker->code, blob, desc, walker->time) &&
           runs_continuation(frame, blob->places.items[desc->first_place].name);
}

/* A virtual thread that is mounted again gets back only its innermost frames. They return to a
 * barrier, which fetches more from the heap. The carrier's frames start a little further up. */
static enum pv_step_result step_over_barrier(struct pv_java_frame *frame)
{
    PV_PUSH(frame->step->places, (struct pv_code_place){.is_gap = true});
    pv_address sp = pv_java_sp(&frame->machine);
    for (pv_address top = sp + 2 * WORD; top - sp < ENTRY_REACH; top += WORD)
        if (pv_java_frame_pop(frame, &frame->machine, top) == PV_STEP_DONE &&
            returns_to_continuation(frame))
            return PV_STEP_DONE;
    return PV_STEP_INVALID;
}

enum pv_step_result pv_java_step_stub(struct pv_java_frame *frame)
{
    const struct pv_java_walker *walker = frame->walker;
    const struct pv_java_blob *blob = frame->blob;
    const struct pv_java_machine *machine = &frame->machine;
    bool is_caller = frame->step->is_caller;
    if (is_caller && pv_java_pc(machine) == walker->call_stub_return)
        return pop_by_fp(frame);
    bool has_called_java = is_caller && pv_java_pc(machine) == walker->java_return;
    if (has_called_java && blob->kind == PV_JAVA_ROUTINES)
        return step_over_barrier(frame);

    pv_java_frame_add_place(frame, blob->places.items[0], blob->since);
    if (is_caller && blob->frame_size &&
        pv_java_frame_pop(frame, machine, pv_java_sp(machine) + blob->frame_size) == PV_STEP_DONE)
        return PV_STEP_DONE;
    if (run_to_exit(frame) == PV_STEP_DONE)
        return PV_STEP_DONE;
    /* Elsewhere fp may be that of an interpreter's frame far up the stack. */
    frame->step->is_guess = true;
    return blob->kind == PV_JAVA_ROUTINES || has_called_java ? pop_by_fp(frame) : PV_STEP_INVALID;
}
