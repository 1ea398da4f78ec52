/* Recognises fixed sequences of aarch64 code. */
#include <signal.h>
#include <sys/syscall.h>

#include "native/arch/encoding_aarch64.h"
#include "native/code/instruction.h"

enum {
    WORD = 8,
    ENTRY_CODE_LIMIT = 64,     /* _start makes its last call within this */
    THREAD_CODE_LIMIT = 64,    /* from clone's system call to the end of its call */
    PROLOGUE_REACH = 16 << 10, /* how far back a function's start is sought */
    BODY_REACH = 1024,         /* how far past pc the way to it may lead */
    YIELD_REACH = 16,          /* bytes of sched_yield() that follow its start */
    STUB_LIMIT = 24,           /* with a landing pad, and a check of the pointer's signature */
};

#define PUSH_FOR_LOADER 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]! */
#define JUMP_BY_X17 0xd61f0220

static struct pv_instruction instruction_at(struct pv_machine_code *code, uint64_t address)
{
    struct pv_instruction instruction = {.effect = PV_EFFECT_TRAP};
    pv_instruction_decode(pv_code_at(code, address, PV_A64_SIZE), &instruction);
    return instruction;
}

bool pv_code_follows_call(struct pv_machine_code *code, uint64_t pc)
{
    return pc % PV_A64_SIZE == 0 &&
           (instruction_at(code, pc - PV_A64_SIZE).effect == PV_EFFECT_CALL ||
            pv_code_at(code, pc - PV_A64_SIZE, 1).left == 0);
}

bool pv_code_signal_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule)
{
    if (!pv_a64_makes_syscall(code, pc - PV_A64_SIZE, SYS_rt_sigreturn) &&
        !pv_a64_makes_syscall(code, pc, SYS_rt_sigreturn))
        return false;
    /* sp and pc follow x30 there, as they do in DWARF's numbers. */
    const size_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    rule->is_signal_return = true;
    for (size_t number = 0; number < PV_REGISTER_COUNT; number++)
        pv_rule_add(rule, number, pv_loc_deref(PV_REGISTER_SP, (int32_t)(first + number * WORD)));
    rule->cfa = rule->locs[PV_REGISTER_SP];
    return true;
}

/* The child of clone calls its function, and then ends. */
bool pv_code_root_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule)
{
    uint64_t entry = code->elf ? code->elf->header.e_entry : 0;
    rule->is_root =
        (entry && pc - entry <= ENTRY_CODE_LIMIT) || pv_a64_makes_syscall(code, pc, SYS_exit);
    return rule->is_root;
}

bool pv_code_is_thread_start(struct pv_machine_code *code, uint64_t pc)
{
    /* A comparison comes before the branch that parts it from its parent. */
    if (pv_a64_at(code, pc - PV_A64_SIZE) == PV_A64_SVC ||
        pv_a64_at(code, pc - PV_A64_SIZE - PV_A64_SIZE) == PV_A64_SVC)
        for (uint64_t at = pc; at - pc < THREAD_CODE_LIMIT; at += PV_A64_SIZE)
            if (pv_a64_makes_syscall(code, at, SYS_exit) && pv_code_follows_call(code, at))
                return true;
    return pc == code->elf->header.e_entry;
}

/* Go keeps the return address at the bottom of a frame. */
void pv_code_sized_frame_rule(int32_t size, struct pv_rule *rule)
{
    rule->cfa = pv_loc_offset(PV_REGISTER_SP, size);
    pv_rule_add(rule, PV_REGISTER_PC,
                size ? pv_loc_deref(PV_REGISTER_SP, 0) : pv_loc_offset(PV_REGISTER_LR, 0));
}

static bool lowers_sp(struct pv_instruction instruction)
{
    if (instruction.effect == PV_EFFECT_STORE_PAIR)
        return instruction.base == PV_REGISTER_SP && instruction.step < 0;
    return instruction.effect == PV_EFFECT_MOVE && instruction.reg == PV_REGISTER_SP &&
           instruction.base == PV_REGISTER_SP && instruction.offset < 0;
}

/* Where a frame is begun serves as well as the function's start, if the return address is then seen
 * to be saved. */
static bool try_start(struct pv_machine_code *code, uint64_t start, uint64_t pc, bool is_caller,
                      struct pv_rule *rule)
{
    if ((pv_code_entry_rule(code, start, pc + 1, pc, is_caller, rule) ||
         pv_code_entry_rule(code, start, pc + BODY_REACH, pc, is_caller, rule)) &&
        rule->locs[0].kind == PV_LOC_DEREF)
        return true;
    *rule = (struct pv_rule){0};
    return false;
}

bool pv_code_prologue_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                           struct pv_rule *rule)
{
    for (uint64_t back = PV_A64_SIZE; back < PROLOGUE_REACH && back < pc && code->budget > 0;
         back += PV_A64_SIZE) {
        uint64_t start = pc - back;
        /* The window is filled forwards, so it is placed well back. */
        if (start < code->window_start)
            pv_code_at(code, start - PV_CODE_WINDOW_SIZE / 2, PV_CODE_WINDOW_SIZE);
        if (pv_code_at(code, start, 1).left == 0)
            return false;
        if (lowers_sp(instruction_at(code, start)) && try_start(code, start, pc, is_caller, rule))
            return true;
    }
    return false;
}

bool pv_code_ends_plt_head(struct pv_machine_code *code, uint64_t address)
{
    return pv_a64_at(code, address - 4 * PV_A64_SIZE) == PUSH_FOR_LOADER;
}

/* Stubs have several sizes, which the section does not give. Each loads its target with an adrp and
 * an ldr. */
uint64_t pv_code_stub_slot(struct pv_machine_code *code, const Elf64_Shdr *stubs, uint64_t address)
{
    uint64_t jump = address - address % PV_A64_SIZE;
    while (jump - address + PV_A64_SIZE < STUB_LIMIT && pv_a64_at(code, jump) != JUMP_BY_X17)
        jump += PV_A64_SIZE;
    if (pv_a64_at(code, jump) != JUMP_BY_X17 || pv_code_ends_plt_head(code, jump))
        return 0;
    for (uint64_t at = jump; jump - at < STUB_LIMIT && at >= stubs->sh_addr; at -= PV_A64_SIZE) {
        uint32_t page = pv_a64_at(code, at), load = pv_a64_at(code, at + PV_A64_SIZE);
        if (pv_a64_is_adrp(page) && pv_a64_is_plain_load(load))
            return pv_a64_adrp_result(page, at) + pv_a64_plain_offset(load);
    }
    return 0;
}

bool pv_code_is_in_sched_yield(struct pv_machine_code *code, uint64_t address)
{
    for (uint64_t at = address - YIELD_REACH; at != address + PV_A64_SIZE; at += PV_A64_SIZE)
        if (pv_a64_makes_syscall(code, at, SYS_sched_yield))
            return true;
    return false;
}
