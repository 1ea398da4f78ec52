/* One step of a walk, as the files for each kind of frame share it. */
#pragma once

#include "runtime/java/walker.h"

/* Enough to get through the saving and restoring of all registers. */
#define PV_JAVA_EMULATION_BUDGET 256

struct pv_java_frame {
    struct pv_java_walker *walker;
    struct pv_hook_step *step;
    struct pv_java_blob *blob;
    struct pv_java_machine machine; /* as the frame has it */
};

/* Each sets the step's places and caller. */
enum pv_step_result pv_java_step_interpreted(struct pv_java_frame *frame);
enum pv_step_result pv_java_step_compiled(struct pv_java_frame *frame);
enum pv_step_result pv_java_step_stub(struct pv_java_frame *frame);

/* `since` is that of the blob or method which gave the place. */
void pv_java_frame_add_place(struct pv_java_frame *frame, struct pv_java_place place,
                             int64_t since);

static inline void pv_java_frame_add_unknown(struct pv_java_frame *frame)
{
    PV_PUSH(frame->step->places, (struct pv_code_place){0});
}

/* These set the caller from a state of the machine, and fail unless the frame could return there.
 * In the first the return address is given. In the second the frame is gone, or yet to be built. In
 * the last it ends at `top` with the return address and the saved fp. */
enum pv_step_result pv_java_frame_return_to(struct pv_java_frame *frame,
                                            const struct pv_java_machine *machine, pv_address pc,
                                            pv_address sp);
enum pv_step_result pv_java_frame_return(struct pv_java_frame *frame,
                                         const struct pv_java_machine *machine);
enum pv_step_result pv_java_frame_pop(struct pv_java_frame *frame,
                                      const struct pv_java_machine *machine, pv_address top);

/* Whether the instruction at the machine's pc returns, or jumps to an unknown place or out of the
 * blob. */
bool pv_java_frame_is_left_by(const struct pv_java_frame *frame,
                              const struct pv_java_machine *machine,
                              const struct pv_instruction *instruction);

/* The method and bytecode index of the interpreter's frame at `fp`. It fails with a NULL method. */
enum pv_step_result pv_java_read_interpreted(struct pv_java_frame *frame,
                                             const struct pv_java_machine *machine, pv_address fp,
                                             const struct pv_java_method **method, uint32_t *bci);

static inline pv_address pv_java_pc(const struct pv_java_machine *machine)
{
    return machine->registers.values[PV_REGISTER_PC];
}

static inline pv_address pv_java_sp(const struct pv_java_machine *machine)
{
    return machine->registers.values[PV_REGISTER_SP];
}

/* 0 if it is not known. */
static inline pv_address pv_java_fp(const struct pv_java_machine *machine)
{
    return pv_registers_has(&machine->registers, PV_REGISTER_FP)
               ? machine->registers.values[PV_REGISTER_FP]
               : 0;
}
