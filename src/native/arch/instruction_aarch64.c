/* The groups and their bits are those of the A64 encoding index in Arm's reference manual. */
#include "native/arch/encoding_aarch64.h"
#include "native/code/instruction.h"

enum {
    ZERO_OR_SP = 31, /* which of the two depends on the instruction */
};

#define IS(word, mask, value) (((word) & (mask)) == (value))

static struct pv_instruction plain(enum pv_effect effect)
{
    return (struct pv_instruction){
        .effect = effect, .reg = PV_NO_REGISTER, .base = PV_NO_REGISTER, .second = PV_NO_REGISTER};
}

static struct pv_instruction clobber(unsigned number, bool may_be_sp)
{
    struct pv_instruction instruction = plain(PV_EFFECT_NONE);
    if (number != ZERO_OR_SP || may_be_sp) {
        instruction.effect = PV_EFFECT_CLOBBER;
        instruction.reg = (uint8_t)number;
    }
    return instruction;
}

static struct pv_instruction move(unsigned to, unsigned from, int32_t offset)
{
    return (struct pv_instruction){
        .effect = PV_EFFECT_MOVE, .reg = (uint8_t)to, .base = (uint8_t)from, .offset = offset};
}

static struct pv_instruction relative(enum pv_effect effect, int32_t instructions)
{
    struct pv_instruction instruction = plain(effect);
    instruction.offset = (instructions - 1) * (int32_t)PV_A64_SIZE;
    return instruction;
}

static struct pv_instruction of_immediate(uint32_t word)
{
    bool sets_flags = pv_a64_field(word, 29, 1);
    if (IS(word, 0xbf800000, 0x91000000)) { /* add, sub */
        int32_t amount = (int32_t)(pv_a64_field(word, 10, 12) << 12 * pv_a64_field(word, 22, 1));
        return move(pv_a64_rd(word), pv_a64_rn(word), pv_a64_field(word, 30, 1) ? -amount : amount);
    }
    bool is_sum = IS(word, 0x1f000000, 0x11000000) && !sets_flags;
    bool is_logic = IS(word, 0x1f800000, 0x12000000) && pv_a64_field(word, 29, 2) != 3;
    return clobber(pv_a64_rd(word), is_sum || is_logic);
}

static struct pv_instruction of_registers(uint32_t word)
{
    unsigned source = pv_a64_field(word, 16, 5);
    if (IS(word, 0xffe0ffe0, 0xaa0003e0) && source != ZERO_OR_SP && pv_a64_rd(word) != ZERO_OR_SP)
        return move(pv_a64_rd(word), source, 0);
    /* ccmp and ccmn have flags in the place of a register. Signing leaves an address as good. */
    if (IS(word, 0x1fe00000, 0x1a400000) || IS(word, 0xffff8000, 0xdac10000))
        return plain(PV_EFFECT_NONE);
    return clobber(pv_a64_rd(word), IS(word, 0x3f200000, 0x0b200000));
}

static struct pv_instruction of_register_branch(uint32_t word)
{
    unsigned operation = pv_a64_field(word, 21, 3), target = pv_a64_rn(word);
    if (operation == 1)
        return plain(PV_EFFECT_CALL);
    /* retaa and retab name no register. */
    if (operation == 2 && (target == PV_REGISTER_LR || target == ZERO_OR_SP))
        return plain(PV_EFFECT_RETURN);
    /* These two are for stubs and tail calls. */
    bool leaves = target == PV_REGISTER_X16 || target == PV_REGISTER_X17;
    return plain(leaves ? PV_EFFECT_GOT_JUMP : PV_EFFECT_COMPUTED_JUMP);
}

static struct pv_instruction of_control(uint32_t word)
{
    if (IS(word, 0x7c000000, 0x14000000))
        return relative(word >> 31 ? PV_EFFECT_CALL : PV_EFFECT_JUMP, pv_a64_signed(word, 0, 26));
    if (IS(word, 0xff000000, 0x54000000) || IS(word, 0x7e000000, 0x34000000)) /* b.cond, cbz */
        return relative(PV_EFFECT_BRANCH, pv_a64_signed(word, 5, 19));
    if (IS(word, 0x7e000000, 0x36000000)) /* tbz */
        return relative(PV_EFFECT_BRANCH, pv_a64_signed(word, 5, 14));
    if (IS(word, 0xfe000000, 0xd6000000))
        return of_register_branch(word);
    if (IS(word, 0xff000000, 0xd4000000) && word != PV_A64_SVC) /* brk, hlt */
        return plain(PV_EFFECT_TRAP);
    return plain(word == PV_A64_NOP ? PV_EFFECT_PADDING : PV_EFFECT_NONE);
}

enum indexing {
    UNSCALED,
    AFTERWARDS,
    OFFSET,
    BEFORE,
};

/* Only whole general registers are followed. */
static struct pv_instruction transfer(uint32_t word, bool is_whole, enum indexing indexing,
                                      int32_t offset)
{
    bool loads = pv_a64_field(word, 22, 1);
    struct pv_instruction instruction = plain(loads ? PV_EFFECT_LOAD_PAIR : PV_EFFECT_STORE_PAIR);
    instruction.base = (uint8_t)pv_a64_rn(word);
    instruction.offset = indexing == AFTERWARDS ? 0 : offset;
    instruction.step = indexing == AFTERWARDS || indexing == BEFORE ? offset : 0;
    if (is_whole && pv_a64_rd(word) != ZERO_OR_SP)
        instruction.reg = (uint8_t)pv_a64_rd(word);
    return instruction;
}

static struct pv_instruction of_pair(uint32_t word)
{
    unsigned size = pv_a64_field(word, 30, 2), second = pv_a64_field(word, 10, 5);
    bool is_vector = pv_a64_field(word, 26, 1), is_whole = !is_vector && size == 2;
    int32_t scale = is_vector ? 4 << size : 4 << size / 2;
    struct pv_instruction instruction =
        transfer(word, is_whole, pv_a64_field(word, 23, 2), pv_a64_signed(word, 15, 7) * scale);
    if (is_whole && second != ZERO_OR_SP)
        instruction.second = (uint8_t)second;
    return instruction;
}

static struct pv_instruction of_memory(uint32_t word)
{
    bool is_whole = IS(word, 0xc4800000, 0xc0000000);
    if (IS(word, 0x3a000000, 0x28000000))
        return of_pair(word);
    if (IS(word, 0x3b000000, 0x39000000))
        return transfer(word, is_whole, OFFSET, (int32_t)pv_a64_plain_offset(word));
    if (IS(word, 0x3b200000, 0x38000000))
        return transfer(word, is_whole, pv_a64_field(word, 10, 2), pv_a64_signed(word, 12, 9));
    return plain(PV_EFFECT_NONE);
}

static struct pv_instruction of_word(uint32_t word)
{
    if (IS(word, 0x1c000000, 0x10000000))
        return of_immediate(word);
    if (IS(word, 0x1c000000, 0x14000000))
        return of_control(word);
    if (IS(word, 0x0a000000, 0x08000000))
        return of_memory(word);
    if (IS(word, 0x0e000000, 0x0a000000))
        return of_registers(word);
    if (IS(word, 0xffa0f000, 0x04205000)) /* addvl and addpl, by the length of a vector */
        return clobber(pv_a64_rd(word), true);
    return plain(word >> 16 ? PV_EFFECT_NONE : PV_EFFECT_TRAP); /* udf */
}

bool pv_instruction_decode(struct pv_cursor bytes, struct pv_instruction *instruction)
{
    uint32_t word;
    if (!PV_CURSOR_GET(&bytes, &word))
        return false;
    *instruction = of_word(word);
    instruction->length = sizeof(word);
    return true;
}

static const struct {
    uint32_t mask, value;
    enum pv_spin_kind kind;
} spin_kinds[] = {
    {0xffffffff, PV_A64_NOP, PV_SPIN_NOP},    {0xffffffff, 0xd503203f, PV_SPIN_PAUSE}, /* yield */
    {0xffffffff, 0xd503205f, PV_SPIN_PAUSE},                                           /* wfe */
    {0xfffff0ff, 0xd50330df, PV_SPIN_PAUSE},  /* isb, which stalls where yield does nothing */
    {0xffffffe0, 0xd53be040, PV_SPIN_CLOCK},  /* mrs xN, cntvct_el0 */
    {0x0e000000, 0x0e000000, PV_SPIN_VECTOR}, /* floating point and NEON */
    {0x1e000000, 0x04000000, PV_SPIN_VECTOR}, /* SVE */
};

enum pv_spin_kind pv_instruction_spin_kind(struct pv_cursor bytes)
{
    uint32_t word = 0;
    PV_CURSOR_GET(&bytes, &word);
    for (size_t i = 0; i < PV_COUNT(spin_kinds); i++)
        if ((word & spin_kinds[i].mask) == spin_kinds[i].value)
            return spin_kinds[i].kind;
    return PV_SPIN_NONE;
}
