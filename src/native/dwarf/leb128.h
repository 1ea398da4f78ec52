/* A lenient LEB128 reader for DWARF. Unlike pv_cursor_varint() it handles signed numbers, and
 * cannot fail. */
#pragma once

#include "base/cursor.h"

/* A truncated number gives the bits that were there. */
static inline uint64_t pv_leb128_read(struct pv_cursor *bytes, bool is_signed)
{
    const unsigned word_bits = 64;
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte = 0x80;
    for (; (byte & 0x80) && shift < word_bits && PV_CURSOR_GET(bytes, &byte); shift += 7)
        value |= (uint64_t)(byte & 0x7f) << shift;
    return is_signed && (byte & 0x40) && shift < word_bits ? value | UINT64_MAX << shift : value;
}
