/* What machine code itself tells about its frames. flow.c follows it on any CPU, and each has
 * a file for its fixed sequences.
 *
 * `pc` is where a frame will go on: for a caller (`is_caller`), its return address. A `rule` must
 * be all zeros, and is left so on failure. Rules from here are inferences: check their outcome. */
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

/* Code in a file or, if `elf` is NULL, in a process. Set that and the budget; leave the rest 0. */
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

/* Whether a call ends at `pc`. Code that cannot be read gets the benefit of the doubt. */
bool pv_code_follows_call(struct pv_machine_code *code, uint64_t pc);

/* For the trampoline through which a signal handler returns. */
bool pv_code_signal_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule);

/* For a caller that is the entry point of a program or of a new thread. */
bool pv_code_root_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule);

/* Whether a program or a new thread is at `pc` before it has run. */
bool pv_code_is_thread_start(struct pv_machine_code *code, uint64_t pc);

/* Follows the code from `pc` to a return, and notes what it takes off the stack. It needs no
 * symbol, but fails in a function that never returns. */
bool pv_code_exit_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                       struct pv_rule *rule);

/* Whether the code at `function` is seen to return with sp as it found it, which that at a label
 * inside a frame does not. Calls from inside a frame are not followed. */
bool pv_code_returns(struct pv_machine_code *code, uint64_t function);

/* Follows the function in [start, end) up to `pc`, and notes what it puts on the stack. The rule
 * needs only sp, so it fails for a frame whose size varies. */
bool pv_code_entry_rule(struct pv_machine_code *code, uint64_t start, uint64_t end, uint64_t pc,
                        bool is_caller, struct pv_rule *rule);

/* The same, for a function whose start has to be found. It may give the next rule instead. */
bool pv_code_prologue_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                           struct pv_rule *rule);

/* The same, if the direct call before `return_address` leads to `pc` and leaves that address in its
 * register all the way. */
bool pv_code_callee_rule(struct pv_machine_code *code, uint64_t return_address, uint64_t pc,
                         struct pv_rule *rule);

void pv_code_frame_pointer_rule(struct pv_rule *rule);

/* For a frame that has moved sp down by `size` since its entry. */
void pv_code_sized_frame_rule(int32_t size, struct pv_rule *rule);

/* The slot of the GOT through which a stub of the PLT jumps, or 0. `address` lies in the stub. */
uint64_t pv_code_stub_slot(struct pv_machine_code *code, const Elf64_Shdr *stubs, uint64_t address);

/* Whether the jump at `address` ends the head of a PLT, which has pushed two words. */
bool pv_code_ends_plt_head(struct pv_machine_code *code, uint64_t address);

/* Whether `address` lies in sched_yield(), which is recognised by its system call. */
bool pv_code_is_in_sched_yield(struct pv_machine_code *code, uint64_t address);
