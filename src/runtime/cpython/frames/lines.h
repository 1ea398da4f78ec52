/* Decodes a code object's line table, in each format that CPython has used. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "runtime/cpython/layout/layout.h"

/* The bytecode from the previous range's end up to `end` is on `line`, which is 0 for none. */
struct pv_line_range {
    int32_t end, line;
};

struct pv_line_table {
    PV_ARRAY(struct pv_line_range) ranges;
    int32_t first_line;
};

/* A damaged table gives the ranges that come before the damage. */
void pv_lines_decode(struct pv_line_table *table, enum pv_line_format format,
                     struct pv_cursor bytes, int32_t first_line);

/* The line at a byte offset in the bytecode, or 0. Before the first instruction, the first line. */
int32_t pv_lines_find(const struct pv_line_table *table, int32_t offset);

void pv_line_table_release(struct pv_line_table *table);
