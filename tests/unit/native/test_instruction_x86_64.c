#include <stdio.h>

#include "fixture.h"
#include "native/code/instruction.h"
#include "unit.h"

/* A line of objdump's is "ADDRESS:\tBYTES\tTEXT". Returns the number of bytes. */
static size_t parse_bytes(const char *line, uint8_t *bytes)
{
    const char *field = strstr(line, ":\t");
    if (!field || strstr(line, "(bad)"))
        return 0;
    struct pv_cursor text = pv_cursor_over(field + 2, strcspn(field + 2, "\t"));
    size_t count = 0;
    for (uint64_t byte; count < PV_INSTRUCTION_LIMIT && pv_cursor_number(&text, 16, &byte);)
        bytes[count++] = (uint8_t)byte;
    return count;
}

/* A static glibc has string functions for SSE, AVX2 and AVX-512. */
UNIT_TEST(test_instruction_lengths_agree_with_objdump)
{
    FILE *listing = popen("objdump -d --insn-width=15 '" NATIVE_FIXTURES "/static'", "r");
    size_t checked = 0;
    for (char line[512]; fgets(line, sizeof(line), listing);) {
        uint8_t bytes[PV_INSTRUCTION_LIMIT] = {0};
        size_t length = parse_bytes(line, bytes);
        /* objdump joins fwait to the instruction after it. */
        if (length == 0 || bytes[0] == 0x9b)
            continue;
        struct pv_instruction instruction;
        if (!pv_instruction_decode(pv_cursor_over(bytes, sizeof(bytes)), &instruction) ||
            instruction.length != length ||
            pv_instruction_decode(pv_cursor_over(bytes, length - 1), &instruction))
            ck_abort_msg("misread: %s", line);
        checked++;
    }
    ck_assert_int_eq(pclose(listing), 0);
    ck_assert_uint_gt(checked, 50000);
}
