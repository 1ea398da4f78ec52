/* Formats numbers and strings as Python's repr() does. It reads nothing from the target. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum {
    PV_LITERAL_DIGIT_BITS = 30
};

/* `digits` are those of a PyLong, least significant first. They are overwritten. */
void pv_literal_integer(struct pv_text *text, uint32_t *digits, size_t count);

void pv_literal_float(struct pv_text *text, double value);
void pv_literal_complex(struct pv_text *text, double real, double imaginary);

struct pv_literal_string {
    const uint32_t *units; /* bytes or code points */
    size_t count;
    bool is_ascii; /* escape everything that is not ASCII */
    bool goes_on;  /* the string is longer than these units */
};

/* Stops after about `room` bytes. A string that is cut has `...` after its closing quote. */
void pv_literal_string(struct pv_text *text, const struct pv_literal_string *string, size_t room);
