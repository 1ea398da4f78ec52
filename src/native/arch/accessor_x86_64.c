#include "native/code/accessor.h"

#include "native/arch/encoding_x86_64.h"
#include "target/memory/memory.h"

enum {
    PROLOGUE_LIMIT = 64,
    OPCODE_MOVE = 0x8b,       /* mov memory, register */
    OPCODE_ARITHMETIC = 0x83, /* on memory and a byte; ModRM says which operation */
    OPERATION_COMPARE = 7,
};

static bool reads_variable(const struct pv_encoding *in)
{
    return in->map == PV_MAP_PLAIN && in->is_relative &&
           (in->opcode == OPCODE_MOVE ||
            (in->opcode == OPCODE_ARITHMETIC && (in->reg & 7) == OPERATION_COMPARE));
}

pv_address pv_accessor_variable(struct pv_process *process, pv_address function)
{
    uint8_t bytes[PROLOGUE_LIMIT];
    size_t size = pv_memory_read_some(process, function, bytes, sizeof(bytes));
    struct pv_cursor code = pv_cursor_over(bytes, size);
    for (struct pv_encoding encoding; pv_encoding_read(&code, &encoding);)
        if (reads_variable(&encoding))
            return function + (size - code.left) + (pv_address)(int64_t)encoding.displacement;
    return 0;
}
