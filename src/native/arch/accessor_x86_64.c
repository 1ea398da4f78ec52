#include "base/cursor.h"
#include "native/code/accessor.h"
#include "target/memory/memory.h"

enum {
    PROLOGUE_LIMIT = 64,
    MOVE = 0x8b,         /* mov register, memory */
    COMPARE = 0x83,      /* cmp memory, byte; by the bits of its operand's register */
    OPERAND_MASK = 0xc7, /* leaves those bits out */
    RELATIVE = 0x05,     /* [rip + distance] */
    COMPARE_RELATIVE = 0x3d,
};

pv_address pv_accessor_variable(struct pv_process *process, pv_address function)
{
    uint8_t bytes[PROLOGUE_LIMIT];
    size_t size = pv_memory_read_some(process, function, bytes, sizeof(bytes));
    for (struct pv_cursor code = pv_cursor_over(bytes, size); code.left; pv_cursor_skip(&code, 1)) {
        struct __attribute__((packed)) {
            uint8_t opcode, operand;
            int32_t distance;
        } load;
        if (!PV_CURSOR_GET_AT(code, 0, &load))
            break;
        bool compares = load.opcode == COMPARE && load.operand == COMPARE_RELATIVE;
        if (compares || (load.opcode == MOVE && (load.operand & OPERAND_MASK) == RELATIVE))
            return function + (size - code.left) + sizeof(load) + compares +
                   (pv_address)(int64_t)load.distance;
    }
    return 0;
}
