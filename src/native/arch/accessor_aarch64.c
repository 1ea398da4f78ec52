/* An address takes several instructions to make, and may come from the GOT. So they are followed up
 * to the first value that is tested or returned. */
#include "native/arch/encoding_aarch64.h"
#include "native/code/accessor.h"
#include "native/code/instruction.h"
#include "target/memory/memory.h"

enum {
    PROLOGUE_LIMIT = 96,
};

/* Each is 0 if it is not known. */
struct content {
    uint64_t value;
    pv_address source; /* from which it was loaded */
};

/* The register whose value the instruction decides on or returns, or none. */
static unsigned register_tested(uint32_t word, enum pv_effect effect)
{
    if (effect == PV_EFFECT_RETURN)
        return PV_REGISTER_X0;
    if ((word & 0x7c000000) == 0x34000000) /* cbz, tbz */
        return pv_a64_rd(word);
    return (word & 0x7f80001f) == 0x7100001f ? pv_a64_rn(word) : PV_NO_REGISTER; /* cmp */
}

pv_address pv_accessor_variable(struct pv_process *process, pv_address function)
{
    struct pv_machine_code code = {.process = process};
    struct content registers[PV_REGISTER_COUNT] = {0};
    struct pv_instruction instruction = {0};
    for (pv_address at = function;
         at - function < PROLOGUE_LIMIT && instruction.effect != PV_EFFECT_RETURN &&
         pv_instruction_decode(pv_code_at(&code, at, PV_A64_SIZE), &instruction);
         at += PV_A64_SIZE) {
        uint32_t word = pv_a64_at(&code, at);
        unsigned tested = register_tested(word, instruction.effect);
        if (tested != PV_NO_REGISTER && registers[tested].source)
            return registers[tested].source;
        struct content *result = &registers[pv_a64_rd(word)];
        uint64_t base = instruction.base == PV_NO_REGISTER ? 0 : registers[instruction.base].value;
        uint64_t sum = base ? base + (uint64_t)(int64_t)instruction.offset : 0;
        if (pv_a64_is_adrp(word))
            *result = (struct content){.value = pv_a64_adrp_result(word, at)};
        else if (pv_a64_is_plain_load(word))
            *result = (struct content){sum ? pv_memory_pointer(process, sum) : 0, sum};
        else if (instruction.effect == PV_EFFECT_MOVE || instruction.effect == PV_EFFECT_CLOBBER)
            *result = (struct content){.value = sum};
    }
    return 0;
}
