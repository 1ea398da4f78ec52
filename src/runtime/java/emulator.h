/* Runs a frame's code ahead on a copy of its registers, as far as that concerns the stack.
 *
 * HotSpot describes a frame only at its calls. Anywhere else it may be half built, half gone, or
 * under registers that were pushed for a moment, and stubs have no description at all. But every
 * path leads on to a state that is known, such as a return, and any of them will do. */
#pragma once

#include "native/code/instruction.h"

#define PV_JAVA_WRITE_LIMIT 24
#define PV_JAVA_BRANCH_LIMIT 6
#define PV_JAVA_JUMP_LIMIT 32

/* A thread's registers, and what has been written over the copy of its stack. */
struct pv_java_machine {
    struct pv_registers registers;
    struct pv_stack_reader *stack;
    struct pv_java_write {
        pv_address address;
        uint64_t value;
        bool is_known;
    } writes[PV_JAVA_WRITE_LIMIT];
    size_t write_count;
};

enum pv_step_result pv_java_machine_load(const struct pv_java_machine *machine, pv_address address,
                                         uint64_t *value);

/* False once sp has been computed in a way that is not followed, until it is restored. */
bool pv_java_machine_knows_sp(const struct pv_java_machine *machine);

struct pv_java_emulator {
    struct pv_java_machine machine;
    struct pv_machine_code code;
    struct pv_java_machine branches[PV_JAVA_BRANCH_LIMIT]; /* the latest that were not taken */
    size_t branch_count, branch_end;
    pv_address jumps[PV_JAVA_JUMP_LIMIT];
    size_t jump_count;
};

/* It looks at no more than `budget` instructions. */
void pv_java_emulator_begin(struct pv_java_emulator *emulator, struct pv_process *process,
                            const struct pv_java_machine *machine, size_t budget);

/* Gives the instruction at the machine's pc. False if the budget or all paths have ended. */
bool pv_java_emulator_next(struct pv_java_emulator *emulator, struct pv_instruction *instruction);

/* Steps over a call, and past a branch. A path ends at a loop, a trap, or a jump to an unknown
 * place, and the machine is then that of the last branch. */
void pv_java_emulator_execute(struct pv_java_emulator *emulator,
                              const struct pv_instruction *instruction);

/* Ends the path in that way. */
void pv_java_emulator_backtrack(struct pv_java_emulator *emulator);
