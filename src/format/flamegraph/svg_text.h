/* Writes text as the inside of an SVG element, cut in the middle to a number of columns of a
 * fixed-width font. The texts must be valid UTF-8. */
#pragma once

#include <stdio.h>

/* `columns` is at least 1. */
void pv_svg_text_put_cut(FILE *out, const char *text, size_t columns);

/* The mark and the place follow in a <tspan>, and give way before the name does. A mark holds a
 * figure, so it is whole or absent. */
void pv_svg_text_put_caption(FILE *out, const char *name, const char *mark, const char *place,
                             size_t columns);
