#include "native/code/instruction.h"

#include "base/scope.h"
#include "native/arch/encoding_x86_64.h"
#include "target/registers.h"

/* The operations of opcodes 0x81 and 0x83, and of 0xff. */
enum {
    GROUP_ADD = 0,
    GROUP_SUB = 5,
    GROUP_CMP = 7,
    GROUP_CALL = 2,
    GROUP_JUMP = 4,
    GROUP_PUSH = 6,
};

static uint8_t dwarf_number(unsigned number)
{
    static const uint8_t first_eight[] = {
        PV_REGISTER_RAX, PV_REGISTER_RCX, PV_REGISTER_RDX, PV_REGISTER_RBX,
        PV_REGISTER_RSP, PV_REGISTER_RBP, PV_REGISTER_RSI, PV_REGISTER_RDI,
    };
    return number < PV_COUNT(first_eight) ? first_eight[number] : (uint8_t)number;
}

static struct pv_instruction plain(enum pv_effect effect, int32_t offset)
{
    return (struct pv_instruction){
        .effect = effect, .reg = PV_NO_REGISTER, .base = PV_NO_REGISTER, .offset = offset};
}

static struct pv_instruction with(enum pv_effect effect, unsigned reg, unsigned base,
                                  int32_t offset)
{
    return (struct pv_instruction){
        .effect = effect, .reg = dwarf_number(reg), .base = dwarf_number(base), .offset = offset};
}

static struct pv_instruction clobber(unsigned reg)
{
    return with(PV_EFFECT_CLOBBER, reg, reg, 0);
}

static struct pv_instruction of_arithmetic(const struct pv_encoding *in)
{
    unsigned operation = in->reg & 7;
    if (in->is_memory || operation == GROUP_CMP)
        return plain(PV_EFFECT_NONE, 0);
    if ((operation != GROUP_ADD && operation != GROUP_SUB) || in->immediate == INT32_MIN)
        return clobber(in->operand);
    return with(PV_EFFECT_MOVE, in->operand, in->operand,
                operation == GROUP_ADD ? in->immediate : -in->immediate);
}

/* Instructions on 64-bit operands. Narrower ones cannot make a pointer into the stack. */
static struct pv_instruction of_wide(const struct pv_encoding *in)
{
    switch (in->opcode) {
    case 0x81:
    case 0x83:
        return of_arithmetic(in);
    case 0x89: /* mov from a register */
        if (!in->is_memory)
            return with(PV_EFFECT_MOVE, in->operand, in->reg, 0);
        return in->is_plain ? with(PV_EFFECT_STORE, in->reg, in->operand, in->displacement)
                            : plain(PV_EFFECT_NONE, 0);
    case 0x8b: /* mov to a register */
        if (!in->is_memory)
            return with(PV_EFFECT_MOVE, in->reg, in->operand, 0);
        return in->is_plain ? with(PV_EFFECT_LOAD, in->reg, in->operand, in->displacement)
                            : clobber(in->reg);
    case 0x8d: /* lea */
        return in->is_plain ? with(PV_EFFECT_MOVE, in->reg, in->operand, in->displacement)
                            : clobber(in->reg);
    case 0x01: /* add, and, sub and xchg */
    case 0x21:
    case 0x29:
    case 0x87:
        return in->is_memory ? plain(PV_EFFECT_NONE, 0) : clobber(in->operand);
    case 0x03:
    case 0x23:
    case 0x2b:
        return clobber(in->reg);
    default:
        return plain(PV_EFFECT_NONE, 0);
    }
}

static struct pv_instruction of_indirect(const struct pv_encoding *in)
{
    switch (in->reg & 7) {
    case GROUP_CALL:
        return plain(PV_EFFECT_CALL, 0);
    case GROUP_JUMP:
        if (!in->is_memory)
            return with(PV_EFFECT_COMPUTED_JUMP, in->operand, in->operand, 0);
        return plain(in->is_relative ? PV_EFFECT_GOT_JUMP : PV_EFFECT_COMPUTED_JUMP,
                     in->displacement);
    case GROUP_PUSH:
        return plain(PV_EFFECT_PUSH, 0);
    default:
        return plain(PV_EFFECT_NONE, 0);
    }
}

static struct pv_instruction of_plain(const struct pv_encoding *in)
{
    unsigned in_opcode = (in->opcode & 7) | (in->rex & PV_REX_B ? 8 : 0);
    switch (in->opcode) {
    case 0x50 ... 0x57:
        return with(PV_EFFECT_PUSH, in_opcode, in_opcode, 0);
    case 0x58 ... 0x5f:
        return with(PV_EFFECT_POP, in_opcode, in_opcode, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return plain(PV_EFFECT_PUSH, 0);
    case 0x8f:
    case 0x9d:
        return plain(PV_EFFECT_POP, 0);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return plain(PV_EFFECT_BRANCH, in->immediate);
    case 0x90:
        return plain(PV_EFFECT_PADDING, 0);
    case 0xc3:
        return plain(PV_EFFECT_RETURN, 0);
    case 0xc9:
        return plain(PV_EFFECT_LEAVE, 0);
    case 0xe8:
        return plain(PV_EFFECT_CALL, in->immediate);
    case 0xe9:
    case 0xeb:
        return plain(PV_EFFECT_JUMP, in->immediate);
    case 0xc2: /* returns of other kinds, enter, int3 and hlt */
    case 0xc8:
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
        return plain(PV_EFFECT_TRAP, 0);
    case 0xff:
        return of_indirect(in);
    default:
        return in->rex & PV_REX_W ? of_wide(in) : plain(PV_EFFECT_NONE, 0);
    }
}

static struct pv_instruction of_escaped(const struct pv_encoding *in)
{
    if (in->map != PV_MAP_0F || in->is_vector)
        return plain(PV_EFFECT_NONE, 0);
    switch (in->opcode) {
    case 0x0b: /* ud2 */
        return plain(PV_EFFECT_TRAP, 0);
    case 0x1f:
        return plain(PV_EFFECT_PADDING, 0);
    case 0x80 ... 0x8f:
        return plain(PV_EFFECT_BRANCH, in->immediate);
    default:
        return plain(PV_EFFECT_NONE, 0);
    }
}

bool pv_instruction_decode(struct pv_cursor bytes, struct pv_instruction *instruction)
{
    size_t available = PV_MIN(bytes.left, (size_t)PV_INSTRUCTION_LIMIT);
    bytes.left = available;
    struct pv_encoding encoding;
    if (!pv_encoding_read(&bytes, &encoding))
        return false;
    *instruction = encoding.map == PV_MAP_PLAIN ? of_plain(&encoding) : of_escaped(&encoding);
    instruction->length = available - bytes.left;
    return true;
}

static bool starts_with(struct pv_cursor bytes, const char *start)
{
    return pv_cursor_literal(&bytes, start);
}

enum pv_spin_kind pv_instruction_spin_kind(struct pv_cursor bytes)
{
    static const char pause[] = "\xf3\x90", rdtsc[] = "\x0f\x31", rdtscp[] = "\x0f\x01\xf9";
    if (starts_with(bytes, pause))
        return PV_SPIN_PAUSE;
    if (starts_with(bytes, rdtsc) || starts_with(bytes, rdtscp))
        return PV_SPIN_CLOCK;
    if (starts_with(bytes, "\x90"))
        return PV_SPIN_NOP;
    struct pv_encoding encoding;
    return pv_encoding_read(&bytes, &encoding) && encoding.is_vector ? PV_SPIN_VECTOR
                                                                     : PV_SPIN_NONE;
}
