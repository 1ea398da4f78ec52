#include "runtime/cpython/objects/literals.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    BILLION = 1000000000,
    /* Python writes a float without an exponent between these. */
    LEAST_PLAIN_EXPONENT = -4,
    GREATEST_PLAIN_EXPONENT = 15,
};

void pv_literal_integer(struct pv_text *text, uint32_t *digits, size_t count)
{
    PV_AUTO_ARRAY PV_ARRAY(uint32_t) groups = {0};
    do {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0; rest %= BILLION) {
            rest = rest << PV_LITERAL_DIGIT_BITS | digits[i];
            digits[i] = (uint32_t)(rest / BILLION);
        }
        PV_PUSH(&groups, (uint32_t)rest);
        while (count && !digits[count - 1])
            count--;
    } while (count);
    for (size_t i = groups.count; i-- > 0;)
        pv_text_printf(text, "%0*u", i + 1 < groups.count ? 9 : 1, groups.items[i]);
}

/* With the fewest digits that read back as the same number. */
static void add_real(struct pv_text *text, double value, const char *after_whole_number)
{
    if (!isfinite(value)) {
        pv_text_add(text, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char scientific[32];
    int decimals = -1;
    do
        snprintf(scientific, sizeof(scientific), "%.*e", ++decimals, value);
    while (decimals + 1 < DBL_DECIMAL_DIG && strtod(scientific, NULL) != value);
    int exponent = (int)strtol(scientific + strcspn(scientific, "e") + 1, NULL, 10);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > GREATEST_PLAIN_EXPONENT)
        pv_text_add(text, scientific);
    else if (decimals > exponent)
        pv_text_printf(text, "%.*f", decimals - exponent, value);
    else
        pv_text_printf(text, "%.0f%s", value, after_whole_number);
}

void pv_literal_float(struct pv_text *text, double value)
{
    add_real(text, value, ".0");
}

void pv_literal_complex(struct pv_text *text, double real, double imaginary)
{
    bool has_real = real != 0 || signbit(real);
    if (has_real) {
        pv_text_add(text, "(");
        add_real(text, real, "");
        pv_text_add(text, isnan(imaginary) || !signbit(imaginary) ? "+" : "");
    }
    add_real(text, imaginary, "");
    pv_text_add(text, has_real ? "j)" : "j");
}

/* Controls, spaces, invisible marks, surrogates and private use. Python also escapes whatever its
 * version of Unicode has not assigned. */
static bool is_printable(uint32_t unit, bool is_ascii)
{
    static const uint32_t hidden[][2] = {
        {0x7f, 0xa0},       {0xad, 0xad},          {0x61c, 0x61c},   {0x1680, 0x1680},
        {0x2000, 0x200f},   {0x2028, 0x202f},      {0x205f, 0x206f}, {0x3000, 0x3000},
        {0xd800, 0xf8ff},   {0xfeff, 0xfeff},      {0xfff0, 0xfffb}, {0xfffe, 0xffff},
        {0xe0000, 0xe00ff}, {0xe01f0, UINT32_MAX},
    };
    if (unit <= '~' || is_ascii)
        return unit >= ' ' && unit <= '~';
    for (size_t i = 0; i < PV_COUNT(hidden); i++)
        if (unit >= hidden[i][0] && unit <= hidden[i][1])
            return false;
    return true;
}

static void add_unit(struct pv_text *text, uint32_t unit, char quote, bool is_ascii)
{
    if (unit == (uint32_t)quote || unit == '\\')
        pv_text_printf(text, "\\%c", (char)unit);
    else if (unit == '\t' || unit == '\n' || unit == '\r')
        pv_text_add(text, unit == '\t' ? "\\t" : unit == '\n' ? "\\n" : "\\r");
    else if (is_printable(unit, is_ascii))
        pv_text_add_code_point(text, unit);
    else
        pv_text_spell_out(text, unit);
}

static bool holds(const struct pv_literal_string *string, uint32_t unit)
{
    for (size_t i = 0; i < string->count; i++)
        if (string->units[i] == unit)
            return true;
    return false;
}

void pv_literal_string(struct pv_text *text, const struct pv_literal_string *string, size_t room)
{
    char quote = holds(string, '\'') && !holds(string, '"') ? '"' : '\'';
    size_t end = pv_text_length(text) + room;
    size_t done = 0;
    pv_text_add_bytes(text, &quote, 1);
    while (done < string->count && pv_text_length(text) < end)
        add_unit(text, string->units[done++], quote, string->is_ascii);
    pv_text_printf(text, "%c%s", quote, done < string->count || string->goes_on ? "..." : "");
}
