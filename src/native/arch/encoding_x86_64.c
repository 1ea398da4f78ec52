#include "native/arch/encoding_x86_64.h"

/* What follows each opcode, sixteen to a row:
 *   .  nothing      m  ModRM          x  invalid         p  it is a prefix
 *   b  one byte     B  ModRM and b    w  two bytes       e  three bytes
 *   z  2 or 4       Z  ModRM and z    d  four bytes      a  eight bytes
 *   v  2, 4 or 8    g  ModRM, and for TEST an immediate */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.xxBZe.w..bx."
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbbbbbddxb...."
                                  "p.pp..gg......mm";

static const char escaped_forms[] = "mmmmx.....x.xm.B"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmmmmmmm"
                                    "dddddddddddddddd"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmxx...mBmmm"
                                    "mmmmmmmmmmBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

static bool read_prefixes(struct pv_cursor *bytes, struct pv_encoding *out)
{
    while (PV_CURSOR_GET(bytes, &out->opcode)) {
        if (plain_forms[out->opcode] != 'p')
            return true;
        out->rex = (out->opcode & 0xf0) == 0x40 ? out->opcode : 0;
        out->is_narrow |= out->opcode == 0x66;
        out->has_segment |= out->opcode == 0x64 || out->opcode == 0x65;
    }
    return false;
}

static bool read_vector_prefix(struct pv_cursor *bytes, struct pv_encoding *out)
{
    uint8_t fields[3];
    size_t size = out->opcode == 0xc5 ? 1 : out->opcode == 0xc4 ? 2 : 3;
    if (!pv_cursor_read(bytes, fields, size))
        return false;
    out->is_vector = true;
    out->map = size == 1 ? PV_MAP_0F : fields[0] & 7;
    return out->map != PV_MAP_PLAIN && PV_CURSOR_GET(bytes, &out->opcode);
}

static bool read_opcode(struct pv_cursor *bytes, struct pv_encoding *out)
{
    if (!read_prefixes(bytes, out))
        return false;
    if (out->opcode == 0xc4 || out->opcode == 0xc5 || out->opcode == 0x62)
        return read_vector_prefix(bytes, out);
    if (out->opcode != 0x0f)
        return true;
    out->map = PV_MAP_0F;
    if (!PV_CURSOR_GET(bytes, &out->opcode))
        return false;
    if (out->opcode != 0x38 && out->opcode != 0x3a)
        return true;
    out->map = out->opcode == 0x38 ? PV_MAP_0F38 : PV_MAP_0F3A;
    return PV_CURSOR_GET(bytes, &out->opcode);
}

/* Only one byte or four ever give a distance, so other sizes are skipped. */
static bool read_signed(struct pv_cursor *bytes, size_t size, int32_t *value)
{
    uint8_t byte;
    if (size == sizeof(*value))
        return PV_CURSOR_GET(bytes, value);
    if (size != sizeof(byte))
        return pv_cursor_skip(bytes, size);
    if (!PV_CURSOR_GET(bytes, &byte))
        return false;
    *value = byte < 0x80 ? byte : byte - 0x100;
    return true;
}

static bool read_operands(struct pv_cursor *bytes, struct pv_encoding *out)
{
    uint8_t modrm, sib;
    if (!PV_CURSOR_GET(bytes, &modrm))
        return false;
    unsigned mode = modrm >> 6, base = modrm & 7;
    out->reg = (modrm >> 3 & 7) | (out->rex & PV_REX_R ? 8 : 0);
    out->is_memory = mode != 3;
    out->is_relative = mode == 0 && base == 5;
    bool has_index = false;
    if (out->is_memory && base == 4) {
        if (!PV_CURSOR_GET(bytes, &sib))
            return false;
        base = sib & 7;
        has_index = (sib >> 3 & 7) != 4 || (out->rex & PV_REX_X);
    }
    bool has_base = mode != 0 || base != 5;
    out->operand = (uint8_t)(base | (out->rex & PV_REX_B ? 8 : 0));
    out->is_plain = out->is_memory && has_base && !has_index && !out->has_segment;
    return read_signed(bytes, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0, &out->displacement);
}

static size_t immediate_size(char form, const struct pv_encoding *encoding)
{
    size_t operand_size = encoding->is_narrow && !(encoding->rex & PV_REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'a':
        return 8;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return encoding->rex & PV_REX_W ? 8 : operand_size;
    case 'g':
        return (encoding->reg & 7) > 1 ? 0 : encoding->opcode & 1 ? operand_size : 1;
    default:
        return 0;
    }
}

static char form_of(const struct pv_encoding *encoding)
{
    switch (encoding->map) {
    case PV_MAP_PLAIN:
        return plain_forms[encoding->opcode];
    case PV_MAP_0F:
        return escaped_forms[encoding->opcode];
    case PV_MAP_0F3A:
        return 'B';
    default:
        return 'm';
    }
}

bool pv_encoding_read(struct pv_cursor *bytes, struct pv_encoding *encoding)
{
    *encoding = (struct pv_encoding){0};
    if (!read_opcode(bytes, encoding))
        return false;
    char form = form_of(encoding);
    bool has_operands = form == 'm' || form == 'B' || form == 'Z' || form == 'g';
    if (form == 'x' || (has_operands && !read_operands(bytes, encoding)))
        return false;
    return read_signed(bytes, immediate_size(form, encoding), &encoding->immediate);
}
