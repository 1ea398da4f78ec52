#include "runtime/java/vm.h"

#include "target/memory/memory.h"

enum {
    NUMBER_SIZE_LIMIT = 5,
    FIRST_HIGH_BYTE = 192, /* a byte from here on is followed by another */
    BITS_A_BYTE = 6,
    FIRST_RELEASE_WITHOUT_ZERO = 20, /* whose streams leave the byte 0 for their end */

    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_COUNT = 0x400,
};

uint64_t pv_java_field(const struct pv_java_vm *vm, pv_address object, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    return pv_java_has(offset) && pv_memory_read(vm->process, object + offset, &value, size) ? value
                                                                                             : 0;
}

bool pv_java_read_number(const struct pv_java_vm *vm, struct pv_cursor *stream, uint32_t *number)
{
    uint8_t least = vm->release >= FIRST_RELEASE_WITHOUT_ZERO, byte = FIRST_HIGH_BYTE;
    *number = 0;
    for (int i = 0; i < NUMBER_SIZE_LIMIT && byte >= FIRST_HIGH_BYTE; i++) {
        if (!PV_CURSOR_GET(stream, &byte) || byte < least)
            return false;
        *number += (uint32_t)(byte - least) << BITS_A_BYTE * i;
    }
    return true;
}

/* 0 unless the two are a pair. */
static uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    high -= HIGH_SURROGATE;
    low -= LOW_SURROGATE;
    return high < SURROGATE_COUNT && low < SURROGATE_COUNT ? 0x10000 + high * SURROGATE_COUNT + low
                                                           : 0;
}

static uint32_t unit_of(const uint8_t bytes[3])
{
    return bytes[0] == 0xed ? 0xd000U | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU) : 0;
}

void pv_java_add_symbol(struct pv_text *text, struct pv_cursor symbol)
{
    while (symbol.left) {
        uint8_t pair[2][3];
        uint32_t joined = *symbol.next == 0xed && PV_CURSOR_GET_AT(symbol, 0, &pair)
                              ? join_surrogates(unit_of(pair[0]), unit_of(pair[1]))
                              : 0;
        if (joined || !*symbol.next)
            pv_text_add_code_point(text, joined);
        else
            pv_text_add_bytes(text, symbol.next, 1);
        pv_cursor_skip(&symbol, joined ? sizeof(pair) : 1);
    }
}

void pv_java_add_utf16(struct pv_text *text, struct pv_cursor units)
{
    for (uint16_t unit, next; PV_CURSOR_GET(&units, &unit);) {
        uint32_t joined = PV_CURSOR_GET_AT(units, 0, &next) ? join_surrogates(unit, next) : 0;
        pv_text_add_code_point(text, joined ?: unit);
        pv_cursor_skip(&units, joined ? sizeof(next) : 0);
    }
}
