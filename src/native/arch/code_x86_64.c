/* Recognises fixed sequences of x86-64 code. */
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include "native/code/code.h"
#include "native/code/instruction.h"

enum {
    WORD = 8,
    CALL_LIMIT = 8, /* the longest call, less prefixes that mean nothing */
    FUNCTION_ALIGNMENT = 16,
    STUB_SIZE = 16,
    PUSH_FROM_GOT_SIZE = 6,
    ENTRY_CODE_LIMIT = 96,     /* _start makes its last call within this */
    THREAD_CODE_LIMIT = 20,    /* from clone's system call to the end of its call */
    PROLOGUE_REACH = 16 << 10, /* how far back a function's start is sought */
    BODY_REACH = 1024,         /* how far past pc the way to it may lead */
    YIELD_REACH = 16,          /* bytes of sched_yield() that follow its start */
};

#define ENDBR "\xf3\x0f\x1e\xfa"
#define SYSCALL "\x0f\x05"
#define PUSH_FROM_GOT "\xff\x35"
#define CLEAR_FRAME_POINTER "\x31\xed"
#define SET_FRAME_POINTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */

static bool is_at(struct pv_machine_code *code, uint64_t address, const char *bytes, size_t size)
{
    struct pv_cursor here = pv_code_at(code, address, size);
    return here.left >= size && memcmp(here.next, bytes, size) == 0;
}

#define IS_AT(code, address, literal) is_at(code, address, literal, sizeof(literal) - 1)

/* Whether an instruction with one of the `effects`, a bit each, can end at `address`. */
static bool can_end_at(struct pv_machine_code *code, uint64_t address, size_t longest,
                       unsigned effects)
{
    for (size_t length = longest; length > 0; length--) {
        struct pv_instruction instruction;
        if (pv_instruction_decode(pv_code_at(code, address - length, length), &instruction) &&
            instruction.length == length && (effects >> instruction.effect & 1))
            return true;
    }
    return false;
}

bool pv_code_follows_call(struct pv_machine_code *code, uint64_t pc)
{
    return can_end_at(code, pc, CALL_LIMIT, 1U << PV_EFFECT_CALL) ||
           pv_code_at(code, pc - 1, 1).left == 0;
}

bool pv_code_signal_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule)
{
    static const char sigreturn[] = "\x48\xc7\xc0\x0f\x00\x00\x00" SYSCALL; /* mov $15, %rax */
    static const uint8_t in_context[PV_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    if (!IS_AT(code, pc - (sizeof(sigreturn) - sizeof(SYSCALL)), sigreturn) &&
        !IS_AT(code, pc, sigreturn))
        return false;
    rule->is_signal_return = true;
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++) {
        size_t offset = offsetof(ucontext_t, uc_mcontext.gregs) + in_context[number] * WORD;
        pv_rule_add(rule, number, pv_loc_deref(PV_REGISTER_SP, (int32_t)offset));
    }
    rule->cfa = rule->locs[PV_REGISTER_SP];
    return true;
}

/* The child of clone clears the frame pointer, as the ABI asks, and calls its function. */
static bool starts_thread(struct pv_machine_code *code, uint64_t pc)
{
    bool after_syscall = false;
    for (uint64_t back = THREAD_CODE_LIMIT; back > 0; back--) {
        if (after_syscall && IS_AT(code, pc - back, CLEAR_FRAME_POINTER))
            return true;
        after_syscall |= IS_AT(code, pc - back, SYSCALL);
    }
    return false;
}

bool pv_code_root_rule(struct pv_machine_code *code, uint64_t pc, struct pv_rule *rule)
{
    uint64_t entry = code->elf ? code->elf->header.e_entry : 0;
    rule->is_root = (entry && pc - entry <= ENTRY_CODE_LIMIT) || starts_thread(code, pc);
    return rule->is_root;
}

bool pv_code_is_thread_start(struct pv_machine_code *code, uint64_t pc)
{
    /* It may be interrupted among the branches that part it from its parent, which have no CFI. */
    for (uint64_t back = sizeof(SYSCALL) - 1; back < THREAD_CODE_LIMIT; back++)
        if (IS_AT(code, pc - back, SYSCALL) && starts_thread(code, pc - back + THREAD_CODE_LIMIT))
            return true;
    return pc == code->elf->header.e_entry;
}

void pv_code_sized_frame_rule(int32_t size, struct pv_rule *rule)
{
    rule->cfa = pv_loc_offset(PV_REGISTER_SP, size + WORD);
    pv_rule_add(rule, PV_REGISTER_PC, pv_loc_deref(PV_BASE_CFA, -WORD));
}

static bool begins_frame(struct pv_machine_code *code, uint64_t address)
{
    struct pv_instruction first;
    if (!pv_instruction_decode(pv_code_at(code, address, PV_INSTRUCTION_LIMIT), &first))
        return false;
    return (first.effect == PV_EFFECT_PUSH && first.reg != PV_NO_REGISTER &&
            (PV_CALLEE_SAVED >> first.reg & 1)) ||
           (first.effect == PV_EFFECT_MOVE && first.reg == PV_REGISTER_SP && first.offset < 0) ||
           IS_AT(code, address, ENDBR);
}

/* A function starts where control cannot fall in, or after a call that does not return. */
static bool may_start_function(struct pv_machine_code *code, uint64_t address)
{
    const unsigned endings = 1U << PV_EFFECT_RETURN | 1U << PV_EFFECT_JUMP | 1U << PV_EFFECT_TRAP |
                             1U << PV_EFFECT_GOT_JUMP | 1U << PV_EFFECT_COMPUTED_JUMP |
                             1U << PV_EFFECT_PADDING | 1U << PV_EFFECT_CALL;
    return (address % FUNCTION_ALIGNMENT == 0 || begins_frame(code, address)) &&
           can_end_at(code, address, CALL_LIMIT, endings);
}

/* A few instructions and a computed jump: a wrapper that has no frame. */
static bool only_forwards(struct pv_machine_code *code, uint64_t start)
{
    struct pv_instruction instruction;
    for (uint64_t at = start; at < start + FUNCTION_ALIGNMENT; at += instruction.length) {
        if (!pv_instruction_decode(pv_code_at(code, at, PV_INSTRUCTION_LIMIT), &instruction) ||
            instruction.effect == PV_EFFECT_CALL)
            return false;
        if (instruction.effect == PV_EFFECT_COMPUTED_JUMP)
            return true;
    }
    return false;
}

static bool is_surely_function(struct pv_machine_code *code, uint64_t start)
{
    return begins_frame(code, start) || only_forwards(code, start) || pv_code_returns(code, start);
}

static bool try_start(struct pv_machine_code *code, uint64_t start, uint64_t pc, bool is_caller,
                      struct pv_rule *rule)
{
    if (pv_code_entry_rule(code, start, pc + 1, pc, is_caller, rule) ||
        pv_code_entry_rule(code, start, pc + BODY_REACH, pc, is_caller, rule)) {
        /* A label inside a function shows no frame, or one that would misalign a call. */
        int32_t size = rule->cfa.offset;
        if (is_caller ? size % FUNCTION_ALIGNMENT == 0
                      : size > WORD || is_surely_function(code, start))
            return true;
        *rule = (struct pv_rule){0};
    }
    return false;
}

bool pv_code_prologue_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                           struct pv_rule *rule)
{
    for (uint64_t back = is_caller; back < PROLOGUE_REACH && back < pc && code->budget > 0;
         back++) {
        uint64_t start = pc - back;
        /* The window is filled forwards, so it is placed well back. */
        if (start < code->window_start + CALL_LIMIT)
            pv_code_at(code, start - PV_CODE_WINDOW_SIZE / 2, PV_CODE_WINDOW_SIZE);
        if (pv_code_at(code, start, 1).left == 0)
            return false;
        if (!may_start_function(code, start))
            continue;
        if (try_start(code, start, pc, is_caller, rule))
            return true;
        if (IS_AT(code, start, SET_FRAME_POINTER) || IS_AT(code, start, ENDBR SET_FRAME_POINTER)) {
            pv_code_frame_pointer_rule(rule);
            return true;
        }
    }
    return false;
}

bool pv_code_ends_plt_head(struct pv_machine_code *code, uint64_t address)
{
    uint64_t head = address - PUSH_FROM_GOT_SIZE;
    return head % STUB_SIZE == 0 && IS_AT(code, head, PUSH_FROM_GOT);
}

uint64_t pv_code_stub_slot(struct pv_machine_code *code, const Elf64_Shdr *stubs, uint64_t address)
{
    address -= (address - stubs->sh_addr) % (stubs->sh_entsize ?: STUB_SIZE);
    if (IS_AT(code, address, ENDBR))
        address += sizeof(ENDBR) - 1;
    struct pv_instruction jump;
    if (!pv_instruction_decode(pv_code_at(code, address, PV_INSTRUCTION_LIMIT), &jump) ||
        jump.effect != PV_EFFECT_GOT_JUMP)
        return 0;
    return address + jump.length + (uint64_t)(int64_t)jump.offset;
}

bool pv_code_is_in_sched_yield(struct pv_machine_code *code, uint64_t address)
{
    static const uint8_t load_and_call[] = {0xb8, SYS_sched_yield, 0, 0, 0, 0x0f, 0x05};
    size_t size = YIELD_REACH + sizeof(load_and_call);
    struct pv_cursor bytes = pv_code_at(code, address - YIELD_REACH, size);
    return memmem(bytes.next, PV_MIN(bytes.left, size), load_and_call, sizeof(load_and_call));
}
