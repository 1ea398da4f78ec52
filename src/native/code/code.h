/* Derives unwind rules from machine code, where CFI is missing or wrong.
 *
 * code.c follows a function's control flow on any CPU, and arch/code_CPU.c recognises that CPU's
 * fixed sequences, such as the signal trampoline and PLT stubs.
 *
 * `pc` is where a frame will resume: for a caller (`is_caller`), its return address. A `rule` must
 * be all zeros on entry, and is left so when a function returns false. These rules are guesses, so
 * check that the caller they give is plausible. */
#pragma once

#include "native/elf/elf_file.h"
#include "native/unwind/rule.h"

#if defined(__aarch64__)
#include "native/arch/code_aarch64.h"
#else
#include "native/arch/code_x86_64.h"
#endif

/* Small enough to be cheap from a process, and large enough for a typical loop. */
#define PV_CODE_WINDOW_SIZE 1024

/* A buffered reader of the code in a file or, if `elf` is NULL, in a process. Set one of the two
 * and the budget, and leave the rest 0. */
struct pv_machine_code {
    const struct pv_elf *elf;
    struct pv_process *process;
    size_t budget; /* how many more instructions may be looked at */

    uint64_t window_start;
    size_t window_size;
    uint8_t window[PV_CODE_WINDOW_SIZE];
};

/* The bytes from `address` on: at least `size` of them, unless the code ends sooner. */
struct pv_cursor pv_code_at(struct pv_machine_code *code, uint64_t address, size_t size);

/* Whether the instruction before `pc` is a call. Also true if the code cannot be read. */
bool pv_code_follows_call(struct pv_machine_code *code, uint64_t pc);

/* For the trampoline through which a signal handler returns. */
bool pv_code_signal_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule);

/* For a caller that is the entry point of a program or of a new thread. */
bool pv_code_root_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule);

/* Whether `pc` is the ELF entry point, or where the child of clone() starts. A thread there has
 * nothing on its stack. */
bool pv_code_is_thread_start(struct pv_machine_code *code, uint64_t pc);

/* Simulates the code from `pc` to a return, and derives the rule from what the epilogue pops. It
 * needs no symbol, but fails in a function that never returns. */
bool pv_code_exit_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                       struct pv_rule *rule);

/* Whether the code at `function` can reach a return with sp unchanged. That tells a function's
 * start from a label inside one. A path ends at a call that is made with a frame set up. */
bool pv_code_returns(struct pv_machine_code *code, uint64_t function);

/* Simulates the function in [start, end) up to `pc`, and derives the rule from what the prologue
 * pushes. The rule needs only sp, so this fails for a frame of variable size. */
bool pv_code_entry_rule(struct pv_machine_code *code, uint64_t start, uint64_t end, uint64_t pc,
                        bool is_caller, struct pv_rule *rule);

/* The same, but searches backwards for the function's start. It may give
 * pv_code_frame_pointer_rule() instead. */
bool pv_code_prologue_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                           struct pv_rule *rule);

/* The same for a leaf on a CPU with a link register. The function's start is the target of the
 * direct call before `return_address`, and that address must stay in the register all the way to
 * `pc`. */
bool pv_code_callee_rule(struct pv_machine_code *code, uint64_t return_address, uint64_t pc,
                         struct pv_rule *rule);

/* For a frame with the usual record of saved fp and return address. */
void pv_code_frame_pointer_rule(struct pv_rule *rule);

/* For a frame that has moved sp down by `size` since its entry. */
void pv_code_sized_frame_rule(int32_t size, struct pv_rule *rule);

/* The slot of the GOT through which a stub of the PLT jumps, or 0. `address` lies in the stub. */
uint64_t pv_code_stub_slot(struct pv_machine_code *code, const Elf64_Shdr *stubs, uint64_t address);

/* Whether the jump at `address` ends the head of a PLT, which has pushed two words. */
bool pv_code_ends_plt_head(struct pv_machine_code *code, uint64_t address);

/* Whether `address` lies in sched_yield(), which is recognised by its system call. */
bool pv_code_is_in_sched_yield(struct pv_machine_code *code, uint64_t address);
