/* Prints lines that hold untrusted text, with escapes. On a terminal they have colour, and are
 * cut at its edge; elsewhere they are plain and whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/text.h"

/* An `sgr` is the parameters of a terminal's "select graphic rendition". */
#define PV_SGR_PLAIN ""
#define PV_SGR_STRONG "1"
#define PV_SGR_FAINT "2"
#define PV_SGR_WARNING "33"

struct pv_row_printer {
    FILE *out;
    bool is_terminal, has_colour;
    bool can_draw;   /* lines and blocks, which take a terminal in UTF-8 */
    size_t columns;  /* SIZE_MAX off a terminal */
    size_t used;     /* in this row; all of them once it has been cut */
    size_t withheld; /* blanks, which are printed only if something follows */
    struct pv_text text;
};

/* Sets the locale's character type, if `out` is a terminal. */
void pv_row_printer_init(struct pv_row_printer *rows, FILE *out);
void pv_row_printer_release(struct pv_row_printer *rows);

PV_PRINTF(3, 4)
void pv_row_printer_printf(struct pv_row_printer *rows, const char *sgr, const char *format, ...);
void pv_row_printer_end_row(struct pv_row_printer *rows);

/* A row of its own that is never cut. */
PV_PRINTF(3, 4)
void pv_row_printer_say(struct pv_row_printer *rows, const char *sgr, const char *format, ...);

/* The columns that can still be filled without a cut. */
size_t pv_row_printer_room(const struct pv_row_printer *rows);

/* The longest end of an escaped text that fits in `columns`. */
const char *pv_row_printer_tail(const char *text, size_t columns);

/* What stands for text that was cut. It is one column wide. */
const char *pv_row_printer_ellipsis(const struct pv_row_printer *rows);
