/* Spells numbers and strings as Python's repr() does. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum {
    PV_LITERAL_DIGIT_BITS = 30
};

/* The digits are CPython's, least significant first. They are used up. */
void pv_literal_integer(struct pv_text *text, uint32_t *digits, size_t count);

void pv_literal_float(struct pv_text *text, double value);
void pv_literal_complex(struct pv_text *text, double real, double imaginary);

struct pv_literal_string {
    const uint32_t *units; /* bytes or code points */
    size_t count;
    bool is_ascii; /* all else is to be escaped */
    bool goes_on;  /* past these units */
};

/* Stops after about `room` bytes. A string that is cut has `...` after its closing quote. */
void pv_literal_string(struct pv_text *text, const struct pv_literal_string *string, size_t room);
