/* Fits text into an SVG, where nothing can be measured: it is set in a font of fixed width. */
#pragma once

#include <stdio.h>

/* Writes at most `columns` of `text`, which is valid UTF-8, and an ellipsis for what is cut.
 * What follows its first `strong_size` bytes goes into a <tspan>, and is the first to be dropped.
 */
void pv_svg_text_put(FILE *out, const char *text, size_t strong_size, size_t columns);
