#include "base/cursor.h"
#include "native/accessor.h"
#include "target/memory.h"

enum {
    PROLOGUE_LIMIT = 32
};

pv_address pv_accessor_variable(struct pv_process *process, pv_address function)
{
    uint8_t bytes[PROLOGUE_LIMIT];
    size_t size = pv_memory_read_some(process, function, bytes, sizeof(bytes));
    for (struct pv_cursor code = pv_cursor_over(bytes, size); code.left; pv_cursor_skip(&code, 1)) {
        int32_t distance;
        /* mov rax, [rip + distance] */
        if (pv_cursor_literal(&code, "\x48\x8b\x05") && PV_CURSOR_GET(&code, &distance))
            return function + (size - code.left) + (pv_address)(int64_t)distance;
    }
    return 0;
}
