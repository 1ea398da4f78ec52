/* Frames of methods that C1 or C2 has compiled, and of the wrappers of native methods. */
#include "runtime/java/frame.h"

enum {
    EPILOGUE_LIMIT = 12 /* instructions */
};

/* `is_outermost` leaves out the methods that were inlined. Without a description, it is the start
 * of the method. */
static void add_places(struct pv_java_frame *frame, struct pv_java_desc *desc, bool is_outermost)
{
    struct pv_java_blob *blob = frame->blob;
    if (!desc) {
        pv_java_frame_add_place(frame, blob->places.items[0], blob->since);
    } else if (pv_java_code_cache_describe(&frame->walker->code, blob, desc, frame->walker->time)) {
        for (uint32_t i = is_outermost ? desc->place_count - 1 : 0; i < desc->place_count; i++)
            pv_java_frame_add_place(frame, blob->places.items[desc->first_place + i], blob->since);
    } else {
        pv_java_frame_add_unknown(frame);
    }
}

static enum pv_step_result pop_whole(struct pv_java_frame *frame,
                                     const struct pv_java_machine *machine)
{
    return frame->blob->frame_size
               ? pv_java_frame_pop(frame, machine, pv_java_sp(machine) + frame->blob->frame_size)
               : PV_STEP_INVALID;
}

/* What running the code ahead has shown. */
struct outlook {
    struct pv_java_desc *desc; /* the first that is passed */
    bool is_left;              /* the method was, before any */
    pv_address highest_sp;
    size_t since_rise; /* instructions */
};

static bool has_whole_frame(const struct pv_java_blob *blob, const struct pv_java_machine *machine,
                            const struct pv_instruction *next, bool is_in_prologue)
{
    if (is_in_prologue)
        return pv_java_pc(machine) == blob->body;
    return next->effect == PV_EFFECT_CALL &&
           (blob->kind == PV_JAVA_NATIVE_WRAPPER ||
            pv_java_blob_desc_at(blob, pv_java_pc(machine) + next->length));
}

static enum pv_step_result run_ahead(struct pv_java_frame *frame, struct outlook *outlook)
{
    const struct pv_java_blob *blob = frame->blob;
    struct pv_java_emulator emulator;
    const struct pv_java_machine *machine = &emulator.machine;
    bool is_in_prologue = pv_java_pc(&frame->machine) < blob->body;
    pv_java_emulator_begin(&emulator, frame->walker->vm->process, &frame->machine,
                           PV_JAVA_EMULATION_BUDGET);
    for (struct pv_instruction next; pv_java_emulator_next(&emulator, &next);) {
        if (!outlook->desc && !is_in_prologue)
            outlook->desc = pv_java_blob_desc_at(blob, pv_java_pc(machine) + next.length);
        if (pv_java_machine_knows_sp(machine) &&
            has_whole_frame(blob, machine, &next, is_in_prologue))
            return pop_whole(frame, machine);
        if (pv_java_frame_is_left_by(frame, machine, &next)) {
            /* A switch, and the way to an exception's handler, jump with the frame still whole. */
            bool may_be_whole = next.effect != PV_EFFECT_RETURN && !is_in_prologue &&
                                pv_java_sp(machine) == pv_java_sp(&frame->machine);
            if (may_be_whole && pop_whole(frame, machine) == PV_STEP_DONE &&
                next.effect == PV_EFFECT_COMPUTED_JUMP)
                return PV_STEP_DONE;
            outlook->is_left = true;
            return pv_java_frame_return(frame, machine);
        }
        pv_java_emulator_execute(&emulator, &next);
        outlook->since_rise++;
        if (pv_java_sp(machine) - outlook->highest_sp - 1 < UINT32_MAX) {
            outlook->highest_sp = pv_java_sp(machine);
            outlook->since_rise = 0;
        }
    }
    /* A long loop, or a long way to the next call. Whatever was pushed has been popped. */
    if (is_in_prologue || outlook->since_rise < EPILOGUE_LIMIT)
        return PV_STEP_INVALID;
    return pv_java_frame_pop(frame, &frame->machine, outlook->highest_sp + blob->frame_size);
}

/* Its place is that of the next description on its way. Those that merely follow it in memory may
 * be of a rare path of any inlined method. */
static enum pv_step_result step_between_calls(struct pv_java_frame *frame)
{
    const struct pv_java_machine *machine = &frame->machine;
    struct outlook outlook = {.highest_sp = pv_java_sp(machine), .since_rise = EPILOGUE_LIMIT};
    enum pv_step_result result = run_ahead(frame, &outlook);
    if (outlook.desc)
        add_places(frame, outlook.desc, false);
    else
        add_places(frame, pv_java_blob_desc_before(frame->blob, pv_java_pc(machine)), true);
    if (result != PV_STEP_INVALID)
        return result;
    frame->step->is_guess = true;
    result = pop_whole(frame, machine);
    return result && !frame->step->is_caller ? pv_java_frame_return(frame, machine) : result;
}

enum pv_step_result pv_java_step_compiled(struct pv_java_frame *frame)
{
    const struct pv_java_blob *blob = frame->blob;
    const struct pv_java_machine *machine = &frame->machine;
    pv_address pc = pv_java_pc(machine);
    bool is_deoptimised = pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
    if (is_deoptimised &&
        pv_java_machine_load(machine, pv_java_sp(machine) + (uint64_t)blob->original_pc_offset,
                             &pc))
        return PV_STEP_UNREADABLE;
    struct pv_java_desc *desc = pv_java_blob_desc_at(blob, pc);
    if (!is_deoptimised &&
        (!frame->step->is_caller || (!desc && blob->kind != PV_JAVA_NATIVE_WRAPPER)))
        return step_between_calls(frame);
    add_places(frame, desc, false);
    return pop_whole(frame, machine);
}
