/* Prints rows of anyone's text. On a terminal they have colour, and are cut at its edge; elsewhere
 * they are plain and whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/text.h"

/* An ink is the parameters of a terminal's "select graphic rendition". */
#define PV_INK_PLAIN ""
#define PV_INK_STRONG "1"
#define PV_INK_FAINT "2"
#define PV_INK_WARNING "33"

struct pv_sheet {
    FILE *out;
    bool is_terminal, has_colour;
    bool can_draw;   /* lines and blocks, which take a terminal in UTF-8 */
    size_t columns;  /* SIZE_MAX off a terminal */
    size_t used;     /* in this row; all of them once it has been cut */
    size_t withheld; /* blanks, which are printed only if something follows */
    struct pv_text text;
};

/* Sets the locale's character type, if `out` is a terminal. */
void pv_sheet_init(struct pv_sheet *sheet, FILE *out);
void pv_sheet_release(struct pv_sheet *sheet);

PV_PRINTF(3, 4)
void pv_sheet_printf(struct pv_sheet *sheet, const char *ink, const char *format, ...);
void pv_sheet_end_row(struct pv_sheet *sheet);

/* A row of its own that is never cut. */
PV_PRINTF(3, 4) void pv_sheet_say(struct pv_sheet *sheet, const char *ink, const char *format, ...);

/* The columns that can still be filled without a cut. */
size_t pv_sheet_room(const struct pv_sheet *sheet);

/* The longest end of an escaped text that fits in `columns`. */
const char *pv_sheet_tail(const char *text, size_t columns);

/* What stands for text that was cut. It is one column wide. */
const char *pv_sheet_ellipsis(const struct pv_sheet *sheet);
